"""The rows that did not get all that was asked, counted through a whole table and told once."""

import logging
from array import array
from collections.abc import Callable, Mapping, Sequence

from zhaiyao.config import DecodingSettings, Settings
from zhaiyao.data.cuts import Cuts
from zhaiyao.errors import name_rows
from zhaiyao.predictors.jobs import Job, Written

log = logging.getLogger(__name__)


class Shortfalls:
    """Only a trained model has `settings`. For `own_part`, see `Predictor`."""

    def __init__(
        self,
        settings: Settings | None,
        decoding: DecodingSettings,
        own_part: Callable[[str, str], str],
    ) -> None:
        self._cuts, self._own_part = Cuts(settings.text, "source") if settings else None, own_part
        self._translates = bool(settings and settings.task == "translate")
        self._longest, self._unmet, self._stopped = decoding.max_length, array("q"), array("q")

    def add(self, jobs: Sequence[Job], batch: Mapping[int, Written]) -> None:
        """Count what was written for some of the jobs, by their places."""
        if self._cuts:
            self._cuts.add(
                [each.tokens for each in batch.values()], [jobs[i].number for i in batch]
            )
        for i, (outputs, _, at_limit) in batch.items():
            number, text, demands = jobs[i]
            if not demands.met_by(self._own_part(text, outputs[0])):
                self._unmet.append(number)
            if at_limit and self._translates:
                self._stopped.append(number)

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
