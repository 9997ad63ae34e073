"""Warnings about texts that are truncated to `max_source` or `max_target` tokens."""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from zhaiyao.config.settings import TextSettings
from zhaiyao.results import Finding

_SERIOUS_SHARE = 0.05  # of the tokens
_KEPT = {"end": "first", "front": "last", "passages": "most relevant"}  # by the setting `cut`


class TruncationCounter:
    """Counts the texts and tokens that truncation removes from a side: "source" or "target"."""

    def __init__(self, settings: TextSettings, side: str) -> None:
        self._side, self._limit = side, getattr(settings, f"max_{side}")
        self._kept = _KEPT[settings.cut if side == "source" else "end"]
        self._row_numbers = array("q")  # of the truncated texts
        self._texts = self._tokens = self._dropped = 0

    def add(self, lengths: ArrayLike, numbers: ArrayLike) -> None:
        """Count some texts, by their lengths in tokens and their rows' numbers."""
        self._row_numbers.extend(np.extract(np.greater(lengths, self._limit), numbers).tolist())
        self._texts += np.size(lengths)
        self._tokens += int(np.sum(lengths))
        self._dropped += int(np.subtract(lengths, self._limit).clip(0).sum())

    def findings(self) -> Iterator[Finding]:
        """Yield a finding if anything was truncated."""
        if self._row_numbers:
            share = self._dropped / self._tokens
            yield Finding(
                f"cut {self._side}",
                f"Cut {len(self._row_numbers):,} {self._side}{'s' * (len(self._row_numbers) != 1)} "
                f"of {self._texts:,} to the "
                f"{self._kept} {self._limit} tokens (setting max_{self._side}).",
                f"That drops {self._dropped:,} tokens ({share:.1%}). A higher limit keeps more.",
                sorted(self._row_numbers),
                serious=share > _SERIOUS_SHARE,
            )
