"""Do the rows of lowest confidence teach a model more than rows chosen at random?

Each draw fine-tunes the starter on a few rows, and predicts for a pool of others. Some of those
then get their true targets, as if a person had corrected them, and the starter is fine-tuned again
on all the labelled rows. The budget is the starter's default in epochs, so the machine's speed does
not matter. docs/performance.md has the figures.
"""

import argparse
import logging
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev

from runs import pairs_of

import zhaiyao

ORDERS = "lowest confidence", "random"


def rouge_l(outputs: list[str], pairs: list[tuple[str, str]]) -> float:
    return zhaiyao.rouge(outputs, [target for _, target in pairs]).rougeL


def score(model: zhaiyao.Model, pairs: list[tuple[str, str]]) -> float:
    return rouge_l(model.predict([source for source, _ in pairs]), pairs)


def draw(corpus: Path, seed: int, options: argparse.Namespace) -> dict[tuple, float]:
    """Return ROUGE-L by (what was scored, rows added, order)."""
    train, test = pairs_of(corpus, "train"), pairs_of(corpus, options.split)[: options.test_rows]
    random.Random(seed).shuffle(train)
    labelled, pool = train[: options.labelled], train[options.labelled :][: options.pool]
    first = zhaiyao.train(labelled, seed=seed)
    guesses = first.predict([source for source, _ in pool])
    shuffled = list(range(len(pool)))
    by_confidence = sorted(shuffled, key=lambda i: guesses[i].confidence or 0)
    scores = {("held out", 0, "none"): score(first, test)}
    for count in options.added:
        for name, order in zip(ORDERS, (by_confidence, shuffled), strict=True):
            chosen = [pool[i] for i in order[:count]]
            scores["held out", count, name] = score(
                zhaiyao.train(labelled + chosen, seed=seed), test
            )
            scores["reviewed", count, name] = rouge_l([guesses[i] for i in order[:count]], chosen)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    parser.add_argument("--corpus", default="gov_messages")
    parser.add_argument("--labelled", type=int, default=30, help="rows to begin with")
    parser.add_argument("--added", nargs="+", type=int, default=[30, 100])
    parser.add_argument("--pool", type=int, default=500, help="rows to choose from")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--test-rows", type=int, default=300)
    options = parser.parse_args()
    logging.getLogger("zhaiyao").setLevel(logging.ERROR)

    scores = defaultdict(list)
    for seed in range(options.draws):
        drawn = draw(options.data / options.corpus, seed, options)
        print(f"draw {seed}:", ", ".join(f"{k} {v:.1f}" for k, v in drawn.items()), flush=True)
        for key, value in drawn.items():
            scores[key].append(value)
    print(f"{options.corpus}, {options.labelled} rows: {fmean(scores['held out', 0, 'none']):.1f}")
    for count in options.added:
        lowest, chance = (scores["held out", count, name] for name in ORDERS)
        gaps = [a - b for a, b in zip(lowest, chance, strict=True)]
        error = f", standard error {stdev(gaps) / len(gaps) ** 0.5:.1f}" if len(gaps) > 1 else ""
        before = (f"{fmean(scores['reviewed', count, name]):.1f}" for name in ORDERS)
        print(
            f"{count} more: lowest confidence {fmean(lowest):.1f}, random {fmean(chance):.1f}, "
            f"difference {fmean(gaps):+.1f}{error}, ahead in {sum(g > 0 for g in gaps)} of "
            f"{len(gaps)} draws; before correction those rows scored {' and '.join(before)}"
        )


if __name__ == "__main__":
    main()
