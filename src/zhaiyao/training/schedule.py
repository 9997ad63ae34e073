"""When to validate and to save, how fast to learn, and when to stop."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from zhaiyao.config.settings import TrainingSettings

_FEWEST_STEPS_BETWEEN, _MOST_STEPS_BETWEEN = 40, 2000
_VALIDATION_SHARE = 0.05  # of a time budget, besides the last validation
_AFTERWARDS_SHARE = 0.15
_SCORE_GAIN, _LOSS_GAIN = 0.1, 0.005  # anything less is no progress


@dataclass
class _Validated:
    """What the validations so far have left."""

    step: int = 0
    at: float = 0.0
    cost: float = 0.0
    best_score: float = -math.inf
    best_loss: float = math.inf
    kept_score: float = -math.inf
    stalls: int = 0
    slowdown: float = 1.0


class Schedule:
    """The state of a run against its budget.

    As the settings say, the rate warms up, falls in a line to zero at the end of the budget, and
    halves at each validation that shows no progress. The clock matters only to a run with a time
    budget, so any other run repeats exactly. Of such a budget, the time of `afterwards` more
    validations is left over, if that is `affordable`.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        tokens: int,
        batches: int,
        afterwards: float = 0,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.step = self.tokens = 0
        self._settings, self._epoch_tokens = settings, tokens
        self._clock, self._began = clock, clock()
        self._interval = min(max(batches, _FEWEST_STEPS_BETWEEN), _MOST_STEPS_BETWEEN)
        self._last, self._afterwards = _Validated(), afterwards
        self._busy_since = self._longest_step = self._saved_at = 0.0

    @property
    def seconds(self) -> float:
        return self._clock() - self._began

    @property
    def epoch(self) -> float:
        return self.tokens / self._epoch_tokens

    @property
    def done(self) -> float | None:
        """The share of the budget that is used, or None if there is no budget."""
        return max((min(share, 1) for share in self._shares().values()), default=None)

    @property
    def seconds_left(self) -> float | None:
        done = self.done
        return self.seconds * (1 - done) / done + self._reserve * self._last.cost if done else None

    @property
    def learning_rate(self) -> float:
        done = self.done or 0
        warmth = max((self.step + 1) / (self._settings.warmup + 1), done / 0.1)
        left = 1 - done * self._settings.decay
        return self._settings.learning_rate * min(warmth, 1) * left * self._last.slowdown

    @property
    def unvalidated(self) -> int:
        """The steps since the last validation."""
        return self.step - self._last.step

    @property
    def affordable(self) -> bool:
        """Whether the validations afterwards would leave most of a time budget to training."""
        budget = self._settings.time or math.inf
        return self._afterwards * self._last.cost <= _AFTERWARDS_SHARE * budget

    @property
    def _reserve(self) -> float:
        """The validations to keep time for: the last one with a margin, and any afterwards."""
        return 1.25 + self._afterwards * self.affordable

    def start(self) -> None:
        """Start the clock, from where a restored run had it."""
        self._began = self._clock() - self._busy_since

    def advance(self, tokens: int) -> None:
        """Count one step over some target tokens."""
        self.step += 1
        self.tokens += tokens
        self._longest_step = max(self._longest_step, self.seconds - self._busy_since)
        self._busy_since = self.seconds

    def spent(self) -> str | None:
        """Return which budget is used up, if one is."""
        return next((name for name, share in self._shares().items() if share >= 1), None)

    def stalled(self) -> str | None:
        """Return "no gain" if more training has stopped helping."""
        return "no gain" if 0 < self._settings.patience <= self._last.stalls else None

    def checkpoint_due(self) -> bool:
        """Say whether it is time to save. If so, the wait for the next time begins."""
        if due := self.seconds - self._saved_at >= self._settings.checkpoint_every:
            self._saved_at = self.seconds
        return due

    def validation_due(self) -> bool:
        """Once an epoch, but not so often that it eats into a time budget."""
        due = self.unvalidated >= self._interval
        if not (self._settings.time and self.unvalidated):
            return due
        used = self._shares()["time"]
        if not self._last.step:
            return due or used > 0.4  # its cost has to be known before the end
        waited = self.seconds - self._last.at
        return due and used < 0.8 and waited * _VALIDATION_SHARE >= self._last.cost

    def validated(self, score: float, loss: float, cost: float) -> bool:
        """Note a validation's results and the seconds that it took. Say whether to keep it."""
        last = self._last
        last.step, last.at, last.cost = self.step, self.seconds, cost
        self._busy_since = self.seconds
        # The score of a few hundred rows is noisy, so a falling loss counts as progress too.
        if score > last.best_score + _SCORE_GAIN or loss < last.best_loss - _LOSS_GAIN:
            last.stalls = 0
        else:
            last.stalls += 1
            last.slowdown /= 2 if self._settings.patience else 1
        if best := score > last.kept_score or loss < last.best_loss:
            last.kept_score = score
        last.best_score, last.best_loss = max(score, last.best_score), min(loss, last.best_loss)
        return best

    def state(self) -> dict[str, Any]:
        counts = {"step": self.step, "tokens": self.tokens, "seconds": self.seconds}
        return counts | {"validated": asdict(self._last)}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved state. The time between does not count."""
        self.step, self.tokens = state["step"], state["tokens"]
        self._last = _Validated(**state["validated"])
        self._busy_since = self._saved_at = state["seconds"]
        self.start()

    def _shares(self) -> dict[str, float]:
        settings, shares = self._settings, {}
        if settings.steps:
            shares["steps"] = self.step / settings.steps
        if settings.epochs:
            shares["epochs"] = self.epoch / settings.epochs
        if settings.time:
            usable = settings.time - self._longest_step - self._reserve * self._last.cost
            shares["time"] = self.seconds / usable if usable > 0 else 1
        return shares
