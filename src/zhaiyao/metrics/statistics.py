"""Sufficient statistics, and the confidence intervals and significance tests built on them.

As in sacreBLEU, a metric gives a few numbers for each row, and computes a score from their sums.
So the bootstrap, the paired bootstrap and approximate randomization work alike for every metric.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zhaiyao.results import Difference, Interval, Scores

Floats: TypeAlias = NDArray[np.float64]

_RESAMPLES = 1000
_MIN_INTERVAL_ROWS = 10  # resampling fewer shows nothing of how other rows would differ
_MAX_GROUPS = 20_000
_MAX_CHUNK_SIZE = 2**21  # random numbers in memory at once


class SufficientStatistics(NamedTuple):
    """What one score is computed from.

    Attributes:
        rows: [rows, N], the N statistics of each row, such as n-gram matches and lengths.
        score: the function from their sums [N], over any rows, to the score of those rows.
    """

    rows: Floats
    score: Callable[[Floats], float]

    def score_each(self, sums: Floats) -> Floats:
        """Return the scores [M] of many sums [M, N]."""
        return np.array(list(map(self.score, sums)))


def mean_of(values: ArrayLike) -> SufficientStatistics:
    """Return the statistics of a score that is the mean of `values` [rows]."""
    rows = np.column_stack([values, np.ones_like(values)]).astype(np.float64)
    return SufficientStatistics(rows, lambda sums: float(sums[0] / sums[1]))


@dataclass(frozen=True)
class CorpusStatistics:
    """The sufficient statistics of one system's outputs on a corpus.

    Attributes:
        by_key: the statistics of each score, by its key in `Scores.values`.
        signature: the options that the scores depend on, in sacreBLEU's style.
        num_rows: the size of the corpus, if a line of statistics may be the sum over a group of
            rows. `len` is always the number of lines.
    """

    by_key: dict[str, SufficientStatistics]
    signature: str
    num_rows: int | None = None

    def __len__(self) -> int:
        return len(next(iter(self.by_key.values())).rows)

    @property
    def values(self) -> dict[str, float]:
        """The scores of the whole corpus."""
        return {key: stats.score(stats.rows.sum(0)) for key, stats in self.by_key.items()}

    def scores(self, intervals: bool = False) -> Scores:
        """Return the scores, and if asked their 95% bootstrap intervals (Efron 1979).

        Fewer than ten rows get no intervals.
        """
        resampled = self._bootstrap() if intervals else {}
        return Scores(
            self.num_rows or len(self),
            self.values,
            signature=self.signature,
            intervals={key: _interval(resampled[key], len(self)) for key in resampled} or None,
        )

    def compare(self, other: Self) -> dict[str, Difference]:
        """Return how far each score is ahead of another system's on the same rows.

        The interval is from the paired bootstrap (Koehn 2004), and the p-value from approximate
        randomization.
        """
        a, b = self._bootstrap(), other._bootstrap()
        gaps = {key: value - other.values[key] for key, value in self.values.items()}
        return {
            key: Difference(
                gap,
                interval=_interval(a[key] - b[key], len(self)) if a else None,
                p=_p_value(self.by_key[key], other.by_key[key], gap),
            )
            for key, gap in gaps.items()
        }

    def _bootstrap(self) -> dict[str, Floats]:
        """Return each score on resamples of the rows [resamples], or nothing for too few rows.

        Every system gets the same resamples, which is what pairs the bootstrap.
        """
        size = len(self)
        if size < _MIN_INTERVAL_ROWS:
            return {}
        scores = {key: list[float]() for key in self.by_key}
        for indices in _random_integers(size, below=size):
            counts = np.stack([np.bincount(row, minlength=size) for row in indices]).astype(float)
            for key, stats in self.by_key.items():
                scores[key].extend(map(stats.score, counts @ stats.rows))
        return {key: np.array(values) for key, values in scores.items()}


class StatisticsAccumulator:
    """Collects the statistics of a corpus of `rows` rows, a chunk at a time, in bounded memory.

    Rows are summed into a fixed number of groups, round robin. Groups can be resampled and swapped
    just as rows can, so the intervals and tests remain valid.
    """

    def __init__(self, rows: int) -> None:
        self._num_groups = min(rows, _MAX_GROUPS)
        self._num_rows = 0
        self._sums: dict[str, Floats] = {}

    def add(self, chunk: CorpusStatistics) -> None:
        groups = (self._num_rows + np.arange(len(chunk))) % self._num_groups
        for key, stats in chunk.by_key.items():
            sums = self._sums.setdefault(key, np.zeros((self._num_groups, stats.rows.shape[1])))
            np.add.at(sums, groups, stats.rows)
        self._num_rows += len(chunk)

    def statistics(self, like: CorpusStatistics) -> CorpusStatistics:
        """Return the statistics of all rows, with the score functions and signature of `like`."""
        by_key = {key: stats._replace(rows=self._sums[key]) for key, stats in like.by_key.items()}
        return CorpusStatistics(by_key, like.signature, self._num_rows)


def _p_value(a: SufficientStatistics, b: SufficientStatistics, gap: float) -> float:
    """Test the `gap` between two systems' scores by approximate randomization (Noreen 1989).

    Return how often swapping random rows between them gives as large a gap: 1 for equal systems.
    """
    swaps = _random_integers(len(a.rows), below=2)
    moved = np.concatenate([swap @ (b.rows - a.rows) for swap in swaps])
    gaps = a.score_each(a.rows.sum(0) + moved) - b.score_each(b.rows.sum(0) - moved)
    return float((1 + np.sum(np.abs(gaps) >= abs(gap) - 1e-9)) / (1 + _RESAMPLES))


def _random_integers(rows: int, below: int) -> Iterator[NDArray[np.int64]]:
    """Yield an array [resamples, rows] in chunks along its first axis. The seed is fixed."""
    rng, chunk_size = np.random.default_rng(0), max(_MAX_CHUNK_SIZE // rows, 1)
    for start in range(0, _RESAMPLES, chunk_size):
        yield rng.integers(below, size=(min(chunk_size, _RESAMPLES - start), rows))


def _interval(resampled: Floats, rows: int) -> Interval:
    """Return the 95% expanded percentile interval (Hesterberg 2015): it is wider for few rows."""
    z, df = NormalDist().inv_cdf(0.975), rows - 1
    # Student's t with df degrees of freedom, by its Cornish-Fisher expansion.
    t = z + (z**3 + z) / (4 * df) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
    tail = NormalDist().cdf(-t * (rows / df) ** 0.5)
    return Interval(*np.quantile(resampled, [tail, 1 - tail]).tolist())
