"""A language model's lines as batches: one running text, or each line by itself."""

from collections.abc import Iterator

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.contract import PAD, Batch
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import NO_SOURCE
from zhaiyao.errors import InputError
from zhaiyao.io.disk_arrays import Array, Ragged

_SCORING_WINDOW = 512


class ContiguousBatches:
    """Fulfils `Dataset`. In training the text is cut into `streams` that are read side by side.

    Scoring reads it as one lane, so that each token has all the text before it.
    """

    def __init__(self, ids: Array, rows: int, streams: int, window: int) -> None:
        self.rows, self.tokens, self._ids = rows, len(ids) - 1, ids
        self._streams, self._window = min(streams, -(-self.tokens // window)), window
        self.steps = -(-self.tokens // (self._streams * window))

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        streams, window = (self._streams, self._window) if rng else (1, _SCORING_WINDOW)
        # Each epoch starts somewhere else, so that the cuts fall between other tokens.
        shift, length = rng.integers(self.tokens) if rng else 0, -(-self.tokens // streams)
        sources, firsts = np.tile(NO_SOURCE, (streams, 1)), length * np.arange(streams)[:, None]
        for start in range(0, length, window):
            places = firsts + np.arange(start, min(start + window, length))
            before = (places - shift) % self.tokens
            ids = self._ids[np.stack([before, before + 1])].astype(np.int64)
            inputs, targets = np.where(places < self.tokens, ids, PAD)
            yield Batch(sources, inputs, targets, continues=start > 0)


def lines_dataset(lines: Ragged, settings: Settings) -> Dataset:
    """Return the lines as the model reads them. None is cut: a long one is read in pieces.

    One mark ends a line and starts the next, so the first of the `lines` is only that mark, if any.
    """
    training, longest, marks = settings.training, settings.text.max_target, settings.text.marks
    starts, steps = lines.starts[1:] - marks, lines.lengths[1:] + marks - 1
    if (len(lines.values) - 1 if training.carry_state else steps.max()) < 1:
        raise InputError("No token follows another in these lines, so there is nothing to predict.")
    if training.carry_state:
        streams = max(min(training.batch_size, training.batch_tokens // training.window), 1)
        return ContiguousBatches(lines.values, len(starts), streams, training.window)
    assert longest
    counts = -(-steps.clip(0) // longest)
    line = np.arange(len(starts)).repeat(counts)
    read = longest * (np.arange(len(line)) - (counts.cumsum() - counts)[line])
    pieces = Ragged(lines.values, starts[line] + read, np.minimum(steps[line] - read, longest) + 1)
    nothing = Ragged(NO_SOURCE, np.zeros_like(line), np.ones_like(line))
    return Examples(nothing, pieces, training)
