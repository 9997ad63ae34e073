"""What changes over a run: the learning rate, teacher forcing, and when to validate and stop."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from zhaiyao.config.settings import TrainingSettings

_MIN_VALIDATION_INTERVAL, _MAX_VALIDATION_INTERVAL = 40, 2000  # steps
_MAX_VALIDATION_SHARE = 0.05  # of a time budget, besides the last validation
_MAX_TUNING_SHARE = 0.15  # of a time budget
_MIN_SCORE_GAIN, _MIN_LOSS_GAIN = 0.1, 0.005  # anything less is no improvement

# Scheduled sampling. Each curve maps a run's progress to a factor that ends within 0.01 of zero.
_FORCING_CURVES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1,
    "linear": lambda progress: 1 - progress,
    "exponential": lambda progress: math.pow(0.01, progress),
    "inverse_sigmoid": lambda progress: 1 / (1 + math.exp(10 * (progress - 0.5))),
}


@dataclass
class _ValidationState:
    """What the schedule remembers of past validations. The fields are keys in a checkpoint."""

    step: int = 0  # of the last validation
    at: float = 0.0  # seconds into the run when it ended
    cost: float = 0.0  # seconds that it took
    best_score: float = -math.inf
    best_loss: float = math.inf
    kept_score: float = -math.inf  # of the last validation that counted as the best
    stalls: int = 0  # validations in a row without improvement, for early stopping
    slowdown: float = 1.0  # a factor on the learning rate


class Schedule:
    """A run's progress against its budget of steps, epochs or time, and all that follows from it.

    The clock affects training only under a time budget, so any other run repeats exactly.

    Args:
        tokens_per_epoch: the number of target tokens in the training set.
        tuning_cost: how many validations it takes to tune the decoding after training. Their time
            is set aside from a time budget, if that is `has_time_for_tuning`.
        folds: if the run is scored by cross-validation, their number. That is done once, at the
            end, and each fold gets as much of a time budget as the run itself.

    Attributes:
        step: the number of steps so far.
        tokens: the number of target tokens so far.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        tokens_per_epoch: int,
        steps_per_epoch: int,
        tuning_cost: float = 0,
        clock: Callable[[], float] = time.perf_counter,
        folds: int = 0,
    ) -> None:
        self.step = self.tokens = 0
        self._settings, self._tokens_per_epoch = settings, tokens_per_epoch
        self._clock, self._start_time = clock, clock()
        self._validation_interval = min(
            max(steps_per_epoch, _MIN_VALIDATION_INTERVAL), _MAX_VALIDATION_INTERVAL
        )
        self._validation = _ValidationState()
        self._tuning_cost, self._folds = tuning_cost, folds
        self._step_started_at = self._longest_step = self._saved_at = 0.0  # seconds

    @property
    def seconds(self) -> float:
        return self._clock() - self._start_time

    @property
    def epoch(self) -> float:
        return self.tokens / self._tokens_per_epoch

    @property
    def progress(self) -> float | None:
        """The fraction of the budget that is used, or None if there is no budget."""
        return max((min(used, 1) for used in self._budgets_used().values()), default=None)

    @property
    def seconds_left(self) -> float | None:
        done = self.progress
        return self.seconds * (1 - done) / done + self._reserved_seconds if done else None

    @property
    def learning_rate(self) -> float:
        """The rate for the next step. Each of its three factors depends on a setting.

        It warms up over `warmup` steps, or the first tenth of the budget if that is shorter. With
        `decay` it falls linearly to zero. With `patience` it halves at each plateau.
        """
        progress = self.progress or 0
        warmup = min(max((self.step + 1) / (self._settings.warmup + 1), progress / 0.1), 1)
        decay = 1 - progress if self._settings.decay else 1
        return self._settings.learning_rate * warmup * decay * self._validation.slowdown

    @property
    def teacher_forcing(self) -> float:
        """The probability of teacher forcing: that the decoder is fed the reference token.

        Lowering it over the run is scheduled sampling (Bengio et al. 2015).
        """
        initial, final = self._settings.teacher_forcing, self._settings.final_forcing
        decayed = 1 - _FORCING_CURVES[self._settings.forcing_schedule](self.progress or 0)
        return initial - decayed * (initial - final)

    @property
    def steps_since_validation(self) -> int:
        """The number of steps since the last validation."""
        return self.step - self._validation.step

    @property
    def has_time_for_tuning(self) -> bool:
        """Whether tuning the decoding would leave most of a time budget to training."""
        budget = self._settings.time or math.inf
        return self._tuning_cost * self._validation.cost <= _MAX_TUNING_SHARE * budget

    @property
    def _reserved_seconds(self) -> float:
        """The time to set aside for the last validation, with a margin, and for any tuning."""
        return (
            1.25 + (self._tuning_cost if self.has_time_for_tuning else 0)
        ) * self._validation.cost

    def start(self) -> None:
        """Start the clock: at zero, or where a resumed run had left it."""
        self._start_time = self._clock() - self._step_started_at

    def advance(self, tokens: int) -> None:
        """Count one step, which trained on this many target tokens."""
        self.step += 1
        self.tokens += tokens
        self._longest_step = max(self._longest_step, self.seconds - self._step_started_at)
        self._step_started_at = self.seconds

    def exhausted_budget(self) -> str | None:
        """Return the budget that is used up ("steps", "epochs" or "time"), or None."""
        return next((name for name, used in self._budgets_used().items() if used >= 1), None)

    def early_stop(self) -> str | None:
        """Apply early stopping: return "no gain" after `patience` validations without one."""
        return "no gain" if 0 < self._settings.patience <= self._validation.stalls else None

    def checkpoint_due(self) -> bool:
        """Return whether it is time to save. If so, the interval starts again."""
        if self.seconds - self._saved_at < self._settings.checkpoint_every:
            return False
        self._saved_at = self.seconds
        return True

    def validation_due(self) -> bool:
        """Return whether to validate: once an epoch, unless that would eat into a time budget."""
        if self._folds:
            return False
        due = self.steps_since_validation >= self._validation_interval
        if not (self._settings.time and self.steps_since_validation):
            return due
        used = self._budgets_used()["time"]
        if not self._validation.step:
            return due or used > 0.4  # the cost of a validation must be known before the end
        elapsed = self.seconds - self._validation.at
        return due and used < 0.8 and elapsed * _MAX_VALIDATION_SHARE >= self._validation.cost

    def record_validation(self, score: float, loss: float, cost: float) -> bool:
        """Record a validation that took `cost` seconds. Return whether it counts as the best."""
        state = self._validation
        state.step, state.cost = self.step, cost
        state.at = self._step_started_at = self.seconds
        # The score of a few hundred rows is noisy, so a falling loss counts as improvement too.
        if score > state.best_score + _MIN_SCORE_GAIN or loss < state.best_loss - _MIN_LOSS_GAIN:
            state.stalls = 0
        else:
            state.stalls += 1
            state.slowdown /= 2 if self._settings.patience else 1
        is_best = score > state.kept_score or loss < state.best_loss
        if is_best:
            state.kept_score = score
        state.best_score, state.best_loss = max(score, state.best_score), min(loss, state.best_loss)
        return is_best

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "tokens": self.tokens,
            "seconds": self.seconds,
            "validated": asdict(self._validation),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from a saved state. The time since it was saved does not count."""
        self.step, self.tokens = state["step"], state["tokens"]
        self._validation = _ValidationState(**state["validated"])
        self._step_started_at = self._saved_at = state["seconds"]
        self.start()

    def _budgets_used(self) -> dict[str, float]:
        """Return the fraction used of each budget that is set."""
        used = {}
        if self._settings.steps:
            used["steps"] = self.step / self._settings.steps
        if self._settings.epochs:
            used["epochs"] = self.epoch / self._settings.epochs
        if self._settings.time:
            usable = self._settings.time - self._longest_step - self._reserved_seconds
            used["time"] = (1 + self._folds) * self.seconds / usable if usable > 0 else 1
        return used
