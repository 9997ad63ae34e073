"""A language model's batches: one running text for truncated BPTT, or each line by itself."""

import math
from collections.abc import Iterator

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.contract import PAD, Batch
from zhaiyao.data.batches import BucketedDataset, Dataset
from zhaiyao.data.codec import NO_SOURCE
from zhaiyao.errors import InputError
from zhaiyao.io.disk_arrays import Array, Ragged

_SCORING_WINDOW = 512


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
        raise InputError("No token follows another in these lines, so there is nothing to predict.")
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
