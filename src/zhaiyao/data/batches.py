"""Rows of similar length, grouped and padded."""

from collections.abc import Sequence

import numpy as np

from zhaiyao.contract import PAD, Batch, Ids

_JITTER = 0.05


class Examples:
    """Pairs as token ids, ready to be cut into batches."""

    def __init__(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> None:
        self.sources, self.targets = sources, targets
        self._lengths = np.array([[len(s), len(t)] for s, t in zip(sources, targets, strict=True)])

    def __len__(self) -> int:
        return len(self.sources)

    def plan(self, rows: int, tokens: int, rng: np.random.Generator | None = None) -> list[Ids]:
        """Return the rows of each batch of one epoch: see `group_by_length`."""
        return group_by_length(self._lengths, rows, tokens, rng)

    def batch(self, rows: Ids) -> Batch:
        """Return the given rows, padded."""
        return Batch(pad([self.sources[i] for i in rows]), pad([self.targets[i] for i in rows]))


def group_by_length(
    lengths: Ids, rows: int, tokens: int, rng: np.random.Generator | None = None
) -> list[Ids]:
    """Group all rows into batches of at most `rows` rows and `tokens` padded tokens.

    Args:
        lengths: [rows, sides] token counts. Rows are sorted by the first side.
        rows: the most rows in a batch.
        tokens: the most tokens in a batch. A row that is longer gets a batch to itself.
        rng: shuffles the batches, and blurs the lengths so that each epoch groups rows anew.
    """
    blur = rng.uniform(1 - _JITTER, 1 + _JITTER, len(lengths)) if rng else 1
    order = np.argsort(lengths[:, 0] * blur, kind="stable")
    batches, start = [], 0
    while start < len(order):
        widths = np.maximum.accumulate(lengths[order[start : start + rows]]).sum(axis=1)
        size = max(1, int((widths * np.arange(1, len(widths) + 1) <= tokens).sum()))
        batches.append(order[start : start + size])
        start += size
    return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def pad(rows: Sequence[Ids]) -> Ids:
    """Stack rows of ids, padded on the right."""
    padded = np.full((len(rows), max(map(len, rows))), PAD, np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded
