"""The rows that did not get all that was asked, counted through a whole table and told once."""

import logging
from array import array
from collections.abc import Sequence

from zhaiyao.config import DecodingSettings, Settings
from zhaiyao.data.cuts import Cuts
from zhaiyao.errors import name_rows
from zhaiyao.predictors.jobs import Job, Written

log = logging.getLogger(__name__)


class Shortfalls:
    """Only a trained model has `settings`."""

    def __init__(self, settings: Settings | None, decoding: DecodingSettings) -> None:
        self._cuts = Cuts(settings.text, "source") if settings else None
        self._translates = bool(settings and settings.task == "translate")
        self._longest, self._unmet, self._stopped = decoding.max_length, array("q"), array("q")

    def add(self, jobs: Sequence[Job], written: Sequence[Written], met: Sequence[bool]) -> None:
        """Count some rows, each with whether it met its demands."""
        if self._cuts:
            self._cuts.add([each.tokens for each in written], [job.number for job in jobs])
        for job, each, good in zip(jobs, written, met, strict=True):
            self._unmet.extend([job.number] * (not good))
            self._stopped.extend([job.number] * (each.at_limit and self._translates))

    def warn(self) -> None:
        for finding in self._cuts.findings() if self._cuts else ():
            log.warning("%s", finding)
        if self._stopped:
            named = name_rows(sorted(self._stopped))
            log.warning("Translations stop at %s tokens (--max-length): %s.", self._longest, named)
        if self._unmet:
            log.warning(
                "The terms to keep or ban could not be honoured in %s. A kept term must fit in "
                "--max-length, hold no banned one, and be made of tokens that the model can write.",
                name_rows(sorted(self._unmet)),
            )
