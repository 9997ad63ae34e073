"""Measure the default model on public corpora, and exit 1 if it misses a target.

docs/performance.md has the method, the layout of the data folder, and the current figures.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import zhaiyao
from zhaiyao.results import Evaluation, Training

CORPORA = {
    "csl": ("tsv", {}),
    "medical_qa_title": ("tsv", {}),
    "dialogsum": ("tsv", {}),
    "automaster": (
        "csv",
        {"source": ["Brand", "Model", "Question", "Dialogue"], "target": "Report"},
    ),
}
PARTS = [*CORPORA, "eole", "rouge", "help"]

CSL_ROUGE_L = 55
CLEAR_MARGIN = 5  # ROUGE-L points over lead
SPEED_RATIO = 1.75
MEMORY_GB = 1.5
HELP_SECONDS = 0.5


class Finding(NamedTuple):
    text: str
    met: bool


class Run(NamedTuple):
    training: Training
    peak_gb: float
    scores: Evaluation


def train_and_score(folder: Path, split: str, budget: str, seed: int) -> Run:
    """Train on a corpus's training file with the defaults, and score the saved model."""
    suffix, columns = CORPORA[folder.name]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "model")
        data = folder / f"train.{suffix}"
        model = zhaiyao.train(data, out, time=budget, seed=seed, device="cpu", **columns)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        scores = zhaiyao.evaluate(out, folder / f"{split}.{suffix}", device="cpu")
    return Run(model.training, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, scores)


def measure_corpus(name: str, options: argparse.Namespace) -> list[Run]:
    """Give each run a process of its own, so that its peak memory is its own."""
    runs = []
    for seed in options.seeds:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            job = options.data / name, options.split, options.time, seed
            runs.append(pool.submit(train_and_score, *job).result())
    return runs


def corpus_findings(name: str, runs: list[Run]) -> Iterator[Finding]:
    for training, peak_gb, scores in runs:
        ((lead_name, lead),) = scores.baselines.items()
        target = CSL_ROUGE_L if name == "csl" else lead.rougeL + CLEAR_MARGIN
        yield Finding(
            f"{name}: ROUGE-1/2/L {scores.rouge1:.1f} / {scores.rouge2:.1f} / {scores.rougeL:.1f} "
            f"(target {target:.1f}); {lead_name} {lead.rougeL:.1f}; {scores.rows} rows, "
            f"{scores.seen_in_training} seen in training; {training.seconds:.1f} s, "
            f"{training.epochs:.1f} epochs, {training.rows_per_second:.0f} rows/s, "
            f"{training.tokens_per_second:.0f} target tokens/s, {peak_gb:.2f} GB",
            scores.rougeL >= target and peak_gb < MEMORY_GB,
        )


def against_eole(script: Path, runs: list[Run]) -> Finding:
    """Train Eole's reference model for two epochs of 75 steps, and take its faster one."""
    subprocess.run([script, "setup"], check=True, capture_output=True)
    log = subprocess.run([script, "train", "eole", "150"], check=True, capture_output=True)
    reports = re.findall(rb"bsz: *\d+/ *(\d+)/ *(\d+); *\d+/ *(\d+) tok/s", log.stdout + log.stderr)
    theirs = max(int(rate) / int(tokens) * int(rows) for tokens, rows, rate in reports)
    ours = statistics.median(run.training.rows_per_second for run in runs)
    return Finding(
        f"csl rows/s: {ours:.0f} against Eole's {theirs:.0f}, "
        f"{ours / theirs:.2f} times (target {SPEED_RATIO})",
        ours / theirs >= SPEED_RATIO,
    )


def against_perl_rouge(folder: Path) -> Finding:
    """Compare each F1 with ROUGE-1.5.5's, which rounds to five places."""
    variants = {"scores": {}, "scores_stemmed": {"stem": True}, "scores_sentence_split": {}}
    gaps = []
    for path in sorted(folder.glob("*.jsonl")):
        for case in map(json.loads, path.read_text("utf-8").splitlines()):
            for variant in variants.keys() & case.keys():
                texts = [case["hyp"], *case["refs"]]
                if variant == "scores_sentence_split":
                    texts = [text.replace("。", "。\n") for text in texts]
                ours = zhaiyao.rouge(texts[:1], [texts[1:]], sentences="lines", **variants[variant])
                values = [("1", ours.rouge1), ("2", ours.rouge2), ("l", ours.rougeLsum)]
                if variant != "scores_sentence_split":
                    values.append(("l", ours.rougeL))
                gaps += [abs(f1 / 100 - case[variant][f"rouge-{n}"]["f"]) for n, f1 in values]
    return Finding(
        f"ROUGE-1.5.5: {len(gaps):,} values, the largest gap {max(gaps):.6f}", max(gaps) < 2e-5
    )


def help_time() -> Finding:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "zhaiyao", "--help"], check=True, capture_output=True)
        return time.perf_counter() - began

    seconds = statistics.median(once() for _ in range(9))
    return Finding(f"--help: {seconds:.2f} s (target {HELP_SECONDS})", seconds < HELP_SECONDS)


def findings(options: argparse.Namespace) -> Iterator[Finding]:
    if "help" in options.only:
        yield help_time()
    if "rouge" in options.only:
        yield against_perl_rouge(options.data / "rouge155")
    for name in CORPORA:
        compare = name == "csl" and "eole" in options.only
        if name in options.only or compare:
            runs = measure_corpus(name, options)
            yield from corpus_findings(name, runs)
        if compare:
            script = options.peer or options.data.parent / "peers" / "peer"
            if script.exists():
                yield against_eole(script, runs)
            else:
                yield Finding(f"Eole was not run: there is no {script}. See --peer.", False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--time", default="60s", help="the budget of each run")
    parser.add_argument("--seeds", nargs="+", type=int, default=[42])
    parser.add_argument("--peer", type=Path, help="runs Eole; by default DATA/../peers/peer")
    missed = 0
    for text, met in findings(parser.parse_args()):
        print("ok    " if met else "MISSED", text, flush=True)
        missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
