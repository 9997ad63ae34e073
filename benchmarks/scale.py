"""Time reading, checking and predicting at two sizes, and exit 1 if any outgrows its input.

The rows are the synthetic sample's, and each command has a process of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SLACK = 1.3  # over growth in a straight line

PREPARE = """
import sys, pathlib, zhaiyao
from zhaiyao.data.sample import sample_table
from zhaiyao.data.writing import write_table
zhaiyao.train(sample_table(), "model", steps=200, device="cpu")
for rows in sys.argv[1:]:
    for suffix in ("csv", "xlsx", "jsonl"):
        write_table(sample_table(int(rows), seed=7), pathlib.Path(f"{rows}.{suffix}"))
"""
READ = """
import sys
from zhaiyao.data.pairs import Layout, read_pairs
from zhaiyao.data.reading import read_table
read_pairs(read_table(sys.argv[1], Layout()), Layout())
"""
JOBS = {
    "read csv": ["-c", READ, "{}.csv"],
    "read jsonl": ["-c", READ, "{}.jsonl"],
    "read xlsx": ["-c", READ, "{}.xlsx"],
    "check csv": "-m zhaiyao check {}.csv".split(),
    "lead, xlsx to xlsx": "-m zhaiyao predict lead {}.xlsx --out {}-out.xlsx".split(),
    "predict, csv to csv": "-m zhaiyao predict model {}.csv --out {}-out.csv --device cpu".split(),
}


def measure(arguments: list[str], folder: str) -> tuple[float, float]:
    """Return the seconds and the peak gigabytes of one Python process."""
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(arguments)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - began, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs=2, type=int, default=[10_000, 100_000])
    sizes, missed = parser.parse_args().rows, 0
    with tempfile.TemporaryDirectory() as folder:
        measure(["-c", PREPARE, *map(str, sizes)], folder)
        print(f"{Path(folder, f'{sizes[1]}.csv').stat().st_size / 1e6:.0f} MB in the larger csv")
        for name, job in JOBS.items():
            small, large = (measure([a.replace("{}", str(n)) for a in job], folder) for n in sizes)
            growth = max(b / a for a, b in zip(small, large, strict=True)) * sizes[0] / sizes[1]
            figures = "; ".join(
                f"{seconds:.1f} s, {peak:.2f} GB" for seconds, peak in (small, large)
            )
            print("ok    " if growth <= SLACK else "MISSED", f"{name}: {figures}", flush=True)
            missed += growth > SLACK
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
