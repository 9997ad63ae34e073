"""Interrupted runs."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import zhaiyao
from tests.helpers import SAVED_MODELS
from zhaiyao import InputError
from zhaiyao.data.training_rows import RowSelection
from zhaiyao.results import TrainingProgress
from zhaiyao.training.optimizer import Optimizer

SMALL = {"embedding": 8, "decoder": 8, "valid_rows": 8, "training.batch_size": 8}
RUNS = {
    "default": {"steps": 40, "settings": SMALL | {"encoder": 8}},
    "epochs": {"epochs": 5, "settings": SMALL | {"encoder": 8, "tokens": "subwords"}},
    "sampling": {
        "steps": 45,
        "settings": SMALL | {"encoder": 8, "forcing_schedule": "linear", "max_target": 6},
    },
    "vectors": {
        "steps": 45,
        "settings": SMALL | {"encoder": 8, "vectors": "word2vec", "freeze_vectors": True},
    },
    "lm": {"steps": 45, "task": "lm", "settings": SMALL | {"sampled_softmax": 20}},
    "transformer": {
        "steps": 45,
        "preset": "transformer",
        "settings": {"embedding": 8, "feedforward": 8, "valid_rows": 8, "training.batch_size": 8},
    },
}


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


@pytest.fixture
def stopped(rows, stop_at):
    """The folder of a 40-step run that was interrupted at step 17."""
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(rows, "m", **RUNS["default"], on_progress=stop_at(17))
    return Path("m")


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_resumed_run_equals_an_unbroken_one(rows, stop_at, name):
    whole = zhaiyao.train(rows, "whole", **RUNS[name], device="cpu").training
    saved = set()
    for step in (17, 33, 40):  # within the first epoch, later, and just before a validation
        options = RUNS[name] | {"resume": step > 17, "device": "cpu"}
        with pytest.raises(KeyboardInterrupt):
            zhaiyao.train(rows, "m", **options, on_progress=stop_at(step))
        zhaiyao.load("m")
        assert weights("m") not in saved
        saved.add(weights("m"))
    events = []
    resumed = zhaiyao.train(
        rows, "m", resume=True, device="cpu", on_progress=events.append
    ).training
    # A run that had started again from the first step would be equal too.
    steps = [event.step for event in events if isinstance(event, TrainingProgress)]
    assert steps == list(range(41, whole.steps + 1))
    assert weights("m") == weights("whole")
    assert (resumed.losses, resumed.stopped) == (whole.losses, whole.stopped)
    assert resumed.validation.values == whole.validation.values
    assert [check.score for check in resumed.history] == [check.score for check in whole.history]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_within_a_step_saves_and_prints_the_command(
    run, rows, save_csv, monkeypatch, number, status
):
    path = save_csv("我的 表.csv", [("正文", "摘要"), *rows])
    command = ["train", path, "--steps", 9, "--set", "decoder=8", "--device", "cpu", "--out"]
    update, calls = Optimizer.step, iter(range(99))

    def signalled(*arguments):
        if next(calls) == 4:
            signal.raise_signal(number)
        return update(*arguments)

    monkeypatch.setattr("zhaiyao.training.optimizer.Optimizer.step", signalled)
    outcome = run(*command, "m")
    name, *again = shlex.split(outcome.err.splitlines()[-1])
    assert (outcome.status, name, again[-1]) == (status, "zhaiyao", "--resume")
    assert "after step 5" in run(*again).err
    run(*command, "whole")
    assert weights("m") == weights("whole")


@pytest.mark.slow
def test_only_what_is_left_of_a_time_budget_is_used(rows, tiny, stop_at, monkeypatch):
    steps, stop = [], stop_at(30)
    # Each step takes a second, and nothing else takes any time.
    monkeypatch.setattr("zhaiyao.distributed.process_group.ProcessGroup.clock", steps.__len__)

    def sync_clock(event):
        if isinstance(event, TrainingProgress):
            steps.append(event)
        stop(event)

    settings = tiny | {"patience": 0}
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(rows, "m", time=50, settings=settings, on_progress=sync_clock)
    steps.extend([None] * 1000)  # the wait until it is resumed
    run = zhaiyao.train(rows, "m", resume=True, on_progress=sync_clock).training
    assert (run.stopped, run.steps, run.seconds) == ("time", 50, 50)


@pytest.mark.slow
def test_checkpoints_are_taken_by_the_clock(rows, tiny):
    def crash(event):
        assert Path("m/checkpoint.safetensors").exists() == (event.step > 1)
        if event.step == 5:
            raise MemoryError

    with pytest.raises(MemoryError, match="saved in m"):
        zhaiyao.train(rows, "m", settings=tiny | {"checkpoint_every": 1e-9}, on_progress=crash)
    events = []
    zhaiyao.train(rows, "m", resume=True, steps=6, on_progress=events.append)
    assert events[0].step == 5

    def check_nothing_saved(event):
        assert not Path("rare/checkpoint.safetensors").exists()

    rarely = tiny | {"checkpoint_every": 3600}
    zhaiyao.train(rows, "rare", steps=3, settings=rarely, on_progress=check_nothing_saved)


@pytest.mark.slow
def test_other_data_or_settings_are_refused_and_another_format_is_not(stopped, rows, save_csv):
    before = {file.name: file.read_bytes() for file in stopped.iterdir()}
    for data, options, message in [
        ([*rows[:-1], (rows[-1][0], "改了")], {}, "not the rows"),
        (rows[::-1], {}, "not the rows"),
        (rows, {"valid": rows[:8]}, "not the rows"),
        (rows, {"settings": {"dropout": 0.4}}, "has dropout=0.1, not 0.4"),
        (rows, {"seed": 1}, "has seed=42"),
    ]:
        with pytest.raises(InputError, match=message):
            zhaiyao.train(data, stopped, resume=True, **options)
    with pytest.raises(InputError, match=r"--overwrite.*--resume"):
        zhaiyao.train(rows, stopped)
    assert before == {file.name: file.read_bytes() for file in stopped.iterdir()}
    path = save_csv("a.csv", [("正文", "摘要"), *rows], "gb18030")
    assert zhaiyao.train(path, stopped, resume=True).training.steps == 40


@pytest.mark.slow
def test_a_finished_run_resumes_only_with_a_larger_budget(stopped, rows):
    zhaiyao.train(rows, stopped, resume=True)
    ended = weights(stopped)
    assert zhaiyao.train(rows, stopped, resume=True).training.steps == 40
    assert weights(stopped) == ended
    assert zhaiyao.train(rows, stopped, resume=True, steps=60).training.steps == 60
    assert len(list(stopped.glob("events.*"))) == 4


@pytest.mark.slow
def test_an_old_model_stays_until_the_run_that_overwrites_it_has_ended(folder, rows, stop_at):
    shutil.copytree(folder, "m")
    options = RUNS["default"] | {"overwrite": True}
    for step in (3, 6):
        with pytest.raises(KeyboardInterrupt):
            zhaiyao.train(rows, "m", **options, resume=step > 3, on_progress=stop_at(step))
        assert weights("m") == weights(folder)
    zhaiyao.train(rows, "m", resume=True)
    assert zhaiyao.load("m").settings.model.embedding == 8


def test_a_checkpoint_that_is_damaged_swapped_or_missing_is_named(stopped, rows, folder):
    path = stopped / "checkpoint.safetensors"
    data = path.read_bytes()
    middle = len(data) // 2
    for content, message in [
        (data[:middle], "is damaged"),
        (data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :], "is damaged"),
        ((folder / path.name).read_bytes(), "belongs to another model"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            zhaiyao.train(rows, stopped, resume=True)
    path.unlink()
    with pytest.raises(InputError, match="--start-from"):
        zhaiyao.train(rows, stopped, resume=True)
    with pytest.raises(InputError, match="no run to resume"):
        zhaiyao.train(rows, "typo", resume=True)


@pytest.mark.slow
def test_a_checkpoint_of_a_newer_format_is_refused(rows, stop_at, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("zhaiyao.store.migrations.FORMAT_VERSION", 99)
        zhaiyao.train(rows, "m", steps=1, settings=SMALL)
    with pytest.raises(InputError, match="needs a newer zhaiyao"):
        zhaiyao.train(rows, "m", resume=True)


def test_a_released_checkpoint_still_resumes():
    saved = shutil.copytree(SAVED_MODELS / "2-interrupted", Path("m"))
    events = []
    options = {"resume": True, "device": "cpu", "on_progress": events.append}
    run = zhaiyao.train(saved / "rows.csv", saved, **options).training
    assert events[0].step > 1
    unbroken = json.loads((saved / "unbroken_losses.json").read_text())
    assert run.losses == pytest.approx(unbroken, abs=0.01)


@pytest.mark.slow
def test_a_run_resumes_with_the_rows_of_the_version_that_began_it(pairs, tiny, monkeypatch):
    rows = [(f"<p>{source}</p>", target) for source, target in pairs[:300]]
    with monkeypatch.context() as older:
        older.setattr(
            "zhaiyao.workflows.training_job.RowSelection", lambda **_: RowSelection(False, False)
        )
        older.setattr("zhaiyao.data.rows.is_tidy", lambda _: True)
        zhaiyao.train(rows, "m", time=2, steps=1, settings=tiny | {"valid_rows": 99})
    for steps in 2, 3:
        run = zhaiyao.train(rows, "m", resume=True, time=99, steps=steps).training
        assert (run.steps, run.validation.rows) == (steps, 16)
