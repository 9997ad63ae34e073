"""Bootstrap confidence intervals and paired tests."""

import numpy as np
import pytest

from zhaiyao.config.tasks import Task
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.statistics import CorpusStatistics, StatisticsAccumulator, mean_of


def tally(values):
    return CorpusStatistics({"rougeL": mean_of(values)}, "")


def test_an_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(1).normal(50, 10, 400)
    low, high = tally(values).scores(intervals=True).intervals["rougeL"]
    assert (low, high) == pytest.approx(
        values.mean() + values.std() * np.array([-1, 1]) / 10.2, abs=0.15
    )


@pytest.mark.slow
def test_the_paired_test_finds_a_small_steady_gap_and_seldom_a_false_one():
    rng = np.random.default_rng(2)
    rows = rng.normal(50, 20, 60)
    found = tally(rows + rng.normal(1, 1, 60)).compare(tally(rows))["rougeL"]
    assert found.p < 0.01
    assert 0.5 < found.interval.low < found.gap < found.interval.high < 1.5
    chances = [
        tally(rows + rng.normal(0, 5, 60)).compare(tally(rows))["rougeL"].p for _ in range(60)
    ]
    assert np.mean(np.array(chances) < 0.05) < 0.12


@pytest.mark.parametrize("task", ["summarize", "translate"])
def test_identical_systems_give_p_of_1(task, pairs):
    same = Scorer.of(None, Task(task)).statistics(
        [s for s, _ in pairs[:20]], [[t] for _, t in pairs[:20]]
    )
    assert {(d.gap, d.interval, d.p) for d in same.compare(same).values()} == {(0, (0, 0), 1)}


def test_grouped_rows_give_the_same_score_and_a_like_interval(monkeypatch):
    monkeypatch.setattr("zhaiyao.metrics.statistics._MAX_GROUPS", 300)
    values, totals = np.random.default_rng(0).uniform(0, 100, 2000), StatisticsAccumulator(2000)
    for part in np.array_split(values, 7):
        last = tally(part)
        totals.add(last)
    grouped, plain = (
        t.scores(True)
        for t in (totals.statistics(last), CorpusStatistics({"rougeL": mean_of(values)}, ""))
    )
    assert (grouped.rows, grouped.rougeL) == (2000, pytest.approx(plain.rougeL))
    widths = [np.ptp(scores.intervals["rougeL"]) for scores in (grouped, plain)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


@pytest.mark.slow
def test_an_interval_from_ten_rows_holds_the_true_mean_nineteen_times_in_twenty():
    samples = np.random.default_rng(0).normal(40, 10, (300, 10))
    tallies = (CorpusStatistics({"rougeL": mean_of(rows)}, "") for rows in samples)
    intervals = [tally.scores(intervals=True).intervals["rougeL"] for tally in tallies]
    assert np.mean([low < 40 < high for low, high in intervals]) > 0.92  # 0.90 if not expanded
