import json
import random
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao.config.settings import TrainingSettings
from zhaiyao.results import TrainingProgress
from zhaiyao.training.schedule import Schedule


@pytest.mark.slow
def test_a_seed_repeats_a_run(pairs, tiny):
    def weights(out, seed):
        zhaiyao.train(pairs[:100], out, steps=8, seed=seed, settings=tiny, device="cpu")
        return Path(out, "model.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


@pytest.mark.slow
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


@pytest.mark.slow
def test_early_stopping_keeps_the_best_weights(tiny):
    rng = random.Random(0)
    noise = [["".join(rng.choices("甲乙丙丁戊己庚辛", k=n)) for n in (8, 4)] for _ in range(40)]
    settings = tiny | {"embedding": 24, "decoder": 24, "faithful": False}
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


@pytest.mark.slow
def test_the_defaults_keep_a_constant_learning_rate_and_the_last_weights(tiny, monkeypatch):
    schedule = Schedule(TrainingSettings(steps=2), 10, 1)
    schedule.advance(10)
    assert schedule.learning_rate == TrainingSettings().learning_rate
    rng = random.Random(0)
    noise = [["".join(rng.choices("甲乙丙丁戊己庚辛", k=n)) for n in (8, 4)] for _ in range(40)]
    settings = tiny | {"learning_rate": 0.05, "tokens": "characters"}
    validated = Schedule.record_validation  # only the first counts as the best
    monkeypatch.setattr(
        "zhaiyao.training.schedule.Schedule.record_validation",
        lambda s, *a: validated(s, *a) and s.step <= 40,
    )

    def kept(steps, **keep):
        options = {"preset": "context-gru", "task": "summarize", "settings": settings | keep}
        return zhaiyao.train(noise, steps=steps, **options).predict(["甲乙"])[0].confidence

    assert kept(80) != kept(80, keep="best") == kept(40)


@pytest.mark.slow
def test_scheduled_sampling_changes_the_losses(pairs, tiny):
    def losses(**settings):
        return zhaiyao.train(pairs[:40], steps=3, settings=tiny | settings).training.losses

    forced, scheduled = losses(), losses(forcing_schedule="linear")
    assert forced[0] == scheduled[0]
    assert forced[1] != scheduled[1]


@pytest.mark.slow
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


@pytest.mark.slow
def test_skipped_and_cut_rows_are_named_and_few_rows_are_not_trusted(pairs, tiny, caplog):
    rows = [*pairs[:2], ("", "空"), ("很长。" * 17_000, "长"), *pairs[2:30]]
    model = zhaiyao.train(rows, valid=pairs[:5], steps=2, settings=tiny)
    assert "empty source or target: row 3." in caplog.text
    assert "most relevant 1024 tokens (setting max_source): row 4." in caplog.text
    cautions = " ".join(model.training.validation.cautions)
    assert "too few to trust" in cautions
    assert "5 of these 5 rows" in cautions


def test_a_model_that_loses_to_lead_says_so(pairs, tiny):
    rows = [(source, source[:12]) for source, _ in pairs[:60]]
    cautions = zhaiyao.train(rows, steps=1, settings=tiny).training.validation.cautions
    assert any("no better than lead" in caution for caution in cautions)
