"""The corpora, and one run on one of them: train, save, and score the saved model."""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import zhaiyao
from zhaiyao.results import SCORE_NAMES, Evaluation, Training

SUMMARIES = "csl", "medical_qa_title", "dialogsum", "automaster"
_OPTIONS = {
    "automaster": {"source": ["Brand", "Model", "Question", "Dialogue"], "target": "Report"},
    "multi30k": {"task": "translate"},
    "tatoeba_fra": {"task": "translate"},
    "ptb": {"task": "lm"},
}


class Finding(NamedTuple):
    text: str
    met: bool


class Run(NamedTuple):
    training: Training
    peak_gb: float
    scores: Evaluation

    def __str__(self) -> str:
        training, scores = self.training, self.scores
        baselines = (f"{name} {b.values[b.main]:.1f}; " for name, b in scores.baselines.items())
        return (
            f"{listed(scores)}; {''.join(baselines)}{scores.rows} rows, "
            f"{f'{scores.tokens} tokens, ' if scores.tokens else ''}"
            f"{scores.seen_in_training} seen in training; {training.seconds:.1f} s, "
            f"{training.epochs:.1f} epochs, {training.rows_per_second:.0f} rows/s, "
            f"{training.tokens_per_second:.0f} target tokens/s, {self.peak_gb:.2f} GB"
        )


def listed(scores: Evaluation) -> str:
    return ", ".join(f"{SCORE_NAMES[key]} {value:.1f}" for key, value in scores.values.items())


@cache
def measure(folder: Path, split: str, time: str, seed: int, preset=None, **settings) -> Run:
    """Give each run a process of its own, so that its peak memory is its own."""
    options = {"time": time, "seed": seed, "preset": preset, "settings": settings}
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
    return Run(model.training, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, scores)


def _file(folder: Path, split: str) -> Path:
    if folder.name == "ptb":
        return folder / f"ptb.{split.replace('dev', 'valid')}.txt"
    return folder / f"{split}.{'csv' if folder.name == 'automaster' else 'tsv'}"
