"""Time reading, checking and predicting at two sizes, and exit 1 if any outgrows its input.

The rows are the synthetic sample's, and each command has a process of its own.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from processes import Finding, finish, report

SLACK = 1.3  # over growth in a straight line

PREPARE = """
import sys, pathlib, zhaiyao
from zhaiyao.tables.sample import sample_table
from zhaiyao.tables.writing import write_table
zhaiyao.train(sample_table(), "model", steps=200, start_from="none")
for rows in sys.argv[1:]:
    for suffix in ("csv", "xlsx", "jsonl"):
        write_table(sample_table(int(rows), seed=7), pathlib.Path(f"{rows}.{suffix}"))
"""
READ = """
import sys
from zhaiyao.data.rows import Layout, read_rows
from zhaiyao.tables.reading import read_table
read_rows(read_table(sys.argv[1], Layout()), Layout())
"""
JOBS = {
    "read csv": ["-c", READ, "{}.csv"],
    "read jsonl": ["-c", READ, "{}.jsonl"],
    "read xlsx": ["-c", READ, "{}.xlsx"],
    "check csv": "-m zhaiyao check {}.csv".split(),
    "lead, xlsx to xlsx": "-m zhaiyao predict lead {}.xlsx --out {}-out.xlsx".split(),
    "predict, csv to csv": "-m zhaiyao predict model {}.csv --out {}-out.csv --device cpu".split(),
}


def findings(sizes: list[int]) -> Iterator[Finding]:
    finish(sys.executable, "-c", PREPARE, *sizes)
    print(f"{Path(f'{sizes[1]}.csv').stat().st_size / 1e6:.0f} MB in the larger csv")
    for name, job in JOBS.items():
        words = ([word.replace("{}", str(size)) for word in job] for size in sizes)
        small, large = (finish(sys.executable, *each)[1:] for each in words)
        growth = max(b / a for a, b in zip(small, large, strict=True)) * sizes[0] / sizes[1]
        figures = "; ".join(f"{seconds:.1f} s, {peak:.2f} GB" for seconds, peak in (small, large))
        yield Finding(f"{name}: {figures}", growth <= SLACK)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs=2, type=int, default=[10_000, 100_000])
    sizes = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return report(findings(sizes))


if __name__ == "__main__":
    sys.exit(main())
