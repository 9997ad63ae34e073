"""The corpora, and one run on one of them: train, save, and score the saved model."""

import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

import zhaiyao
from zhaiyao.data.rows import read_rows
from zhaiyao.results import Evaluation, Training, score_name
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import read_table

SUMMARIES = "csl", "medical_qa_title", "dialogsum", "automaster"
_OPTIONS = {
    "automaster": {"source": ["Brand", "Model", "Question", "Dialogue"], "target": "Report"},
    "multi30k": {"task": "translate"},
    "tatoeba_fra": {"task": "translate"},
    "ptb": {"task": "lm"},
}


class Run(NamedTuple):
    training: Training
    peak_gb: float
    scores: Evaluation
    decoding: str

    def __str__(self) -> str:
        training, scores = self.training, self.scores
        baselines = (f"{name} {b.values[b.main]:.1f}; " for name, b in scores.baselines.items())
        return (
            f"{listed(scores)}; {''.join(baselines)}{scores.rows} rows, "
            f"{f'{scores.tokens} tokens, ' if scores.tokens else ''}"
            f"{scores.seen_in_training} seen in training; {training.seconds:.1f} s, "
            f"{training.epochs:.1f} epochs ({training.stopped}), "
            f"{training.rows_per_second:.0f} rows/s, "
            f"{training.tokens_per_second:.0f} target tokens/s, "
            f"{self.peak_gb:.2f} GB{self.decoding}"
        )


def listed(scores: Evaluation) -> str:
    spans = {key: f" ({a:.1f}-{b:.1f})" for key, (a, b) in (scores.intervals or {}).items()}
    values = scores.values.items()
    return ", ".join(f"{score_name(key)} {value:.1f}{spans.get(key, '')}" for key, value in values)


def pairs_of(folder: Path, split: str) -> list[tuple[str, str]]:
    """Return a summarization corpus's sources, each with its first reference."""
    options = _OPTIONS.get(folder.name, {})
    layout = ReadOptions(Columns.of(options.get("source"), options.get("target")))
    rows = read_rows(read_table(_file(folder, split), layout), layout)
    return [(pair.source, pair.targets[0]) for pair in rows.pairs]


@cache
def measure(folder: Path, split: str, budget: str, seed: int, preset=None, **settings) -> Run:
    """Give each run a process of its own, so that its peak memory is its own."""
    options = {"time": budget, "seed": seed, "preset": preset, "settings": settings}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_train_and_score, folder, split, options).result()


def _train_and_score(folder: Path, split: str, options: dict) -> Run:
    options |= _OPTIONS.get(folder.name, {})
    if folder.name == "ptb":  # all of the training text is needed for its 10,000 words
        options["valid"] = _file(folder, "dev")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "model")
        model = zhaiyao.train(_file(folder, "train"), out, device="cpu", **options)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        scores = zhaiyao.evaluate(out, _file(folder, split), device="cpu")
    decoding = _decoding(model, pairs_of(folder, split)) if model.task == "summarize" else ""
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Run(model.training, gigabytes, scores, decoding)


def _decoding(model: zhaiyao.Model, pairs: list[tuple[str, str]]) -> str:
    """Describe what decoding costs, how well confidence sorts the rows, and some outputs."""
    if model.settings.model.pretrained:
        pairs = pairs[:100]
    sources, seconds = [source for source, _ in pairs], []
    for options in ({"beam": 4}, {}):
        began = time.perf_counter()
        outputs = model.predict(sources, **options)
        seconds.append(time.perf_counter() - began)
    rows = sorted(zip(outputs, pairs, strict=True), key=lambda row: row[0].confidence)
    scores = [zhaiyao.rouge([output], [target]).rougeL for output, (_, target) in rows]
    fifths = [statistics.fmean(part) for part in np.array_split(scores, 5)]
    weights = sum(weight.numel() for weight in model.backend.network.parameters())
    return (
        f"; {weights / 1e6:.2f}M weights; length_penalty {model.decoding.length_penalty}, "
        f"consensus {model.decoding.consensus}: {len(pairs) / seconds[1]:.0f} rows/s, "
        f"{seconds[1] / seconds[0]:.1f} times beam 4's cost; "
        f"ROUGE-L by rising confidence {', '.join(f'{score:.0f}' for score in fifths)}; "
        f"{sum(bool(output.not_in_source) for output in outputs)} rows flagged; "
        f"for example {list(map(str, outputs[:4]))}"
    )


def _file(folder: Path, split: str) -> Path:
    if folder.name == "ptb":
        return folder / f"ptb.{split.replace('dev', 'valid')}.txt"
    return folder / f"{split}.{'csv' if folder.name == 'automaster' else 'tsv'}"
