"""The share of a round's suggestions that a person accepts unchanged."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A share, or the difference of two, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of_share(cls, count: int, total: int) -> Self:
        """Return `count / total` with its Wilson score interval."""
        centre = (count + _Z**2 / 2) / (total + _Z**2)
        half = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
        return cls(count / total, max(centre - half, 0), min(centre + half, 1))

    def minus(self, other: Self) -> Self:
        """Return the difference of two independent shares, with Newcombe's score interval."""
        difference = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return type(self)(difference, difference - below, difference + above)
