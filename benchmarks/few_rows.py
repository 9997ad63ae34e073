"""Time `fill` with few labelled rows, and score and inspect what it writes.

Each table has rows drawn from the training file, the test rows without their targets, and more
unlabelled rows up to 2,000. docs/performance.md has the figures. Run nothing else meanwhile.
"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from processes import finish
from runs import pairs_of

import zhaiyao
from zhaiyao.text.faithfulness import invented_names
from zhaiyao.text.well_formed import cut_words, has_open_bracket

UNLABELLED = 2000


def measure(
    corpus: Path, split: str, labelled: int, seed: int, out: Path, flags: list[str]
) -> dict:
    train, test = pairs_of(corpus, "train"), pairs_of(corpus, split)
    random.Random(seed).shuffle(train)
    others = train[labelled:][: max(UNLABELLED - len(test), 0)]
    rows = [(source, "") for source, _ in test + others] + train[:labelled]
    with tempfile.TemporaryDirectory() as work:
        with (table := Path(work, "table.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("source", "target"), *rows])
        options = "--out", out, "--model", Path(work, "model"), "--confidence", "--overwrite"
        seconds = finish(sys.executable, "-m", "zhaiyao", "fill", table, *options, *flags).seconds
    with out.open(encoding="utf-8-sig", newline="") as file:
        filled = list(csv.DictReader(file))[: len(test)]
    outputs = [row["prediction"] for row in filled]
    pairs = [(output, source) for output, (source, _) in zip(outputs, test, strict=True)]
    score = zhaiyao.rouge(outputs, [target for _, target in test]).rougeL
    return {
        "ROUGE-L": score,
        "mean confidence %": 100 * fmean(float(row["confidence"] or 0) for row in filled),
        "seconds": seconds,
        "cut word %": 100 * fmean(any(cut_words(*pair)) for pair in pairs),
        "invented name %": 100 * fmean(bool(invented_names(*pair)) for pair in pairs),
        "open bracket %": 100 * fmean(map(has_open_bracket, outputs)),
        "extracted %": 100 * fmean("extracted" in row["review"] for row in filled),
        "to review %": 100 * fmean(bool(row["review"]) for row in filled),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags are passed to fill.")
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--corpus", default="gov_messages")
    parser.add_argument("--rows", nargs="+", type=int, default=[0, 30, 200, 5000])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--out", type=Path, default=Path("runs/few_rows"), help="for the tables")
    options, flags = parser.parse_known_args()
    corpus = options.data / options.corpus
    for rows in options.rows:
        runs = [
            measure(corpus, options.split, rows, seed, options.out / f"{rows}-{seed}.csv", flags)
            for seed in range(options.draws)
        ]
        means = ", ".join(f"{key} {fmean(run[key] for run in runs):.1f}" for key in runs[0])
        each = " ".join(f"{run['ROUGE-L']:.1f}" for run in runs)
        print(f"{options.corpus}, {rows} rows: {means}; the draws: {each}", flush=True)


if __name__ == "__main__":
    main()
