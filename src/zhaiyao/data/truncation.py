"""Warnings about texts that are truncated to `max_source` or `max_target` tokens."""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from zhaiyao.config.settings import TextSettings
from zhaiyao.i18n import N_, _, advice, join_sentences, ngettext
from zhaiyao.results import Finding

_SERIOUS_SHARE = 0.05  # of the tokens
_KEPT = {  # by the setting `cut`
    "end": N_("the first {limit} tokens"),
    "front": N_("the last {limit} tokens"),
    "passages": N_("the most relevant {limit} tokens"),
}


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

    def findings(self, is_preview: bool = False) -> Iterator[Finding]:
        """Yield a finding if anything was truncated, or in a preview would be."""
        if self._row_numbers:
            share = self._dropped / self._tokens
            loss = _("That drops {count:,} tokens ({share:.1%}).", count=self._dropped, share=share)
            setting = f"max_{self._side}"
            yield Finding(
                f"cut {self._side}",
                self._message(is_preview, advice(_(" (setting {name})", name=setting))),
                join_sentences(loss, advice(_("A higher limit keeps more."))),
                sorted(self._row_numbers),
                serious=share > _SERIOUS_SHARE,
            )

    def _message(self, is_preview: bool, setting: str) -> str:
        count = len(self._row_numbers)
        fields = {"total": self._texts, "kept": _(self._kept, limit=self._limit) + setting}
        match self._side, is_preview:
            case "source", False:
                return ngettext(
                    "Cut {count:,} source of {total:,} to {kept}.",
                    "Cut {count:,} sources of {total:,} to {kept}.",
                    count,
                    **fields,
                )
            case "source", True:
                return ngettext(
                    "Training would cut {count:,} source of {total:,} to {kept}.",
                    "Training would cut {count:,} sources of {total:,} to {kept}.",
                    count,
                    **fields,
                )
            case "target", False:
                return ngettext(
                    "Cut {count:,} target of {total:,} to {kept}.",
                    "Cut {count:,} targets of {total:,} to {kept}.",
                    count,
                    **fields,
                )
        return ngettext(
            "Training would cut {count:,} target of {total:,} to {kept}.",
            "Training would cut {count:,} targets of {total:,} to {kept}.",
            count,
            **fields,
        )
