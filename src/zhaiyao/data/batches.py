"""Batching: rows bucketed by length and padded, or a language model's contiguous text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np

from zhaiyao.config.settings import Settings, TrainingSettings
from zhaiyao.contract import PAD, Batch, Ids
from zhaiyao.data.codec import NO_SOURCE
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.disk_arrays import Array, Ragged

_SCORING_WINDOW = 512


class Dataset(Protocol):
    """Encoded rows, as the trainer takes them."""

    rows: int
    tokens: int  # target tokens in an epoch
    steps: int  # batches in an epoch

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        """Yield one epoch: shuffled by `rng` for training, or without it in order, for scoring."""


class BucketedDataset:
    """A `Dataset` of independent rows. A target's first id, such as BOS, is only an input."""

    def __init__(self, sources: Ragged, targets: Ragged, settings: TrainingSettings) -> None:
        self._sources, self._targets, self._settings = sources, targets, settings
        self._lengths = np.stack([sources.lengths, targets.lengths - 1], axis=1, dtype=np.int16)
        self.rows, self.tokens = len(sources), int(self._lengths[:, 1].sum())
        self.steps = len(group_by_length(self._lengths, settings.batch_size, settings.batch_tokens))

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        max_rows, max_tokens = self._settings.batch_size, self._settings.batch_tokens
        for group in group_by_length(self._lengths, max_rows, max_tokens, rng, self._settings.blur):
            # Longest target first, so that a stepwise decoder can drop the last rows as they end.
            rows = group[np.argsort(-self._lengths[group, 1], kind="stable")]
            targets = pad([self._targets[i] for i in rows])
            yield Batch(pad([self._sources[i] for i in rows]), targets[:, :-1], targets[:, 1:])


class BatchIterator:
    """An endless iterator over a dataset, reshuffled each epoch, whose position can be saved."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._dataset, self._rng = dataset, np.random.default_rng(seed)
        self._start_epoch()

    def __next__(self) -> Batch:
        while (batch := next(self._batches, None)) is None:
            self._start_epoch()
        self._position += 1
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {"random": self._epoch_rng_state, "taken": self._position}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._rng.bit_generator.state = state["random"]
        self._start_epoch(skip=state["taken"])

    def _start_epoch(self, skip: int = 0) -> None:
        self._epoch_rng_state, self._position = self._rng.bit_generator.state, skip
        self._batches = islice(self._dataset.batches(self._rng), skip, None)


def group_by_length(
    lengths: Array,
    max_rows: int,
    max_tokens: int,
    rng: np.random.Generator | None = None,
    blur: float = 0,
) -> list[Ids]:
    """Group all rows into batches of similar length, and return the row indices of each batch.

    Args:
        lengths: [rows, sides] token counts. Rows are sorted by the first side, then the second.
        max_rows: the most rows in a batch.
        max_tokens: the most tokens in a batch, with padding. A longer row gets a batch to itself.
        rng: shuffles the batches.
        blur: with `rng`, rows are instead sorted by their total length, times a random factor
            within 1 ± `blur`, so that batches differ from epoch to epoch.
    """
    if rng and blur:
        order = np.argsort(lengths.sum(axis=1) * rng.uniform(1 - blur, 1 + blur, len(lengths)))
    else:
        order = np.lexsort(lengths.T[::-1])
    always_fit = int(lengths.max(axis=0, initial=0).sum()) * max_rows <= max_tokens
    lengths = lengths[order]
    edges = [0]
    while (start := edges[-1]) < len(order):
        candidates = lengths[start : start + max_rows]
        edges.append(start + (max_rows if always_fit else _rows_that_fit(candidates, max_tokens)))
    batches = [order[start:end] for start, end in pairwise(edges)]
    return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def _rows_that_fit(lengths: Array, max_tokens: int) -> int:
    """Return how many of the first rows fit into `max_tokens` when padded, and at least one."""
    widths = np.maximum.accumulate(lengths).sum(axis=1)
    return max(1, int(np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= max_tokens)))


def slice_batch(batch: Batch, rows: slice) -> Batch:
    """Return some of a batch's rows, with no more padding than they need."""
    source_length, target_length = (
        (ids[rows] != PAD).sum(axis=1).max(initial=1) for ids in (batch.sources, batch.targets)
    )
    return batch._replace(
        sources=batch.sources[rows, :source_length],
        inputs=batch.inputs[rows, :target_length],
        targets=batch.targets[rows, :target_length],
    )


def micro_batches(batch: Batch, size: int) -> Iterator[tuple[slice, Batch]]:
    """Split a batch into batches of at most `size` rows. Each comes with its slice of the rows."""
    for start in range(0, len(batch.targets), size):
        rows = slice(start, start + size)
        yield rows, slice_batch(batch, rows) if size < len(batch.targets) else batch


def pad(rows: Sequence[Ids]) -> Ids:
    """Stack rows of ids into an array [rows, longest], padded on the right with PAD."""
    padded = np.full((len(rows), max(map(len, rows))), PAD, np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded


class ContiguousBatches:
    """A `Dataset` of one running text, for truncated backpropagation through time.

    For training, the text is cut into `streams` equal stretches, and a batch [streams, window] has
    the next tokens of each. Scoring reads one stream, so that each token has all the text before.
    """

    def __init__(self, ids: Array, rows: int, streams: int, window: int) -> None:
        self._ids, self._window = ids, window
        self.rows, self.tokens = rows, len(ids) - 1
        self._streams = min(streams, math.ceil(self.tokens / window))
        self.steps = math.ceil(self.tokens / (self._streams * window))

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        streams, window = (self._streams, self._window) if rng else (1, _SCORING_WINDOW)
        # Each epoch starts somewhere else, so that the windows end between other tokens.
        shift = rng.integers(self.tokens) if rng else 0
        length = math.ceil(self.tokens / streams)
        sources = np.tile(NO_SOURCE, (streams, 1))
        for start in range(0, length, window):
            offsets = np.arange(start, min(start + window, length))
            positions = length * np.arange(streams)[:, None] + offsets
            shifted = (positions - shift) % self.tokens
            ids = self._ids[np.stack([shifted, shifted + 1])].astype(np.int64)
            inputs, targets = np.where(positions < self.tokens, ids, PAD)
            yield Batch(sources, inputs, targets, continues=start > 0)


def lm_dataset(lines: Ragged, settings: Settings) -> Dataset:
    """Return the dataset of some encoded lines. A long line is read in segments, not truncated.

    With the setting `marks`, each line ends in EOS, which is also the next line's first input.
    `lines[0]` is not a line: it is the EOS before the first one, or empty without `marks`.
    """
    training, max_length = settings.training, settings.text.max_target
    marks = int(settings.text.marks)
    starts, target_counts = lines.starts[1:] - marks, lines.lengths[1:] + marks - 1
    if (len(lines.values) - 1 if training.carry_state else target_counts.max()) < 1:
        raise InputError(
            _("No token follows another in these lines, so there is nothing to predict.")
        )
    if training.carry_state:
        streams = max(min(training.batch_size, training.batch_tokens // training.window), 1)
        return ContiguousBatches(lines.values, len(starts), streams, training.window)
    assert max_length
    segment_counts = np.ceil(target_counts.clip(0) / max_length).astype(np.int64)
    # For each segment: its line, and its offset within that line.
    line = np.arange(len(starts)).repeat(segment_counts)
    offset = max_length * (np.arange(len(line)) - (segment_counts.cumsum() - segment_counts)[line])
    lengths = np.minimum(target_counts[line] - offset, max_length) + 1
    return BucketedDataset(
        sources=Ragged(NO_SOURCE, np.zeros_like(line), np.ones_like(line)),
        targets=Ragged(lines.values, starts[line] + offset, lengths),
        settings=training,
    )
