"""A language model's lines as batches: one running text, or each line by itself."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from zhaiyao.contract import PAD, Batch, Ids
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import NO_SOURCE, Codec, Tokens
from zhaiyao.errors import InputError

_SCORING_WINDOW = 512


class RunningText:
    """Fulfils `Dataset`. In training the text is cut into `lanes` that are read side by side.

    Scoring reads it as one lane, so that each token has all the text before it.
    """

    def __init__(self, ids: Ids, rows: int, lanes: int, window: int) -> None:
        self.rows, self.tokens = rows, len(ids) - 1
        self._pairs = np.stack([ids[:-1], ids[1:]])
        self._lanes, self._window = min(lanes, -(-self.tokens // window)), window
        self.steps = -(-self.tokens // (self._lanes * window))

    def batches(self, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        lanes, window = (self._lanes, self._window) if rng else (1, _SCORING_WINDOW)
        # Each epoch starts somewhere else, so that the cuts fall between other tokens.
        pairs = np.roll(self._pairs, rng.integers(self.tokens) if rng else 0, axis=1)
        padded = np.pad(pairs, [(0, 0), (0, -self.tokens % lanes)], constant_values=PAD)
        inputs, targets = padded.reshape(2, lanes, -1)
        sources = np.tile(NO_SOURCE, (lanes, 1))
        for start in range(0, inputs.shape[1], window):
            part = slice(start, start + window)
            yield Batch(sources, inputs[:, part], targets[:, part], continues=start > 0)


def lines_dataset(texts: Sequence[Tokens], codec: Codec) -> Dataset:
    """Return the lines as the model reads them. None is cut: a long one is read in pieces."""
    settings, lines = codec.settings, list(map(codec.line, texts))
    training, longest = settings.training, settings.text.max_target
    if training.carry_state:
        # One mark ends a line and starts the next.
        rest = (line[settings.text.marks :] for line in lines[1:])
        lines = [np.concatenate(list(chain(lines[:1], rest)))]
    if max(map(len, lines)) < 2:
        raise InputError("No token follows another in these lines, so there is nothing to predict.")
    if training.carry_state:
        lanes = max(min(training.batch_size, training.batch_tokens // training.window), 1)
        return RunningText(lines[0], len(texts), lanes, training.window)
    assert longest
    pieces = [line[i : i + longest + 1] for line in lines for i in range(0, len(line) - 1, longest)]
    return Examples([NO_SOURCE] * len(pieces), pieces, training)
