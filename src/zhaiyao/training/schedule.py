"""When to validate, how fast to learn, and when to stop."""

import math
import time
from collections.abc import Callable

from zhaiyao.config import TrainingSettings

_FEWEST_STEPS_BETWEEN, _MOST_STEPS_BETWEEN = 40, 2000
_VALIDATION_SHARE = 0.05  # of a time budget, besides the last validation
_SCORE_GAIN, _LOSS_GAIN = 0.1, 0.005  # anything less is no progress


class Schedule:
    """The state of a run against its budget.

    As the settings say, the rate warms up, falls in a line to zero at the end of the budget, and
    halves at each validation that shows no progress. The clock matters only to a run with a time
    budget, so any other run repeats exactly.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        tokens: int,
        batches: int,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.step = 0
        self._settings, self._tokens, self._tokens_done = settings, tokens, 0
        self._clock, self._began = clock, clock()
        self._interval = min(max(batches, _FEWEST_STEPS_BETWEEN), _MOST_STEPS_BETWEEN)
        self._validated_step, self._validated_at, self._validation_cost = 0, 0.0, 0.0
        self._busy_since, self._longest_step = 0.0, 0.0
        self._best_score, self._best_loss = -math.inf, math.inf
        self._stalls, self._slowdown = 0, 1.0

    @property
    def seconds(self) -> float:
        return self._clock() - self._began

    @property
    def epoch(self) -> float:
        return self._tokens_done / self._tokens

    @property
    def done(self) -> float | None:
        """The share of the budget that is used, or None if there is no budget."""
        return max((min(share, 1) for share in self._shares().values()), default=None)

    @property
    def seconds_left(self) -> float | None:
        done = self.done
        return self.seconds * (1 - done) / done + self._validation_cost if done else None

    @property
    def learning_rate(self) -> float:
        done = self.done or 0
        warmth = max((self.step + 1) / (self._settings.warmup + 1), done / 0.1)
        left = 1 - done * self._settings.decay
        return self._settings.learning_rate * min(warmth, 1) * left * self._slowdown

    def advance(self, tokens: int) -> None:
        """Count one step over some target tokens."""
        self.step += 1
        self._tokens_done += tokens
        self._longest_step = max(self._longest_step, self.seconds - self._busy_since)
        self._busy_since = self.seconds

    def spent(self) -> str | None:
        """Return which budget is used up, if one is."""
        return next((name for name, share in self._shares().items() if share >= 1), None)

    def stalled(self) -> bool:
        """Say whether more training has stopped helping."""
        return 0 < self._settings.patience <= self._stalls

    def validation_due(self) -> bool:
        """Once an epoch, but not so often that it eats into a time budget."""
        due = self.step - self._validated_step >= self._interval
        if not self._settings.time:
            return due
        used = self._shares()["time"]
        if not self._validated_step:
            return due or used > 0.4  # its cost has to be known before the end
        waited = self.seconds - self._validated_at
        return due and used < 0.8 and waited * _VALIDATION_SHARE >= self._validation_cost

    def validated(self, score: float, loss: float, cost: float) -> None:
        """Note a validation's results and the seconds that it took."""
        self._validated_step, self._validated_at = self.step, self.seconds
        self._validation_cost, self._busy_since = cost, self.seconds
        # The score of a few hundred rows is noisy, so a falling loss counts as progress too.
        if score > self._best_score + _SCORE_GAIN or loss < self._best_loss - _LOSS_GAIN:
            self._stalls = 0
        else:
            self._stalls += 1
            self._slowdown /= 2 if self._settings.patience else 1
        self._best_score, self._best_loss = max(score, self._best_score), min(loss, self._best_loss)

    def _shares(self) -> dict[str, float]:
        settings, shares = self._settings, {}
        if settings.steps:
            shares["steps"] = self.step / settings.steps
        if settings.epochs:
            shares["epochs"] = self.epoch / settings.epochs
        if settings.time:
            # Time is kept back for the last step, and the last validation with a margin.
            usable = settings.time - self._longest_step - 1.25 * self._validation_cost
            shares["time"] = self.seconds / usable if usable > 0 else 1
        return shares
