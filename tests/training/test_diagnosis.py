"""Runs that are made to fail, and healthy ones."""

import json
import math
import random
from pathlib import Path

import pytest
import safetensors.torch

import zhaiyao
from zhaiyao import InputError
from zhaiyao.models.network import Seq2Seq
from zhaiyao.training.optimizer import Optimizer

SMALL = {"embedding": 24, "encoder": 12, "decoder": 24, "valid_rows": 30}


@pytest.fixture
def rows(pairs):
    return [(source[:24], target) for source, target in pairs[:300]]


def diagnosis(rows, **options):
    return {finding.kind: finding for finding in zhaiyao.train(rows, **options).training.diagnosis}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("alike", "随时联系"),
        ("empty", "无"),
        ("punctuation", "。。。"),
        ("loops", "好的好的好的好的"),
    ],
)
def test_outputs_that_a_stock_target_has_spoilt(rows, kind, target):
    spoilt = [(source, target if i % 5 else own) for i, (source, own) in enumerate(rows[30:])]
    finding = diagnosis(spoilt, valid=rows[:30], steps=40, settings=SMALL)[kind]
    assert len(finding.rows) > 25
    assert f'The target "{target}" appears in 216 rows' in finding.remedy


def test_a_model_that_ignores_its_source(rows):
    rng = random.Random(0)
    shuffled = [(source, rng.choice(rows)[0][:10]) for source, _ in rows]
    found = diagnosis(shuffled, steps=20, settings=SMALL)
    assert "sorted or shifted" in found["ignores source"].remedy


@pytest.mark.slow
def test_overfitting_is_reported_during_training_and_once(rows, caplog):
    settings = SMALL | {"keep": "last", "patience": 0, "dropout": 0, "token_dropout": 0}
    found = diagnosis(rows[:12], valid=rows[-30:], steps=200, settings=settings)
    assert "keep=best" in found["overfitting"].remedy
    assert caplog.text.count("overfitting") == 1


@pytest.mark.slow
def test_a_score_below_lead_from_too_short_a_run(run, rows, save_csv):
    path = save_csv("a.csv", [("正文", "摘要"), *((source, source[:12]) for source, _ in rows)])
    err = run("train", path, "--out", "m", "--steps", 2, "--set", "decoder=8").err
    assert err.count("no better than lead") == 1
    assert "--resume and a larger --steps" in err


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "advice"), [(1, "too high"), (1e-7, "very low")])
def test_a_learning_rate_that_is_far_off(rows, rate, advice):
    found = diagnosis(rows, steps=30, settings=SMALL | {"learning_rate": rate})
    assert advice in found["not learning"].remedy


def saved_weights_are_finite(folder):
    """Read the file itself, because `load` refuses such weights."""
    weights = safetensors.torch.load_file(Path(folder, "model.safetensors"))
    return all(weight.isfinite().all() for weight in weights.values())


@pytest.fixture
def poison(monkeypatch):
    """Make the loss NaN at some steps of training."""

    def poison(steps):
        loss, step = Seq2Seq.loss, iter(range(1, 999))

        def poisoned(network, *arguments):
            found = loss(network, *arguments)
            bad = network.training and next(step) in steps
            return found._replace(total=found.total * math.nan) if bad else found

        monkeypatch.setattr("zhaiyao.models.network.Seq2Seq.loss", poisoned)

    return poison


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "stopped"), [({3, 4}, "steps"), (range(41, 99), "not finite")])
def test_a_loss_that_is_not_finite_never_reaches_the_weights(rows, tiny, poison, steps, stopped):
    poison(steps)
    run = zhaiyao.train(rows, "m", steps=70, settings=tiny | {"checkpoint_every": 0.2}).training
    assert (run.stopped, run.diagnosis[0].kind) == (stopped, "not finite")
    assert saved_weights_are_finite("m")
    lines = Path("m/history.jsonl").read_text().splitlines()
    history = [json.loads(line, parse_constant=pytest.fail) for line in lines]  # JSON has no NaN
    assert history[-1]["step"] == run.steps  # the last weights could still be validated
    assert (history[-1]["train_loss"] is None) == (stopped == "not finite")


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 45])
def test_weights_that_are_not_finite_are_never_saved(rows, tiny, monkeypatch, step):
    update, steps, checks = Optimizer.step, iter(range(1, 999)), []

    def overflow(optimizer, *arguments):
        loss = update(optimizer, *arguments)
        if next(steps) == step:
            for weight in optimizer._weights[0], optimizer._ema_weights[0]:
                weight.data.fill_(math.inf)
        return loss

    def check_folder(event):
        """The last save would hide bad weights that an earlier one had written."""
        if Path("m/model.safetensors").exists():
            checks.append(saved_weights_are_finite("m"))

    monkeypatch.setattr("zhaiyao.training.optimizer.Optimizer.step", overflow)
    options = {"steps": 90, "settings": tiny | {"keep": "last", "checkpoint_every": 1e-9}}
    if step == 1:
        with pytest.raises(InputError, match="no usable weights"):
            zhaiyao.train(rows, "m", **options)
        assert not Path("m").exists()
    else:
        run = zhaiyao.train(rows, "m", **options, on_progress=check_folder).training
        assert (run.stopped, set(checks)) == ("not finite", {True})
        assert saved_weights_are_finite("m")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"steps": 200}, {"task": "lm", "steps": 90}], ids=str)
def test_a_healthy_run_is_quiet(pairs, caplog, options):
    data = [source for source, _ in pairs] if "task" in options else pairs
    assert diagnosis(data, **options).keys() <= {"still improving"}  # which is no fault
    assert not caplog.text
