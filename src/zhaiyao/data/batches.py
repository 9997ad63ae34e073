"""Rows of similar length, grouped and padded."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import PAD, Batch, Ids
from zhaiyao.io.disk_arrays import Array, Ragged


class Dataset(Protocol):
    """What the trainer takes. An epoch is `steps` batches: `tokens` targets, of `rows` rows."""

    rows: int
    tokens: int
    steps: int

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        """Yield one epoch: shuffled by `rng` for training, and with none, as suits scoring."""


class Examples:
    """Fulfils `Dataset` for rows that stand alone. Each target starts with the first input."""

    def __init__(self, sources: Ragged, targets: Ragged, settings: TrainingSettings) -> None:
        self._sources, self._targets = sources, targets
        self._sizes, self._blur = (settings.batch_size, settings.batch_tokens), settings.blur
        self._lengths = np.stack([sources.lengths, targets.lengths - 1], axis=1, dtype=np.int16)
        self.rows, self.tokens = len(sources), int(self._lengths[:, 1].sum())
        self.steps = len(group_by_length(self._lengths, *self._sizes))

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        for group in group_by_length(self._lengths, *self._sizes, rng, self._blur):
            # A decoder that goes step by step drops the last rows as they end.
            rows = group[np.argsort(-self._lengths[group, 1], kind="stable")]
            targets = pad([self._targets[i] for i in rows])
            yield Batch(pad([self._sources[i] for i in rows]), targets[:, :-1], targets[:, 1:])


class Epochs:
    """A dataset's batches, shuffled epoch after epoch, from a place that can be saved."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self._data, self._rng = data, np.random.default_rng(seed)
        self._begin()

    def __next__(self) -> Batch:
        while (batch := next(self._batches, None)) is None:
            self._begin()
        self._taken += 1
        return batch

    def state(self) -> dict[str, Any]:
        return {"random": self._random, "taken": self._taken}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._rng.bit_generator.state = state["random"]
        self._begin(state["taken"])

    def _begin(self, taken: int = 0) -> None:
        self._random, self._taken = self._rng.bit_generator.state, taken
        self._batches = islice(self._data.batches(self._rng), taken, None)


def group_by_length(
    lengths: Array, rows: int, tokens: int, rng: np.random.Generator | None = None, blur: float = 0
) -> list[Ids]:
    """Group all rows into batches of at most `rows` rows and `tokens` padded tokens.

    Args:
        lengths: [rows, sides] token counts. Rows are sorted by the first, and then the second.
        rows: the most rows in a batch.
        tokens: the most tokens in a batch. A row that is longer gets a batch to itself.
        rng: shuffles the batches.
        blur: with it, rows are sorted by their whole length, off by up to this share at random.
    """
    if rng and blur:
        blurred = lengths.sum(axis=1) * rng.uniform(1 - blur, 1 + blur, len(lengths))
        order = np.argsort(blurred)
    else:
        order = np.lexsort(lengths.T[::-1])
    starts, start, ordered = [], 0, lengths[order]
    always_fit = int(lengths.max(axis=0, initial=0).sum()) * rows <= tokens
    while start < len(order):
        starts.append(start)
        start += rows if always_fit else _fitting(ordered[start : start + rows], tokens)
    batches = [order[start:end] for start, end in pairwise([*starts, len(order)])]
    return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def _fitting(lengths: Array, tokens: int) -> int:
    """Return how many of the first rows fit into so many padded tokens, and at least one."""
    widths = np.maximum.accumulate(lengths).sum(axis=1)
    return max(1, int(np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= tokens)))


def rows_of(batch: Batch, rows: slice) -> Batch:
    """Return some of a batch's rows, with no more padding than they need."""
    sources, inputs, targets = (ids[rows] for ids in batch[:3])
    read, written = (max((ids != PAD).sum(1).max(initial=0), 1) for ids in (sources, targets))
    return Batch(sources[:, :read], inputs[:, :written], targets[:, :written], batch.continues)


def micro_batches(batch: Batch, size: int) -> Iterator[tuple[slice, Batch]]:
    """Split a batch into batches of at most `size` rows. Each comes with its slice of the rows."""
    for start in range(0, len(batch.targets), size):
        rows = slice(start, start + size)
        yield rows, rows_of(batch, rows) if size < len(batch.targets) else batch


def pad(rows: Sequence[Ids]) -> Ids:
    """Stack rows of ids, padded on the right."""
    padded = np.full((len(rows), max(map(len, rows))), PAD, np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded
