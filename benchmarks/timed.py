"""The pieces of work that `speed.py` times in this environment. Each prints its rate last."""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from rivals import BATCH, LENGTH

import zhaiyao
from zhaiyao.results import TrainingProgress

_REFERENCE = Path(__file__).with_name("reference.toml")
_NO_LSTM = {"bidirectional": False, "decoder": 128, "attention": "none", "feed": "none"}
_DEEP = {"embedding": 256, "feedforward": 1024, "encoder_layers": 3, "decoder_layers": 3}
_KINDS = {
    "reference": {},
    "additive": {"attention": "additive"},
    "copying": {"copying": True},
    "transformer": _NO_LSTM | _DEEP | {"layer": "transformer", "dropout_on": "layers"},
}
_LM_STEPS = 20


def lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8").splitlines()


def pairs(rows: str) -> list[tuple[str, str]]:
    return list(zip(lines(f"{rows}.src"), lines(f"{rows}.tgt"), strict=True))


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def second_half(steps: int, data: object, **options: object) -> float:
    """Train for twice some steps, and return the seconds that the later ones took."""
    times = {}

    def note(event: object) -> None:
        if isinstance(event, TrainingProgress):
            times[event.step] = time.perf_counter()

    zhaiyao.train(data, steps=2 * steps, on_progress=note, device="cpu", **options)
    return times[2 * steps] - times[steps]


def make(kind: str, rows: str, out: str, steps: str) -> float:
    """Save a model with the vocabulary of all the rows."""
    options = {"config": _REFERENCE, "settings": _KINDS[kind], "steps": int(steps)}
    valid = pairs(str(Path(rows).with_name("dev")))[:4]
    zhaiyao.train(pairs(rows), out, valid=valid, device="cpu", **options | {"preset": "pointer"})
    return 0


def train(model: str, rows: str) -> float:
    valid, data = pairs(str(Path(rows).with_name("dev")))[:4], pairs(rows)
    return len(data) / second_half(len(data) // BATCH, data, valid=valid, start_from=model)


def decode(folder: str, rows: str, beam: str, batch: str) -> float:
    model, texts = zhaiyao.load(folder, "cpu"), lines(f"{rows}.src")
    options = {"beam": int(beam), "min_length": LENGTH, "max_length": LENGTH}
    if batch == "1":
        calls = (seconds_of(lambda t=text: model.predict([t], **options)) for text in texts)
        return 1 / statistics.median(calls)
    return len(texts) / seconds_of(lambda: model.predict(texts, **options))


def language_model(path: str, sampled: str) -> float:
    text, settings = lines(path), {"sampled_softmax": int(sampled)}
    seconds = second_half(_LM_STEPS, text, valid=text[:4], task="lm", settings=settings)
    return _LM_STEPS * 32 * 32 / seconds


def plain_language_model(path: str) -> float:
    """The default language model's sizes, batches and optimizer, in stock torch."""
    import torch
    from torch import nn

    ids: dict[str, int] = {}
    words = [word for line in lines(path) for word in [*line.split(), "\n"]]
    text = torch.tensor([ids.setdefault(word, len(ids)) for word in words])
    workers = text[: len(text) // 32 * 32].view(32, -1)
    embedding, lstm = nn.Embedding(len(ids), 256), nn.LSTM(256, 400, batch_first=True)
    dropout, output = nn.Dropout(0.3), nn.Linear(256, len(ids))
    head = nn.Sequential(nn.LayerNorm(400), dropout, nn.Linear(400, 256), output)
    output.weight = nn.init.normal_(embedding.weight, std=0.1)
    weights = list(nn.ModuleList([embedding, lstm, head]).parameters())
    optimizer, state, times = torch.optim.AdamW(weights, 0.004), None, []
    for start, _ in zip(count(0, 32), range(2 * _LM_STEPS)):
        window = workers[:, start : start + 33]
        outputs, state = lstm(dropout(embedding(window[:, :-1])), state)
        state = tuple(part.detach() for part in state)
        optimizer.zero_grad()
        nn.functional.cross_entropy(head(outputs).flatten(0, 1), window[:, 1:].flatten()).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        times.append(time.perf_counter())
    return _LM_STEPS * 32 * 32 / (times[-1] - times[_LM_STEPS - 1])


def rouge(rows: str, whose: str) -> float:
    """Score ROUGE-1, -2, -L and -Lsum. A row's lines are parted by tabs."""
    outputs, wanted = (
        [t.replace("\t", "\n") for t in side] for side in zip(*pairs(rows), strict=True)
    )
    if whose == "ours":
        score = zhaiyao.rouge
        return len(wanted) / seconds_of(lambda: score(outputs, wanted, sentences="lines"))
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])
    return len(wanted) / seconds_of(lambda: list(map(scorer.score, wanted, outputs)))


def matrix_rate() -> float:
    """Return the operations a second of a large product in fp32."""
    import torch

    square = torch.randn(2048, 2048)
    return 2 * 2048**3 / min(seconds_of(lambda: square @ square) for _ in range(5))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
