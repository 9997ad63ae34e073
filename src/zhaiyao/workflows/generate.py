"""From a language model and a prompt to text."""

from zhaiyao.predictors.loading import ModelLike, load_trained


def generate(
    model: ModelLike,
    prompt: str = "",
    *,
    n_best: int = 1,
    device: str = "auto",
    **decoding: float | None,
) -> list[str]:
    """Return up to `n_best` distinct texts that go on from the prompt, and begin with it.

    Further keywords, such as `temperature`, `top_k`, `top_p`, `seed` and `beam`, change decoding.
    """
    return load_trained(model, device).generate(prompt, n_best, **decoding)
