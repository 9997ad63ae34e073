"""Counts for each row, folded into scores. So intervals and tests work alike for every metric."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zhaiyao.results import Difference, Interval, Scores

Floats: TypeAlias = NDArray[np.float64]

_DRAWS = 1000
_FEWEST_ROWS = 10  # for an interval
_MOST_GROUPS = 20_000
_MOST_AT_ONCE = 2**21  # numbers in memory


class Counts(NamedTuple):
    """A metric's counts [rows, any], and how their sums over some rows become its score."""

    rows: Floats
    fold: Callable[[Floats], float]

    def folded(self, sums: Floats) -> Floats:
        return np.array(list(map(self.fold, sums)))


def mean_of(values: ArrayLike) -> Counts:
    """Return the counts of a metric that is the mean of a value for each row."""
    column = np.asarray(values, np.float64)
    return Counts(np.column_stack([column, np.ones_like(column)]), lambda s: float(s[0] / s[1]))


@dataclass(frozen=True)
class Tally:
    """The counts of one system's outputs, by the key of each score.

    If it has the number of `rows`, each line of its counts may be the sum over a group of them.
    """

    counts: dict[str, Counts]
    signature: str
    rows: int | None = None

    def __len__(self) -> int:
        return len(next(iter(self.counts.values())).rows)

    @property
    def values(self) -> dict[str, float]:
        return {key: each.fold(each.rows.sum(0)) for key, each in self.counts.items()}

    def scores(self, intervals: bool = False) -> Scores:
        """Return the scores, and if asked their 95% bootstrap intervals (Efron 1979).

        Too few rows get none: resampling them shows nothing of how other rows would differ.
        """
        drawn = self._resampled() if intervals and len(self) >= _FEWEST_ROWS else {}
        found = {key: _middle(values, len(self)) for key, values in drawn.items()} or None
        rows = self.rows or len(self)
        return Scores(rows, self.values, signature=self.signature, intervals=found)

    def against(self, other: "Tally") -> dict[str, Difference]:
        """Compare with another system on the same rows.

        The interval is the paired bootstrap's. p is from approximate randomization (Noreen 1989):
        how often swapping rows between the two gives as large a gap. For equal systems it is 1.
        """
        ours, theirs = self._resampled(), other._resampled()
        found = {}
        for key, a in self.counts.items():
            b, gap = other.counts[key], self.values[key] - other.values[key]
            swaps = _draws(len(self), lambda rng, shape: rng.integers(2, size=shape))
            moved = np.concatenate([swap @ (b.rows - a.rows) for swap in swaps])
            gaps = a.folded(a.rows.sum(0) + moved) - b.folded(b.rows.sum(0) - moved)
            p = (1 + np.sum(np.abs(gaps) >= abs(gap) - 1e-9)) / (1 + _DRAWS)
            enough = len(self) >= _FEWEST_ROWS
            interval = _middle(ours[key] - theirs[key], len(self)) if enough else None
            found[key] = Difference(gap, interval, float(p))
        return found

    def _resampled(self) -> dict[str, Floats]:
        """Score the same draws of the rows, with replacement, whatever the system."""
        size, sums = len(self), {key: list[Floats]() for key in self.counts}
        for picks in _draws(size, lambda rng, shape: rng.integers(size, size=shape)):
            times = np.stack([np.bincount(row, minlength=size) for row in picks]).astype(float)
            for key, each in self.counts.items():
                sums[key].append(times @ each.rows)
        return {key: each.folded(np.concatenate(sums[key])) for key, each in self.counts.items()}


class Totals:
    """The counts of any number of rows, in bounded memory: the rows are dealt into groups.

    Groups can be drawn and swapped just as rows can, so the intervals and tests still hold.
    """

    def __init__(self, rows: int) -> None:
        self._groups, self._added, self._sums = min(rows, _MOST_GROUPS), 0, dict[str, Floats]()

    def add(self, tally: Tally) -> None:
        groups = (self._added + np.arange(len(tally))) % self._groups
        for key, (rows, _) in tally.counts.items():
            sums = self._sums.setdefault(key, np.zeros((self._groups, rows.shape[1])))
            np.add.at(sums, groups, rows)
        self._added += len(tally)

    def tally(self, like: Tally) -> Tally:
        """Return the whole, folded and signed like the tally of some of its rows."""
        counts = {key: each._replace(rows=self._sums[key]) for key, each in like.counts.items()}
        return Tally(counts, like.signature, self._added)


def _draws(rows: int, draw: Callable[[np.random.Generator, tuple[int, int]], Any]) -> Iterator[Any]:
    rng, at_once = np.random.default_rng(0), max(_MOST_AT_ONCE // rows, 1)
    for start in range(0, _DRAWS, at_once):
        yield draw(rng, (min(at_once, _DRAWS - start), rows))


def _middle(values: Floats, rows: int) -> Interval:
    """Return the expanded percentile interval (Hesterberg 2015), which is wider for few rows."""
    z, freedom = NormalDist().inv_cdf(0.975), rows - 1
    # Student's t, by its Cornish-Fisher expansion.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    tail = NormalDist().cdf(-t * (rows / freedom) ** 0.5)
    return Interval(*np.quantile(values, [tail, 1 - tail]).tolist())
