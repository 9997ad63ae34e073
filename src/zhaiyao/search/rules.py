"""The tokens that are banned at each step, for every model and every decoding strategy.

Hugging Face's logits processors do the same job: minimum length and n-gram blocking.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import BOS, EOS, PAD, UNK, Ids


@dataclass(frozen=True)
class Rules:
    """Limits on an output, in tokens. It never contains a reserved token and is never blank."""

    settings: DecodingSettings
    max_length: int  # that of the settings, capped at what the model can generate
    blank_ids: Sequence[int] = ()  # tokens that are only white space
    allow_eos: bool = True  # False for a model trained without EOS, which runs to `max_length`
    placeholder_ids: Sequence[int] = ()  # such as T5's sentinels, which stand for no text

    def banned(self, generated: Ids) -> Ids:
        """Return the tokens [B, K, any] that may not follow the tokens generated [B, K, T]."""
        rows, beams, length = generated.shape
        for_all = [PAD, UNK, BOS, *self.placeholder_ids]
        if length < max(self.settings.min_length, 1) or not self.allow_eos:
            for_all.append(EOS)
        if length in (0, self.settings.min_length - 1, self.max_length - 1):
            # Outputs are stripped, so a blank at either end would not count toward the length.
            for_all.extend(self.blank_ids)
        banned = np.tile(np.array(for_all, np.int64), (rows, beams, 1))
        size = self.settings.no_repeat_ngram
        if not size or size > length:
            return banned
        # N-gram blocking: ban the last token of each n-gram that starts as the hypothesis ends.
        ngrams = sliding_window_view(generated, size, axis=-1)
        would_repeat = (ngrams[..., :-1] == ngrams[..., -1:, 1:]).all(axis=-1)
        return np.concatenate([banned, np.where(would_repeat, ngrams[..., -1], PAD)], axis=-1)
