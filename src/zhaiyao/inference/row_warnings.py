"""Warnings about decoded rows, collected over a whole table and reported once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.config.tasks import Task
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.errors import warn_of
from zhaiyao.i18n import _, advice
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.results import Finding, Reason, describe_reason
from zhaiyao.text.garbling import is_garbled


class RowWarnings:
    """Collects the numbers of the rows that need each kind of warning.

    Args:
        strip_prompt: the model's `Predictor.strip_prompt`.
        truncation: counts the sources that are too long. Only a trained model has such a limit.
    """

    def __init__(
        self,
        task: Task,
        decoding: DecodingSettings,
        strip_prompt: Callable[[str, str], str],
        truncation: TruncationCounter | None = None,
    ) -> None:
        self._task, self._decoding = task, decoding
        self._strip_prompt, self._truncation = strip_prompt, truncation
        self._rows = defaultdict[str, "array[int]"](lambda: array("q"))
        self._failed = defaultdict[str, list[int]](list)  # by the reason why they are blank

    def add(self, jobs: Sequence[DecodeJob], results: Sequence[DecodeResult]) -> "RowWarnings":
        """Check the best output of each job that is not blank, and return `self`."""
        decoded = [(job, result) for job, result in zip(jobs, results, strict=True) if job.text]
        if self._truncation and decoded:
            self._truncation.add(
                [result.source_tokens for _job, result in decoded],
                [job.number for job, _result in decoded],
            )
        for job, result in decoded:
            constraints = job.with_global_constraints(self._decoding).constraints
            best = result.outputs[0]
            if best.reasons and not best:
                self._failed[best.reasons[0]].append(job.number)
                continue
            problems = {
                "garbled": is_garbled(job.text),
                "truncated": best.truncated and self._task.is_cross_lingual,
                "not in source": best.not_in_source and self._task.condenses,
                "unmet": (constraints.keep or constraints.ban)
                and not constraints.met_by(self._strip_prompt(job.text, best)),
            }
            for kind in filter(problems.get, problems):
                self._rows[kind].append(job.number)
        return self

    def findings(self) -> list[Finding]:
        """Return the warnings, each with its row numbers."""
        message_and_remedy = {
            "garbled": (
                _("The source is garbled"),
                advice(
                    _("Export it again from where it came, or name its encoding with --encoding."),
                    on_page=_("Export it again from where it came, or choose its encoding."),
                ),
            ),
            "truncated": (
                _("Translations stop at {count} tokens", count=self._decoding.max_length),
                advice(_("Raise --max-length."), on_page=_("Raise the longest length.")),
            ),
            "not in source": (
                _("The summary has a quantity or a code that its source lacks"),
                advice(
                    _("Check it: --confidence lists them."),
                    on_page=_("Check it against the source."),
                ),
            ),
            "unmet": (
                _("The terms to keep or ban could not be honoured"),
                advice(
                    _(
                        "A kept term must fit in --max-length, contain no banned term, and be "
                        "made of tokens that the model can generate."
                    ),
                    on_page=_("Raise the longest length, or keep fewer terms."),
                ),
            ),
        }
        return [
            *(self._truncation.findings() if self._truncation else ()),
            *(
                Finding(kind, *message_and_remedy[kind], list(rows))
                for kind, rows in self._rows.items()
            ),
            *(_left_blank(reason, rows) for reason, rows in self._failed.items()),
        ]

    def warn(self) -> None:
        warn_of(self.findings())


def _left_blank(reason: str, rows: list[int]) -> Finding:
    if reason in (Reason.TIMED_OUT, Reason.REQUEST_FAILED):
        remedy = _("Run it again, and only these rows are sent.")
    else:
        remedy = _("Write these yourself, or try another instruction or model.")
    message = _("There is no output ({reason})", reason=describe_reason(reason))
    return Finding("no output", message, remedy, rows)
