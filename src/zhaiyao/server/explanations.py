"""Why a source was cut or a limit was missed, for a reader who knows nothing of tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from zhaiyao.data.codec import truncate_source
from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _, advice, join_list, join_sentences
from zhaiyao.inference.constrained import encode_constraints
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Finding, Prediction, Reason, describe_reason
from zhaiyao.server.lengths import LengthLimits
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.garbling import is_garbled
from zhaiyao.text.units import Unit, choose_unit, count_units

# These ask the reader to compare an output with its source, which a continuation does not have.
_AGAINST_SOURCE = Reason.LOW_CONFIDENCE, Reason.NOT_IN_SOURCE
_PART_READ = {  # by the setting `cut`
    "end": N_("The model read only the start, about {length}."),
    "front": N_("The model read only the end, about {length}."),
    "passages": N_("The model read only the passages that it ranked highest, about {length}."),
}


def output_notes(
    model: Predictor, job: DecodeJob, output: Prediction, limits: LengthLimits
) -> Iterator[str]:
    """Yield all that a reader should know of one output: its reasons for review, with causes."""
    if is_garbled(job.text):
        yield _("The text looks garbled.")
    for reason in output.reasons:
        if reason == Reason.CONSTRAINT_NOT_MET and not limits.settings.ban:
            yield _why_not_kept(model, job, output, limits)
        elif reason == Reason.SOURCE_CUT:
            yield join_sentences(_("The text is too long."), _part_read(model, job))
        elif model.task.is_seq2seq or not reason.startswith(_AGAINST_SOURCE):
            yield describe_reason(reason)
    if not limits.allows(job, output):
        length = _length(*limits.measure(job, output))
        yield _("It has {length}: no result was found within the lengths set.", length=length)


def row_findings(
    model: Predictor,
    jobs: Sequence[DecodeJob],
    results: Sequence[DecodeResult],
    limits: LengthLimits,
) -> list[Finding]:
    """Return the warnings about a request's rows. For a page, they give causes as the notes do."""
    best = {job.number: (job, result.outputs[0]) for job, result in zip(jobs, results, strict=True)}
    findings = []
    for finding in model.row_warnings(limits.settings).add(jobs, results).findings():
        message, remedy = finding.message, finding.remedy
        if finding.kind == "unmet" and not limits.settings.ban:
            message = _("Some terms could not be kept")
            remedy = _why_not_kept(model, *best[finding.rows[0]], limits)
        elif finding.kind == "cut source":
            message = _("The text is too long.")
            remedy = _part_read(model, best[finding.rows[0]][0])
        elif finding.kind == "truncated":
            message = _("The translation stops at the length limit")
        message, remedy = advice(finding.message, message), advice(finding.remedy, remedy)
        findings.append(replace(finding, message=message, remedy=remedy))
    missed = [
        job.number for job, output in best.values() if job.text and not limits.allows(job, output)
    ]
    if missed:
        message = _("No result was found within the lengths set")
        findings.append(Finding("length", message, _("Allow a wider range of lengths."), missed))
    return findings


def _why_not_kept(model: Predictor, job: DecodeJob, output: str, limits: LengthLimits) -> str:
    keep = limits.settings.keep
    terms = join_list(Constraints(keep).missing(model.strip_prompt(job.text, output)))
    if isinstance(model, Model):
        tokenizer = model.codec.text_tokenizer
        (source,) = tokenizer.sources([job.text])
        if unwritable := [
            term
            for term in keep
            if encode_constraints(model.codec, source, Constraints([term]))[1] is None
        ]:
            return _(
                "The model cannot write “{terms}” at any length, as it never learnt some of that. "
                "Take it out of the terms to keep.",
                terms=join_list(unwritable),
            )
        tokens = sum(map(len, tokenizer.targets(keep)))
        units = sum(count_units(term, choose_unit([term])) for term in keep)
        if units > limits.most or tokens > (limits.settings.max_length or tokens):
            return _(
                "“{terms}” was not kept, as the terms to keep do not fit in the longest length. "
                "Raise it, or keep fewer terms.",
                terms=terms,
            )
    return _(
        "The model found no result that contains “{terms}”. Try other lengths, or fewer terms.",
        terms=terms,
    )


def _part_read(model: Predictor, job: DecodeJob) -> str:
    if not isinstance(model, Model):
        return _("The model read only a part of it.")
    codec, unit = model.codec, choose_unit([job.text])
    (tokens,) = codec.text_tokenizer.sources([job.text])
    read = codec.text_tokenizer.tokenizer.join(
        truncate_source(tokens, codec.settings, codec.selector)
    )
    return _(_PART_READ[codec.settings.text.cut], length=_length(count_units(read, unit), unit))


def _length(count: int, unit: Unit) -> str:
    return count_of(count, "character" if unit == "char" else "word")
