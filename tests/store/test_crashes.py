"""Kills, full disks, and two runs at once."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao import InputError
from zhaiyao.store.files import read_verified

OFTEN = {"checkpoint_every": 1e-9}


@pytest.mark.slow
def test_a_kill_between_any_two_writes_leaves_a_model_and_a_run(pairs, tiny, monkeypatch):
    """A copy of the folder, taken before each change to it, is what a kill there would leave."""
    rows, copies = pairs[:20], []
    zhaiyao.train(rows, "m", steps=1, settings=tiny | {"decoder": 4})

    def copying(change):
        def changed(*arguments, **options):
            copies.append(shutil.copytree("m", f"copy{len(copies)}"))
            return change(*arguments, **options)

        return changed

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, copying(getattr(Path, name)))
        zhaiyao.train(rows, "m", steps=2, settings=tiny | OFTEN, overwrite=True)
    sizes = [zhaiyao.load(copy).settings.model.decoder for copy in copies]
    assert [size for size, _ in itertools.groupby(sizes)] == [4, 8]
    for copy in copies[1:]:
        zhaiyao.train(rows, copy, resume=True)
        for name in ("model.safetensors", "tokenizer.json"):
            assert Path(copy, name).read_bytes() == Path("m", name).read_bytes()
        assert not list(Path(copy).glob(".*"))


@pytest.mark.slow
def test_a_run_locks_its_folder_until_it_is_killed(pairs, save_csv):
    data = save_csv("a.csv", [("正文", "摘要"), *pairs[:40]])
    settings = ["--set", "checkpoint_every=0.01", "--set", "patience=0", "--time", "5m"]
    command = [sys.executable, "-m", "zhaiyao", "train", data, "--out", "m", *settings]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert any(b"validation loss" in line for line in process.stderr)
            with pytest.raises(InputError, match="Another run is writing"):
                zhaiyao.train(data, "m", overwrite=True)
            assert all(zhaiyao.load("m").predict(["怠速抖动"]))
        finally:
            process.kill()
    assert zhaiyao.train(data, "m", resume=True, steps=1).training.steps > 30


@pytest.mark.slow
def test_a_model_that_is_replaced_while_it_is_read_is_read_again(pairs, tiny, monkeypatch):
    zhaiyao.train(pairs[:20], "m", steps=1, settings=tiny)

    def overtaken(*arguments):
        monkeypatch.setattr("zhaiyao.store.model_folder.read_verified", read_verified)
        zhaiyao.train(pairs[:30], "m", steps=2, settings=tiny, overwrite=True)
        return read_verified(*arguments)

    monkeypatch.setattr("zhaiyao.store.model_folder.read_verified", overtaken)
    assert zhaiyao.load("m").settings.training.steps == 2


@pytest.mark.slow
def test_a_full_disk_harms_nothing_saved_and_the_run_can_be_finished(
    pairs, tiny, monkeypatch, caplog
):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    def saved_files():
        names = "config.json", "model.safetensors", "checkpoint.safetensors"
        return {name: Path("m", name).read_bytes() for name in names}

    def fill_disk(event):
        if event.step == 3:
            saved.update(saved_files())
            patch.setattr(os, "fsync", no_space)

    saved, events = {}, []
    options = {"steps": 6, "settings": tiny | OFTEN}
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*\n.*saved"):
        zhaiyao.train(pairs[:20], "m", **options, on_progress=fill_disk)
    assert "saved before is unharmed" in caplog.text
    assert saved_files() == saved
    zhaiyao.load("m")
    assert not list(Path("m").glob(".*"))
    whole = zhaiyao.train(pairs[:20], **options).training
    resumed = zhaiyao.train(pairs[:20], "m", resume=True, on_progress=events.append).training
    assert (events[0].step, resumed.losses) == (3, whole.losses)
