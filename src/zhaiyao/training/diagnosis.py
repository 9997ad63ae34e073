"""What went wrong in a run, its likely cause, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import replace

from zhaiyao.config.settings import Settings
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.errors import count_of, log
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.results import Event, Finding, Validation, score_name
from zhaiyao.results.labels import system_name
from zhaiyao.results.runs import final_loss
from zhaiyao.training.trainer import DIVERGED, Trainer

_PERSISTENT_VALIDATIONS = 3  # in a row must show a problem before it is reported during training
_FEW_ROWS = 500
_FEW_STEPS = 1000
_LOW_LR, _HIGH_LR = 1e-4, 0.03
# Overfitting: the ratio of the validation loss to its lowest, for the kept and the last weights.
_MAX_KEPT_LOSS_RATIO, _MAX_LAST_LOSS_RATIO = 1.2, 1.6
_MAX_LOSS_GAP = 1.0  # nats between the training and the validation loss
# Still improving: the share by which the validation loss fell in about the last third of the run.
_MIN_FALL, _MIN_FALL_WITH_GAP, _MIN_FALL_IN_NATS = 0.02, 0.06, 0.04
_UNDERFIT_GAP, _UNDERFIT_LOSS = 0.25, 0.5  # nats, for a run with only one validation
_LOSS_NOISE = 0.01
_BUDGETS = "time", "epochs", "steps"


class Diagnoser:
    """Examines a trainer's losses and validations, during training or after it."""

    def __init__(self, settings: Settings, rows: TrainingRows, trainer: Trainer) -> None:
        self._settings, self._rows, self._trainer = settings, rows, trainer
        self._lr = settings.training.learning_rate
        self._warned_kinds: set[str] = set()

    def diagnose(self) -> list[Finding]:
        """Return what is wrong with the run and its kept weights. A healthy run has nothing."""
        symptoms = self._trainer.validation.symptoms if self._trainer.validation else []
        findings = [*symptoms, *self._below_baseline(), *self._not_learning()]
        if cause := next(self._likely_causes(), None):
            quote = next(
                (f.quote for f in self._rows.findings if f.quote and f.quote in cause), None
            )
            findings = [replace(finding, remedy=cause, quote=quote) for finding in findings]
        return [*self._not_finite(), *findings, *self._overfitting(), *self._still_improving()]

    def warn_while_training(self, event: Event) -> None:
        """After a validation, warn once of each problem that persists while the loss is flat.

        Early on, even a healthy model generates nonsense.
        """
        if not isinstance(event, Validation) or self._trainer.stopped:
            return
        recent = self._trainer.history[-_PERSISTENT_VALIDATIONS:]
        if len(recent) < _PERSISTENT_VALIDATIONS or event.valid_loss < 0.98 * recent[0].valid_loss:
            return
        symptoms = set.intersection(*(set(validation.symptoms) for validation in recent))
        for finding in self.diagnose():
            if finding.kind in {"overfitting", "not learning", *symptoms} - self._warned_kinds:
                log.warning("%s", finding)
                self._warned_kinds.add(finding.kind)

    def _not_finite(self) -> Iterator[Finding]:
        if skipped := sum(map(math.isnan, self._trainer.losses)):
            message = _(
                "The loss or its gradient was not finite at {steps}, which changed nothing.",
                steps=count_of(skipped, "step"),
            )
            yield Finding("not finite", message, self._lr_advice())
        elif self._trainer.stopped == DIVERGED:
            message = _("The loss or its gradient was not finite in validation.")
            yield Finding("not finite", message, self._lr_advice())

    def _below_baseline(self) -> Iterator[Finding]:
        scores = self._trainer.validation.scores if self._trainer.validation else None
        if scores and scores.beaten_by and not scores.too_few_rows:
            yield Finding(
                "below baseline",
                _(
                    "The model is no better than {baseline}, which needs no training: {metric} "
                    "{score:.1f} against {other:.1f}.",
                    baseline=system_name(scores.beaten_by),
                    metric=score_name(scores.main),
                    score=scores.values[scores.main],
                    other=scores.baselines[scores.beaten_by].values[scores.main],
                ),
                join_sentences(
                    _("Give it more rows."),
                    advice(_("If the targets are just the start of each text, predict with lead.")),
                ),
            )

    def _not_learning(self) -> Iterator[Finding]:
        """Look at the loss, as a model that copies can beat the baseline even untrained."""
        losses = self._trainer.losses
        lowest = min((validation.valid_loss for validation in self._trainer.history), default=0)
        if lowest > 0.9 * losses[0] and len(losses) > 20 and not _LOW_LR <= self._lr <= _HIGH_LR:
            yield Finding(
                "not learning",
                _(
                    "The model has barely learned: its loss went from {first:.2f} to {lowest:.2f}.",
                    first=losses[0],
                    lowest=lowest,
                ),
                self._lr_advice(),
            )

    def _still_improving(self) -> Iterator[Finding]:
        """The budget ended while the validation loss fell, or before the training rows were fit."""
        history, stopped = self._trainer.history, self._trainer.stopped
        if stopped not in _BUDGETS or not history:
            return
        last = history[-1]
        if last.valid_loss > min(v.valid_loss for v in history) + _LOSS_NOISE:
            return
        gap = last.valid_loss - final_loss(self._trainer.losses)
        if earlier := [v for v in history if v.step <= 2 / 3 * last.step]:
            fall = earlier[-1].valid_loss - last.valid_loss
            # A decaying learning rate always ends with a small fall, even past the best epoch.
            share = _MIN_FALL if gap < _MAX_LOSS_GAP / 2 else _MIN_FALL_WITH_GAP
            is_improving = fall > max(share * last.valid_loss, _MIN_FALL_IN_NATS)
        else:
            is_improving = gap < _UNDERFIT_GAP and last.valid_loss > _UNDERFIT_LOSS
        if is_improving:
            steps = count_of(last.step, "step")
            message = _("It was still learning when it stopped, after {steps}.", steps=steps)
            yield Finding("still improving", message, self._resume_advice(), serious=False)

    def _overfitting(self) -> Iterator[Finding]:
        """Most runs end a little past their best. That matters if it is kept, or goes very far."""
        history = self._trainer.history
        if not history:
            return
        lowest = min(history, key=lambda validation: validation.valid_loss)
        if self._settings.training.keep == "last":
            kept = history[-1]
            note = advice(_("--set keep=best saves the weights that validated best."))
        else:
            kept = [validation for validation in history if validation.best][-1]
            note = _("The weights that validated best are kept.")
        for later, max_ratio in (kept, _MAX_KEPT_LOSS_RATIO), (history[-1], _MAX_LAST_LOSS_RATIO):
            if (
                later.step > lowest.step
                and later.valid_loss > max_ratio * lowest.valid_loss
                and later.train_loss < min(lowest.train_loss, later.valid_loss - _MAX_LOSS_GAP)
            ):
                message = _(
                    "The model is overfitting, or memorizing its rows: its loss on them fell to "
                    "{train:.2f}, while the validation loss rose from {lowest:.2f} at epoch "
                    "{epoch:.0f} to {later:.2f}.",
                    train=later.train_loss,
                    lowest=lowest.valid_loss,
                    epoch=lowest.epoch,
                    later=later.valid_loss,
                )
                remedy = advice(
                    _("Give it more rows, or raise the dropout (--set dropout=0.3)."),
                    on_page=_("Give it more rows."),
                )
                yield Finding("overfitting", message, join_sentences(remedy, note))
                return

    def _likely_causes(self) -> Iterator[str]:
        """Yield what could explain bad outputs, each with its remedy, the likeliest first."""
        for finding in self._rows.findings:
            if finding.serious and finding.kind in ("swapped", "unrelated", "stock target"):
                yield join_sentences(_("The likely cause is in the data."), str(finding))
        if not _LOW_LR <= self._lr <= _HIGH_LR:
            yield self._lr_advice()
        train_longer = list(map(str, self._still_improving()))
        if len(self._trainer.losses) < _FEW_STEPS:
            yield from train_longer
        if self._settings.task.condenses and not self._settings.model.copying:
            yield _("This network cannot copy, and so needs far more rows. Try the default preset.")
        if len(self._rows.train) < _FEW_ROWS:
            yield _(
                "It had only {rows} to learn from. It usually takes a thousand or more.",
                rows=count_of(len(self._rows.train), "row"),
            )
        yield from train_longer

    def _resume_advice(self) -> str:
        flag = f"--{self._trainer.stopped}"
        return advice(_("Continue with --resume and a larger {flag}.", flag=flag))

    def _lr_advice(self) -> str:
        if self._lr < _LOW_LR:
            cause, better = _("The learning rate, {rate:g}, is very low.", rate=self._lr), 0.002
        else:
            cause = _("The learning rate, {rate:g}, is probably too high.", rate=self._lr)
            better = min(self._lr / 4, 0.005)
        return join_sentences(cause, advice(_("Try --set learning_rate={rate:g}.", rate=better)))
