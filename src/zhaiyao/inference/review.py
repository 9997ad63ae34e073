"""The reasons why a person should check an output: the `review` column."""

from collections.abc import Collection, Iterator

from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.results import Prediction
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
    """Yield the reasons, the gravest first. The output's `not_in_source` must be set already."""
    lacking = list(output.not_in_source)
    if is_summary and not job.text.startswith(output):
        yield from (f"dropped negation: {text}" for text in dropped_negations(output, job.text))
        if output not in job.text and not output.extracted:
            lacking += invented_names(output, job.evidence, usual_words)
    if lacking:
        yield f"not in source: {' '.join(dict.fromkeys(lacking))}"
    if must_be_well_formed and not (output.extracted or is_well_formed(output, job.evidence)):
        yield "ill-formed"
    if not constraints_met:
        yield "constraint not met"
    if output.extracted:
        yield "extracted clauses"
    elif output.confidence is not None:
        if output.confidence < LOW_CONFIDENCE:
            yield "low confidence"
        if output.truncated:
            yield "cut at the length limit"
    if source_is_cut:
        yield "source was cut"
