"""What went wrong in a run, its likely cause, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from zhaiyao.config.settings import Settings
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.errors import count_of
from zhaiyao.results import Finding, Validation, score_name
from zhaiyao.training.trainer import DIVERGED, ValidationResult

_LASTING = 3  # validations in a row
_FEW_ROWS = 500
_HIGH_RATE, _LOW_RATE = 0.03, 1e-4
_FEW_STEPS = 1000
_RISE_IF_KEPT, _RISE = 1.2, 1.6  # of the validation loss over its lowest
_LOSS_GAP = 1.0  # nats between the training and the validation loss


class RunSummary(NamedTuple):
    """A run so far. The verdict is on the weights that are kept."""

    settings: Settings
    rows: TrainingRows
    losses: list[float]
    history: list[Validation]
    verdict: ValidationResult | None
    stopped: str | None


def diagnose(case: RunSummary) -> list[Finding]:
    """Return what is wrong. A healthy run has nothing."""
    found = list(case.verdict.symptoms) if case.verdict else []
    found += [*_below_baseline(case), *_not_learning(case)]
    if cause := next(_causes(case), None):
        quote = next((f.quote for f in case.rows.findings if f.quote and f.quote in cause), None)
        found = [replace(finding, remedy=cause, quote=quote) for finding in found]
    return [*_not_finite(case), *found, *_overfitting(case)]


def lasting(case: RunSummary) -> list[Finding]:
    """Return what is wrong and is not mending. Early on, even a healthy model writes nonsense."""
    recent = case.history[-_LASTING:]
    if len(recent) < _LASTING or recent[-1].valid_loss < 0.98 * recent[0].valid_loss:
        return []
    kinds = {
        "overfitting",
        "not learning",
        *set.intersection(*(set(check.symptoms) for check in recent)),
    }
    return [finding for finding in diagnose(case) if finding.kind in kinds]


def _not_finite(case: RunSummary) -> Iterator[Finding]:
    if (failed := sum(map(math.isnan, case.losses))) or case.stopped == DIVERGED:
        where = (
            f"at {count_of(failed, 'step')}, which changed nothing" if failed else "in validation"
        )
        yield Finding(
            "not finite", f"The loss or its gradient was not finite {where}.", _rate_advice(case)
        )


def _below_baseline(case: RunSummary) -> Iterator[Finding]:
    if case.verdict and (name := case.verdict.scores.beaten_by):
        scores = case.verdict.scores
        ours, theirs = (each.values[scores.main] for each in (scores, scores.baselines[name]))
        yield Finding(
            "below baseline",
            f"The model is no better than {name}, which needs no training: "
            f"{score_name(scores.main)} {ours:.1f} against {theirs:.1f}.",
            "Give it more rows. If the targets are just the start of each text, predict with lead.",
        )


def _not_learning(case: RunSummary) -> Iterator[Finding]:
    """A model that copies can beat the baseline untrained, so its outputs may not show this."""
    rate, first = case.settings.training.learning_rate, case.losses[0]
    lowest = min((check.valid_loss for check in case.history), default=0)
    if lowest > 0.9 * first and len(case.losses) > 20 and not _LOW_RATE <= rate <= _HIGH_RATE:
        yield Finding(
            "not learning",
            f"The model has hardly learnt: its loss went from {first:.2f} to {lowest:.2f}.",
            _rate_advice(case),
        )


def _overfitting(case: RunSummary) -> Iterator[Finding]:
    """Most runs end a little past their best. That matters if it is kept, or goes very far."""
    if not case.history:
        return
    last, lowest = case.history[-1], min(case.history, key=lambda check: check.valid_loss)
    if case.settings.training.keep == "last":
        kept, note = last, "--set keep=best saves the weights that validated best."
    else:
        kept, note = (
            [c for c in case.history if c.best][-1],
            "The weights that validated best are kept.",
        )
    for check, rise in (kept, _RISE_IF_KEPT), (last, _RISE):
        risen = check.valid_loss > rise * lowest.valid_loss and check.step > lowest.step
        if risen and check.train_loss < min(lowest.train_loss, check.valid_loss - _LOSS_GAP):
            yield Finding(
                "overfitting",
                f"The model is overfitting, or learning its rows by heart: its loss on them fell "
                f"to {check.train_loss:.2f}, while the validation loss rose from "
                f"{lowest.valid_loss:.2f} at epoch {lowest.epoch:.0f} to {check.valid_loss:.2f}.",
                f"Give it more rows, or raise the dropout (--set dropout=0.3). {note}",
            )
            return


def _causes(case: RunSummary) -> Iterator[str]:
    """Yield what could lie behind bad outputs, the likeliest first."""
    model, rate = case.settings.model, case.settings.training.learning_rate
    for finding in case.rows.findings:
        if finding.serious and finding.kind in ("swapped", "unrelated", "stock target"):
            yield f"The likely cause is in the data. {finding}"
    if not _LOW_RATE <= rate <= _HIGH_RATE:
        yield _rate_advice(case)
    improving = case.history and case.history[-1] == min(case.history, key=lambda v: v.valid_loss)
    short = case.stopped in ("time", "epochs", "steps") and improving
    longer = (
        f"It was still learning when it stopped, after {count_of(len(case.losses), 'step')}. "
        f"Go on with --resume and a larger --{case.stopped}."
    )
    if short and len(case.losses) < _FEW_STEPS:
        yield longer
    if case.settings.task.condenses and not model.copying:
        yield "This network cannot copy, and so needs far more rows. Try the default preset."
    if len(case.rows.train) < _FEW_ROWS:
        rows = count_of(len(case.rows.train), "row")
        yield f"It had only {rows} to learn from. It usually takes a thousand or more."
    if short:
        yield longer


def _rate_advice(case: RunSummary) -> str:
    if (rate := case.settings.training.learning_rate) < _LOW_RATE:
        return f"The learning rate, {rate:g}, is very low. Try --set learning_rate=0.002."
    lower = min(rate / 4, 0.005)
    return f"The learning rate, {rate:g}, is probably too high. Try --set learning_rate={lower:g}."
