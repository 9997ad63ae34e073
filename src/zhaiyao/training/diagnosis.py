"""What went wrong in a run, its likely cause, and what to change."""

import math
from collections.abc import Iterator
from dataclasses import replace

from zhaiyao.config.settings import Settings
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.errors import count_of, log
from zhaiyao.results import Event, Finding, Validation, score_name
from zhaiyao.training.trainer import DIVERGED, Trainer

_PERSISTENT_VALIDATIONS = 3  # in a row must show a problem before it is reported during training
_FEW_ROWS = 500
_FEW_STEPS = 1000
_LOW_LR, _HIGH_LR = 1e-4, 0.03
# Overfitting: the ratio of the validation loss to its lowest, for the kept and the last weights.
_MAX_KEPT_LOSS_RATIO, _MAX_LAST_LOSS_RATIO = 1.2, 1.6
_MAX_LOSS_GAP = 1.0  # nats between the training and the validation loss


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
        return [*self._not_finite(), *findings, *self._overfitting()]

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
        skipped = sum(map(math.isnan, self._trainer.losses))
        if skipped or self._trainer.stopped == DIVERGED:
            steps = f"at {count_of(skipped, 'step')}, which changed nothing"
            yield Finding(
                "not finite",
                f"The loss or its gradient was not finite {steps if skipped else 'in validation'}.",
                self._lr_advice(),
            )

    def _below_baseline(self) -> Iterator[Finding]:
        scores = self._trainer.validation.scores if self._trainer.validation else None
        if scores and scores.beaten_by and not scores.too_few_rows:
            yield Finding(
                "below baseline",
                f"The model is no better than {scores.beaten_by}, which needs no training: "
                f"{score_name(scores.main)} {scores.values[scores.main]:.1f} against "
                f"{scores.baselines[scores.beaten_by].values[scores.main]:.1f}.",
                "Give it more rows. If the targets are just the start of each text, predict with "
                "lead.",
            )

    def _not_learning(self) -> Iterator[Finding]:
        """Look at the loss, as a model that copies can beat the baseline even untrained."""
        losses = self._trainer.losses
        lowest = min((validation.valid_loss for validation in self._trainer.history), default=0)
        if lowest > 0.9 * losses[0] and len(losses) > 20 and not _LOW_LR <= self._lr <= _HIGH_LR:
            yield Finding(
                "not learning",
                f"The model has barely learned: its loss went from {losses[0]:.2f} to "
                f"{lowest:.2f}.",
                self._lr_advice(),
            )

    def _overfitting(self) -> Iterator[Finding]:
        """Most runs end a little past their best. That matters if it is kept, or goes very far."""
        history = self._trainer.history
        if not history:
            return
        lowest = min(history, key=lambda validation: validation.valid_loss)
        if self._settings.training.keep == "last":
            kept, note = history[-1], "--set keep=best saves the weights that validated best."
        else:
            kept = [validation for validation in history if validation.best][-1]
            note = "The weights that validated best are kept."
        for later, max_ratio in (kept, _MAX_KEPT_LOSS_RATIO), (history[-1], _MAX_LAST_LOSS_RATIO):
            if (
                later.step > lowest.step
                and later.valid_loss > max_ratio * lowest.valid_loss
                and later.train_loss < min(lowest.train_loss, later.valid_loss - _MAX_LOSS_GAP)
            ):
                yield Finding(
                    "overfitting",
                    "The model is overfitting, or memorizing its rows: its loss on them fell to "
                    f"{later.train_loss:.2f}, while the validation loss rose from "
                    f"{lowest.valid_loss:.2f} at epoch {lowest.epoch:.0f} to "
                    f"{later.valid_loss:.2f}.",
                    f"Give it more rows, or raise the dropout (--set dropout=0.3). {note}",
                )
                return

    def _likely_causes(self) -> Iterator[str]:
        """Yield what could explain bad outputs, each with its remedy, the likeliest first."""
        for finding in self._rows.findings:
            if finding.serious and finding.kind in ("swapped", "unrelated", "stock target"):
                yield f"The likely cause is in the data. {finding}"
        if not _LOW_LR <= self._lr <= _HIGH_LR:
            yield self._lr_advice()
        history, steps = self._trainer.history, len(self._trainer.losses)
        improving = history and history[-1] == min(history, key=lambda v: v.valid_loss)
        undertrained = improving and self._trainer.stopped in ("time", "epochs", "steps")
        train_longer = (
            f"It was still learning when it stopped, after {count_of(steps, 'step')}. "
            f"Continue with --resume and a larger --{self._trainer.stopped}."
        )
        if undertrained and steps < _FEW_STEPS:
            yield train_longer
        if self._settings.task.condenses and not self._settings.model.copying:
            yield "This network cannot copy, and so needs far more rows. Try the default preset."
        if len(self._rows.train) < _FEW_ROWS:
            yield (
                f"It had only {count_of(len(self._rows.train), 'row')} to learn from. "
                "It usually takes a thousand or more."
            )
        if undertrained:
            yield train_longer

    def _lr_advice(self) -> str:
        if self._lr < _LOW_LR:
            return f"The learning rate, {self._lr:g}, is very low. Try --set learning_rate=0.002."
        return (
            f"The learning rate, {self._lr:g}, is probably too high. "
            f"Try --set learning_rate={min(self._lr / 4, 0.005):g}."
        )
