"""The rows that need a warning, counted through a whole table and told once."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence

from zhaiyao.config.settings import DecodingSettings, Settings
from zhaiyao.config.tasks import Task
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.inference.jobs import DecodeResult, Job
from zhaiyao.results import Finding
from zhaiyao.text.garbling import is_garbled

log = logging.getLogger(__name__)


class RowWarnings:
    """Only a trained model has `settings`. For `own_part`, see `Predictor`."""

    def __init__(
        self,
        settings: Settings | None,
        decoding: DecodingSettings,
        own_part: Callable[[str, str], str],
    ) -> None:
        self._cuts, self._own_part = (
            TruncationCounter(settings.text, "source") if settings else None,
            own_part,
        )
        self._task, self._decoding = settings.task if settings else Task.SUMMARIZE, decoding
        self._rows = defaultdict[str, "array[int]"](lambda: array("q"))

    def add(self, jobs: Sequence[Job], rows: Sequence[DecodeResult]) -> None:
        """Count what was written for some jobs."""
        done = [(job, row) for job, row in zip(jobs, rows, strict=True) if job.text]
        if self._cuts and done:
            self._cuts.add([row.tokens for _, row in done], [job.number for job, _ in done])
        for job, row in done:
            number, text, constraints = job.with_terms_of(self._decoding)
            best = row.outputs[0]
            if is_garbled(text):
                self._rows["garbled"].append(number)
            if best.truncated and self._task.is_cross_lingual:
                self._rows["truncated"].append(number)
            if best.not_in_source and self._task.condenses:
                self._rows["not in source"].append(number)
            if (constraints.keep or constraints.ban) and not constraints.met_by(
                self._own_part(text, best)
            ):
                self._rows["unmet"].append(number)

    def findings(self) -> list[Finding]:
        """Return the warnings, each with its rows' numbers."""
        wording = {
            "garbled": (
                "The source is garbled",
                "Export it again from where it came, or name its encoding with --encoding.",
            ),
            "truncated": (
                f"Translations stop at {self._decoding.max_length} tokens",
                "Raise --max-length.",
            ),
            "not in source": (
                "The summary has a quantity or a code that its source lacks",
                "Check it: --confidence lists them.",
            ),
            "unmet": (
                "The terms to keep or ban could not be honoured",
                "A kept term must fit in --max-length, hold no banned one, and be made of tokens "
                "that the model can write.",
            ),
        }
        found = [Finding(kind, *wording[kind], list(rows)) for kind, rows in self._rows.items()]
        return [*(self._cuts.findings() if self._cuts else ()), *found]

    def warn(self) -> None:
        for finding in self.findings():
            log.warning("%s", finding)
