"""Which texts have more tokens than a model reads or learns."""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from zhaiyao.config.settings import TextSettings
from zhaiyao.errors import count_of
from zhaiyao.results import Finding

_SERIOUS_LOSS = 0.05
_KEPT = {"end": "first", "front": "last", "passages": "most telling"}


class TruncationCounter:
    """Counts what the limit takes from the texts of one side: "source" or "target"."""

    def __init__(self, settings: TextSettings, side: str) -> None:
        self._side, self._limit = side, getattr(settings, f"max_{side}")
        self._kept = _KEPT[settings.cut if side == "source" else "end"]
        self._numbers = array("q")
        self._texts = self._tokens = self._dropped = 0

    def add(self, lengths: ArrayLike, numbers: ArrayLike) -> None:
        """Count some texts, by their lengths and their rows' numbers."""
        sizes = np.asarray(lengths)
        self._numbers.extend(np.extract(sizes > self._limit, numbers).tolist())
        self._texts, self._tokens = self._texts + len(sizes), self._tokens + int(sizes.sum())
        self._dropped += int((sizes - self._limit).clip(0).sum())

    def findings(self) -> Iterator[Finding]:
        """Yield a finding if anything was cut."""
        if self._numbers:
            side, share = self._side, self._dropped / self._tokens
            yield Finding(
                f"cut {side}",
                f"Cut {count_of(len(self._numbers), side)} of {self._texts:,} to the {self._kept} "
                f"{self._limit} tokens (setting max_{side}).",
                f"That drops {self._dropped:,} tokens ({share:.1%}). A higher limit keeps more.",
                sorted(self._numbers),
                serious=share > _SERIOUS_LOSS,
            )
