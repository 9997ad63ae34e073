import json
import random
from collections import defaultdict
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from helpers import settings_of

import zhaiyao
from zhaiyao.config.derived import for_rows
from zhaiyao.config.settings import DecodingSettings, TrainingSettings
from zhaiyao.results import TrainingProgress
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule
from zhaiyao.training.tuning import tuned


def test_a_seed_repeats_a_run(pairs, tiny):
    def weights(out, seed):
        zhaiyao.train(pairs[:100], out, steps=8, seed=seed, settings=tiny, device="cpu")
        return Path(out, "model.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


def test_budgets_and_progress(pairs, tiny):
    events = []
    run = zhaiyao.train(pairs[:100], epochs=2, settings=tiny, on_progress=events.append).training
    assert (run.epochs, run.stopped) == (2, "epochs")
    steps = [event for event in events if isinstance(event, TrainingProgress)]
    assert [event.step for event in steps] == list(range(1, run.steps + 1))
    assert steps[-1].done == 1
    run = zhaiyao.train(pairs[:100], epochs=9, steps=4, settings=tiny).training
    assert (run.steps, run.stopped) == (4, "steps")
    assert zhaiyao.train(pairs, time=0.2, settings=tiny).training.stopped == "time"


def test_with_no_budget_it_stops_and_keeps_the_best_weights(tiny):
    rng = random.Random(0)
    noise = [["".join(rng.choices("甲乙丙丁戊己庚辛", k=n)) for n in (8, 4)] for _ in range(40)]
    settings = tiny | {"embedding": 24, "decoder": 24}
    run = zhaiyao.train(
        noise[:32], "model", valid=noise[32:], settings=settings | {"epochs": "unset"}
    ).training
    scores = [validation.score for validation in run.history]
    assert run.stopped == "no gain"
    assert (
        zhaiyao.evaluate("model", noise[32:]).rougeL == [v.score for v in run.history if v.best][-1]
    )
    assert not run.history[-1].best
    assert zhaiyao.load("model").predict([noise[32][0]]) == [run.validation.examples[0].prediction]
    lines = Path("model/history.jsonl").read_text().splitlines()
    assert [json.loads(line)["score"] for line in lines] == scores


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
        spent = schedule.spent()
        if spent or schedule.validation_due():
            now, validating = now + 2, validating + 2
            schedule.validated(score=now, loss=1, cost=2)
        if spent:
            break
    assert 58 < now <= 60
    assert 4 <= validating <= 6
    assert rates[0] < max(rates) / 5
    assert rates[-1] < max(rates) / 100


def test_a_slow_step_is_not_begun_too_late():
    now = 0.0
    schedule = Schedule(TrainingSettings(time="60s"), 1000, 30, clock=lambda: now)
    while not schedule.spent():
        now += 7
        schedule.advance(32)
    assert now == 56


def test_the_base_keeps_its_rate_and_its_last_weights(tiny, monkeypatch):
    schedule = Schedule(TrainingSettings(steps=2), 10, 1)
    schedule.advance(10)
    assert schedule.learning_rate == TrainingSettings().learning_rate
    rng = random.Random(0)
    noise = [["".join(rng.choices("甲乙丙丁戊己庚辛", k=n)) for n in (8, 4)] for _ in range(40)]
    settings = tiny | {"learning_rate": 0.05, "tokens": "characters"}
    validated = Schedule.validated  # only the first counts as the best
    monkeypatch.setattr(Schedule, "validated", lambda s, *a: validated(s, *a) and s.step <= 40)

    def kept(steps, **keep):
        options = {"preset": "context-gru", "task": "summarize", "settings": settings | keep}
        return zhaiyao.train(noise, steps=steps, **options).predict(["甲乙"])[0].confidence

    assert kept(80) != kept(80, keep="best") == kept(40)


def test_a_schedule_reaches_the_training(pairs, tiny):
    def losses(**settings):
        return zhaiyao.train(pairs[:40], steps=3, settings=tiny | settings).training.losses

    forced, scheduled = losses(), losses(forcing_schedule="linear")
    assert forced[0] == scheduled[0]
    assert forced[1] != scheduled[1]


@pytest.mark.parametrize("host", [["cpu"], []])
def test_a_gradient_that_is_not_finite_changes_nothing(monkeypatch, host):
    monkeypatch.setattr("zhaiyao.models.devices._HOST", host)
    network = torch.nn.Linear(2, 1)
    before, optimizer = network.weight.clone(), Optimizer(network, TrainingSettings())
    network.weight.grad = torch.full((1, 2), torch.nan)
    assert optimizer.update(torch.tensor(1.0), 0.1).isnan()
    assert network.weight.equal(before)
    network.weight.grad = torch.ones(1, 2)
    assert optimizer.update(torch.tensor(1.0), 0.1) == 1
    assert (optimizer.averaged.weight < before).all()


def test_english_is_learnt_in_subwords_from_a_sorted_file():
    rng = random.Random(0)
    parts, faults = "pump valve belt fan filter hose".split(), "leaks rattles sticks".split()
    rows = []
    for _ in range(500):
        part, other, fault = *rng.sample(parts, 2), rng.choice(faults)
        rows.append(
            (f"The {other} is fine, but the {part} {fault}.", f"Fix the {part}: it {fault}.")
        )
    model = zhaiyao.train(sorted(rows, key=lambda row: row[1]), "model", steps=120)
    assert model.settings.text.tokens == "subwords"
    note = "The fan is fine, but the hose leaks."
    assert zhaiyao.load("model").predict([note]) == ["Fix the hose: it leaks."]


def test_skipped_and_cut_rows_are_named_and_few_rows_are_not_trusted(pairs, tiny, caplog):
    rows = [*pairs[:2], ("", "空"), ("很长。" * 17_000, "长"), *pairs[2:30]]
    model = zhaiyao.train(rows, valid=pairs[:5], steps=2, settings=tiny)
    assert "empty source or target: row 3." in caplog.text
    assert "most telling 1024 tokens (setting max_source): row 4." in caplog.text
    cautions = " ".join(model.training.validation.cautions)
    assert "too few to trust" in cautions
    assert "5 of these 5 rows" in cautions


def test_a_model_that_loses_to_lead_says_so(pairs, tiny):
    rows = [(source, source[:12]) for source, _ in pairs[:60]]
    cautions = zhaiyao.train(rows, steps=1, settings=tiny).training.validation.cautions
    assert any("no better than lead" in caution for caution in cautions)


def test_blocking_spares_the_repeats_that_targets_have(tiny):
    def size(target):
        rows = [(f"第{i}条", target) for i in range(20)]
        return zhaiyao.train(rows, steps=1, settings=tiny).decoding.no_repeat_ngram

    assert (size("甲乙丙丁"), size("甲乙丙丁戊己庚和甲乙丙丁戊己庚")) == (6, 8)


def test_size_regularisation_and_epochs_fit_the_rows_and_the_budget():
    def fitted(rows, tokens, **given):
        changes = for_rows(rows, tokens, settings_of(overrides=given))
        settings = settings_of(overrides=given, derived=[changes])
        return settings.model.decoder, settings.model.dropout, settings.training.epochs

    assert fitted(5000, 10**6) == (128, 0.25, 14)
    assert fitted(5000, 10**6, time="20s") == (128, 0.1, 14)
    assert fitted(5000, 10**6, steps=100) == (128, 0.1, None)
    assert fitted(64, 10**4, dropout=0) == (128, 0, 200)
    assert fitted(20_000, 4 * 10**6, time="10m") == (256, 0.2, 14)
    assert fitted(20_000, 4 * 10**6, time="30s") == (128, 0.1, 14)


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        ((50.2, 49, 50), {}),
        ((51, 49, 52), {"consensus": 8}),
        ((60, 51, 49), {"length_penalty": 1.4}),
    ],
)
def test_decoding_changes_only_for_a_clear_gain_that_is_not_from_clipping(scores, chosen):
    plain, results = DecodingSettings(beam=4), iter([50, *scores])

    def judge(settings):
        score = next(results)
        style = Mock(length=5 if score == 60 else 10)
        return Mock(scores=Mock(values={"rougeL": score}, styles=defaultdict(lambda: style)))

    assert tuned(plain, judge)[0] == plain.changed(**chosen)


def test_the_tuned_decoding_is_saved_and_gives_the_score_that_is_shown(pairs, new_pairs):
    model = zhaiyao.train(pairs[:200], "m", valid=new_pairs[:60], steps=10)
    assert zhaiyao.load("m").decoding == model.decoding
    assert zhaiyao.evaluate("m", new_pairs[:60]).rougeL == model.training.validation.rougeL


@pytest.mark.parametrize(("cost", "left"), [(1, 6.75), (2, 2.5)])
def test_time_is_kept_for_tuning_only_if_that_is_a_small_share(cost, left):
    now = 0
    schedule = Schedule(TrainingSettings(time="60s"), 1000, 30, 5.5, clock=lambda: now)
    schedule.validated(0, 0, cost)
    now = 60 - left - 0.01
    assert (schedule.affordable, schedule.spent()) == (cost == 1, None)
    now += 0.02
    assert schedule.spent() == "time"
