import pytest

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.training.schedule import Schedule


def test_a_time_budget_includes_validation():
    now = 0.0
    schedule = Schedule(
        TrainingSettings(time="60s", warmup=5, decay=True), 1000, 30, clock=lambda: now
    )
    rates, validating = [], 0
    while True:
        rates.append(schedule.learning_rate)
        now += 0.1
        schedule.advance(32)
        spent = schedule.exhausted_budget()
        if spent or schedule.validation_due():
            now, validating = now + 2, validating + 2
            schedule.record_validation(score=now, loss=1, cost=2)
        if spent:
            break
    assert 58 < now <= 60
    assert 4 <= validating <= 6
    assert rates[0] < max(rates) / 5
    assert rates[-1] < max(rates) / 100


def test_a_slow_step_is_not_begun_too_late():
    now = 0.0
    schedule = Schedule(TrainingSettings(time="60s"), 1000, 30, clock=lambda: now)
    while not schedule.exhausted_budget():
        now += 7
        schedule.advance(32)
    assert now == 56


@pytest.mark.parametrize(("cost", "left"), [(1, 6.75), (2, 2.5)])
def test_time_is_kept_for_tuning_only_if_that_is_a_small_share(cost, left):
    now = 0
    schedule = Schedule(TrainingSettings(time="60s"), 1000, 30, 5.5, clock=lambda: now)
    schedule.record_validation(0, 0, cost)
    now = 60 - left - 0.01
    assert (schedule.has_time_for_tuning, schedule.exhausted_budget()) == (cost == 1, None)
    now += 0.02
    assert schedule.exhausted_budget() == "time"
