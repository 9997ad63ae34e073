"""What may be written next: the rules that hold for every model and every way of decoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import BOS, EOS, PAD, UNK, Ids


@dataclass(frozen=True)
class Rules:
    """Limits on an output, in tokens. It never holds a reserved token and is never blank."""

    settings: DecodingSettings
    max_length: int  # that of the settings, within what the model can write
    blank_ids: Sequence[int] = ()
    ends: bool = True  # a model that never learnt EOS writes up to the limit
    placeholder_ids: Sequence[int] = ()  # such as T5's sentinels, which stand for no text

    def banned(self, written: Ids) -> Ids:
        """Return the tokens [B, K, any] that may not follow each hypothesis [B, K, T]."""
        rows, beams, length = written.shape
        always = [PAD, UNK, BOS, *self.placeholder_ids]
        if length < max(self.settings.min_length, 1) or not self.ends:
            always.append(EOS)
        if length in (0, self.settings.min_length - 1, self.max_length - 1):
            # Outputs are stripped, so a blank at either end would not count toward the length.
            always.extend(self.blank_ids)
        banned = np.tile(np.array(always, np.int64), (rows, beams, 1))
        if (size := self.settings.no_repeat_ngram) and size <= length:
            return np.concatenate([banned, self._repeats(written, size)], axis=-1)
        return banned

    def _repeats(self, written: Ids, size: int) -> Ids:
        """Return the last token of each n-gram that begins as the hypothesis ends, else PAD."""
        ngrams = sliding_window_view(written, size, axis=-1)
        begun = (ngrams[..., :-1] == ngrams[..., -1:, 1:]).all(axis=-1)
        return np.where(begun, ngrams[..., -1], PAD)
