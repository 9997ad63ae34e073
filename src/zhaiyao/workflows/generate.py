"""`generate`: continue a prompt with a language model."""

from typing import Any

from zhaiyao.inference.loading import ModelLike, load_trained
from zhaiyao.results import Prediction


def generate(
    model: ModelLike,
    prompt: str = "",
    *,
    n_best: int = 1,
    device: str = "cpu",
    **decoding: Any,
) -> list[Prediction]:
    """Return up to `n_best` distinct continuations of the prompt, each beginning with it.

    Further keywords, such as `temperature`, `top_k`, `top_p`, `seed` and `beam`, change decoding.
    """
    return load_trained(model, device).generate(prompt, n_best, **decoding)
