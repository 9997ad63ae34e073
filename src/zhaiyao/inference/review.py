"""The reasons why a person should check an output: the `review` column."""

from collections.abc import Collection, Iterator

from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.results import Prediction
from zhaiyao.results.reasons import Reason
from zhaiyao.text.faithfulness import dropped_negations, invented_names
from zhaiyao.text.well_formed import is_well_formed

LOW_CONFIDENCE = 0.5


def review_reasons(
    output: Prediction,
    job: DecodeJob,
    *,
    is_summary: bool,
    source_is_cut: bool,
    constraints_met: bool,
    must_be_well_formed: bool = False,
    usual_words: Collection[str] = (),
) -> Iterator[str]:
    """Yield the codes, the gravest first. The output's `not_in_source` must be set already."""
    lacking = list(output.not_in_source)
    if is_summary and not job.text.startswith(output):
        yield from (
            Reason.DROPPED_NEGATION.about(text) for text in dropped_negations(output, job.text)
        )
        if output not in job.text and not output.extracted:
            lacking += invented_names(output, job.evidence, usual_words)
    if lacking:
        yield Reason.NOT_IN_SOURCE.about(" ".join(dict.fromkeys(lacking)))
    if must_be_well_formed and not (output.extracted or is_well_formed(output, job.evidence)):
        yield Reason.ILL_FORMED.value
    if not constraints_met:
        yield Reason.CONSTRAINT_NOT_MET.value
    if output.extracted:
        yield Reason.EXTRACTED.value
    elif output.confidence is not None:
        if output.confidence < LOW_CONFIDENCE:
            yield Reason.LOW_CONFIDENCE.value
        if output.truncated:
            yield Reason.TRUNCATED.value
    if source_is_cut:
        yield Reason.SOURCE_CUT.value
