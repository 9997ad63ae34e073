"""Time the start of training on millions of rows, and see that predicting takes flat memory.

The rows are synthetic, each command has a process of its own, and the cache is a temporary one.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from processes import Finding, finish, report

FIRST, AGAIN, MEMORY = 180, 10, 2  # seconds, seconds, gigabytes
GROWTH = 1.15  # of memory, for ten times the rows

HERE, CACHE = str(Path(__file__).resolve().parent), {"ZHAIYAO_CACHE": "cache"}
WRITE = "from corpus import *; import sys; write_corpus(Path(sys.argv[1]), int(sys.argv[2]))"
TRAIN = """
import sys, time
import zhaiyao
from zhaiyao.results import TrainingProgress

def note(event):
    if isinstance(event, TrainingProgress) and event.step == 1:
        print(time.time() - float(sys.argv[2]))

zhaiyao.train(sys.argv[1], "model", steps=int(sys.argv[3]), overwrite=True, on_progress=note)
"""


def written(rows: int, suffix: str) -> str:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    name = f"{rows}.{suffix}"
    if not Path(name).exists():
        finish(sys.executable, "-c", WRITE, name, rows, env={"PYTHONPATH": HERE})
    return name


def starts(rows: int, suffix: str, steps: int) -> Iterator[Finding]:
    name = written(rows, suffix)
    for which, most in ("first", FIRST), ("second", AGAIN):
        ended = finish(sys.executable, "-c", TRAIN, name, time.time(), steps, env=CACHE)
        seconds, peak = float(ended.output.split()[-1]), ended.gigabytes
        text = f"{name}, {which} run: a step after {seconds:.1f} s, {peak:.2f} GB in {steps} steps"
        yield Finding(text, seconds <= most and peak < MEMORY)
    cached = sum(file.stat().st_size for file in Path("cache").glob("*/*"))
    print(f"{Path(name).stat().st_size / 1e9:.2f} GB in the file, {cached / 1e9:.2f} in the cache")


def growth(command: str, suffix: str, rows: int) -> Finding:
    runs = []
    for size in rows // 10, rows:
        words = command.format(written(size, suffix)).split()
        runs.append(finish(sys.executable, "-m", "zhaiyao", *words))
    figures = "; ".join(f"{run.seconds:.0f} s, {run.gigabytes:.2f} GB" for run in runs)
    text = f"{command.format(suffix)}, {rows // 10:,} and {rows:,} rows: {figures}"
    return Finding(text, runs[1].gigabytes <= GROWTH * runs[0].gigabytes)


def findings(options: argparse.Namespace) -> Iterator[Finding]:
    if "train" in options.only:
        yield from starts(options.rows, options.format, options.steps)
    for suffix in ("csv", "tsv", "jsonl", "txt") * ("predict" in options.only):
        yield growth("predict lead {0} --out out-{0}", suffix, options.predicted)
    if "evaluate" in options.only:
        yield growth("evaluate lead {}", "csv", options.evaluated)


def main() -> int:
    parts = ["train", "predict", "evaluate"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", type=int, default=2_400_000)
    parser.add_argument("--format", choices=["csv", "tsv", "jsonl"], default="csv")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--predicted", type=int, default=1_000_000)
    parser.add_argument("--evaluated", type=int, default=300_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return report(findings(options))


if __name__ == "__main__":
    sys.exit(main())
