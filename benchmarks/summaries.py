"""The best summaries within a longer budget: by default, from pretrained models, of long rows."""

from collections.abc import Iterator
from pathlib import Path

from processes import Finding
from runs import listed, measure, pairs_of

import zhaiyao

BERT, T5 = "google-bert/bert-base-chinese", "google/flan-t5-small"

# The corpus, the budget, the score and its target, and any settings.
_RUNS = {
    "csl-5m": ("csl", "5m", "rougeL", 60, {}),
    "automaster-5m": ("automaster", "5m", "rougeL", 38, {}),
    "medical-5m": ("medical_qa_title", "5m", "rougeL", 66, {}),
    "dialogsum-10m": ("dialogsum", "10m", "rouge1", 39, {}),
    "bert": ("csl", "30m", "rougeL", 61, {"pretrained": BERT}),
}
PARTS = [*_RUNS, "t5", "long-rows"]

_LONG, _LIMIT = 512, 256  # characters


def summary_findings(part: str, data: Path, split: str, seed: int) -> Iterator[Finding]:
    if part == "t5":
        before = zhaiyao.evaluate(f"hf:{T5}", pairs_of(data / "dialogsum", split), device="cpu")
        run = measure(data / "dialogsum", split, "3m", seed, pretrained=T5)
        yield Finding(
            f"t5 before: {listed(before)}; after: {run}",
            run.scores.signed_score > before.signed_score,
        )
    elif part == "long-rows":
        yield _long_rows(data / "automaster", seed)
    else:
        corpus, budget, key, target, settings = _RUNS[part]
        run = measure(data / corpus, split, budget, seed, **settings)
        yield Finding(f"{part} (target {key} {target}): {run}", run.scores.values[key] >= target)


def _long_rows(folder: Path, seed: int) -> Finding:
    """The test file has too few long rows, so those of all three files are held out."""
    rows = [row for split in ("train", "dev", "test") for row in pairs_of(folder, split)]
    long = [row for row in rows if len(row[0]) > _LONG]
    others = [row for row in rows if len(row[0]) <= _LONG]
    options = {"seed": seed, "device": "cpu", "start_from": "none"}
    selecting, truncating = (
        zhaiyao.train(others, settings={"max_source": _LIMIT, "cut": cut, "tune": False}, **options)
        for cut in ("passages", "end")
    )
    found = zhaiyao.evaluate(selecting, long, against=truncating)
    (other,) = found.against.values()
    gain = other.differences["rougeL"]
    return Finding(
        f"{len(long)} long rows: passages {listed(found)}; cut off {listed(other)}; {gain}",
        gain.interval.low > 0,
    )
