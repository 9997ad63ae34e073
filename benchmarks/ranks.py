"""Time one process with all the cores against one for each core, on synthetic rows."""

import argparse
import os
import re
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from corpus import write_corpus
from processes import finish

TRAIN = "train rows.csv --out model --overwrite --steps 200 --set valid_rows=8".split()
PREDICT = "predict model rows.csv --out done.csv --overwrite".split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--rows", type=int, default=10_000)
    options = parser.parse_args()
    several = f"-m torch.distributed.run --standalone --nproc-per-node {options.processes}".split()
    launchers = {"one process": [], f"{options.processes} processes": several}
    found = {name: [] for name in launchers}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_corpus(Path("rows.csv"), options.rows)
        for name, launcher in 3 * list(launchers.items()):
            trained, predicted = (
                finish(sys.executable, *launcher, "-m", "zhaiyao", *job) for job in (TRAIN, PREDICT)
            )
            rate = re.search(r"epochs \(([\d,]+) tokens/s", trained.output)[1].replace(",", "")
            found[name].append((int(rate), predicted.seconds))
    for name, runs in found.items():
        rate, seconds = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: trains on {rate:,} target tokens/s, and predicts in {seconds:.1f} s")


if __name__ == "__main__":
    main()
