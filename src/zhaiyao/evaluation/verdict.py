"""Reaching a verdict from a model's scores, its learning curve and the findings on its data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from zhaiyao.results import FEW_ROWS, Evaluation, Finding, RunSummary, Verdict
from zhaiyao.results.labels import REFERENCES, SYMPTOMS, UNCHANGED_SOURCE
from zhaiyao.results.runs import final_loss

_FAULTY_COLUMNS = "swapped", "unrelated"
_FAULTY_ROWS = "stock target", "garbled"
_FAULTY_SETTINGS = "not finite", "not learning"

_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO = 2 / 3, 3 / 2
_MAX_SEEN_SHARE = 0.2  # of the rows, beyond which the score says nothing of new ones
_MIN_GENERALIZATION_GAP = 0.2  # nats by which the validation loss exceeds the training loss
_FIRST_LABELS = 30  # rows
_HIGH_SCORE = 85  # beyond which more rows gain little


def judge(
    evaluation: Evaluation,
    run: RunSummary | None,
    findings: Sequence[Finding],
    is_test_set: bool = False,
) -> Verdict:
    """Return the verdict on a model.

    Args:
        evaluation: its scores on a test set, or on the validation rows of `run`.
        run: how it was trained, if that is known.
        findings: what is wrong with the table that was scored or trained on.
    """
    main, gap = evaluation.main, evaluation.gap_to_baseline
    name, baseline = next(iter(evaluation.baselines.items())) if gap else (None, None)
    interval = gap.interval if gap else None
    if any(finding.kind == "agreement" for finding in findings):
        standing = "agreement"
    elif evaluation.too_few_rows:
        standing = "too few rows"
    elif not interval:
        standing = "no baseline"
    else:
        standing = "better" if interval.low > 0 else "worse" if interval.high < 0 else "unclear"
    faults = [f for f in findings if f.serious and f.kind in (*_FAULTY_COLUMNS, *_FAULTY_ROWS)]
    verdict = Verdict(
        metric=main,
        score=evaluation.values[main],
        rows=evaluation.rows,
        standing=standing,
        baseline=name and ("source" if name == UNCHANGED_SOURCE else "lead"),
        baseline_score=baseline.values[main] if baseline else None,
        gap_low=interval.low if interval else None,
        gap_high=interval.high if interval else None,
        problems=list(dict.fromkeys(_problems(evaluation, run, faults))),
        seen_in_training=evaluation.seen_in_training,
        length_ratio=_length_ratio(evaluation),
        precision=evaluation.precision,
        recall=evaluation.recall,
    )
    return _with_next_step(verdict, run, faults, is_test_set)


def _length_ratio(evaluation: Evaluation) -> float | None:
    styles = evaluation.styles
    if not (styles and styles[REFERENCES].length):
        return None
    return styles[evaluation.name].length / styles[REFERENCES].length


def _problems(
    evaluation: Evaluation, run: RunSummary | None, faults: Sequence[Finding]
) -> Iterator[str]:
    """Yield the kinds of what is wrong, the gravest first."""
    of_run = run.problems if run else []
    if evaluation.seen_in_training:
        yield "trained on"
    yield from (finding.kind for finding in faults)
    yield from (kind for kind in of_run if kind in _FAULTY_SETTINGS)
    symptoms = [kind for kind in (*evaluation.symptoms, *of_run) if kind in SYMPTOMS]
    yield from symptoms[:1]
    yield from (kind for kind in of_run if kind in ("still improving", "overfitting"))
    if evaluation.too_few_rows:  # which the verdict's first sentence says
        return
    ratio = _length_ratio(evaluation)
    if ratio is not None and not _MIN_LENGTH_RATIO <= ratio <= _MAX_LENGTH_RATIO:
        yield "too short" if ratio < 1 else "too long"
    if evaluation.rows < FEW_ROWS:
        yield "few rows"


def _with_next_step(
    verdict: Verdict, run: RunSummary | None, faults: Sequence[Finding], is_test_set: bool
) -> Verdict:
    """Choose one step: first make the score trustworthy, then mend faults, then improve."""
    problems, trained_rows = set(verdict.problems), run.rows if run else None
    if verdict.standing == "agreement":
        return replace(verdict, next_step="label", amount=_FIRST_LABELS)
    if verdict.seen_in_training > _MAX_SEEN_SHARE * verdict.rows and is_test_set:
        return replace(verdict, next_step="score new rows")
    if problems.intersection(_FAULTY_COLUMNS):
        return replace(verdict, next_step="fix columns")
    if fault := next((finding for finding in faults if finding.rows), None):
        return replace(
            verdict, next_step="fix rows", rows_to_fix=fault.rows, table_to_fix=fault.table
        )
    if problems.intersection(_FAULTY_SETTINGS):
        return replace(verdict, next_step="change settings")
    if is_test_set and verdict.rows < FEW_ROWS and verdict.standing in ("too few rows", "unclear"):
        return replace(
            verdict, next_step="score more rows", amount=_rounded(FEW_ROWS - verdict.rows)
        )
    if verdict.standing in ("unclear", "worse") and (verdict.baseline_score or 0) > _HIGH_SCORE:
        return replace(verdict, next_step="use baseline")
    if run and "still improving" in problems and verdict.standing != "too few rows":
        used = {"time": run.seconds, "epochs": run.epochs, "steps": run.steps}[str(run.stopped)]
        return replace(
            verdict, next_step="train longer", budget=run.stopped, amount=_rounded(3 * used)
        )
    is_sound = verdict.standing in ("better", "no baseline") and not problems - {"few rows"}
    if run and trained_rows and (not is_sound or _more_rows_would_help(verdict, run)):
        # A score grows with about the logarithm of the rows, so less than doubling hardly shows.
        amount = _rounded(max(trained_rows, FEW_ROWS - trained_rows))
        return replace(verdict, next_step="label", amount=amount)
    if verdict.standing in ("unclear", "worse"):  # such as the starter, on another kind of text
        return replace(verdict, next_step="label", amount=FEW_ROWS)
    return verdict


def _more_rows_would_help(verdict: Verdict, run: RunSummary) -> bool:
    """Whether the model has room to improve, and fits its own rows better than new ones."""
    if not run.history or (verdict.metric != "perplexity" and verdict.score > _HIGH_SCORE):
        return False
    return run.history[-1].valid_loss - final_loss(run.losses) > _MIN_GENERALIZATION_GAP


def _rounded(amount: float) -> int:
    """Round up to one significant digit."""
    power: int = 10 ** int(math.log10(max(amount, 1)))
    return max(math.ceil(amount / power), 1) * power
