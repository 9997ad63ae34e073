"""An output is as private as its input."""

import os
import stat
import sys
from pathlib import Path

import pytest

import zhaiyao

posix = pytest.mark.skipif(sys.platform == "win32", reason="files take their folder's permissions")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes():
    return {stat.S_IMODE(path.stat().st_mode) for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_every_output_is_as_private_as_its_input(save_csv, pairs, tiny, mode):
    save_csv("a.csv", [("正文", "摘要"), *pairs[:30], (pairs[31][0], "")]).chmod(mode)
    zhaiyao.fill("a.csv", "b.xlsx", steps=1, settings=tiny)
    zhaiyao.predict("lead", "a.csv", "c.txt")
    zhaiyao.evaluate("lead", "a.csv", report="d.html")
    zhaiyao.split("a.csv", "parts")
    zhaiyao.train(pairs[:30], "further", steps=1, start_from="b.model")
    assert modes() == {mode}


@posix
def test_a_partial_file_is_as_private_as_the_file_that_it_will_replace(model, new_pairs):
    def interrupt(event):
        raise KeyboardInterrupt

    Path("a.csv").touch(0o600)
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.predict(model, new_pairs, "a.csv", overwrite=True, on_progress=interrupt)
    assert (len(list(Path().glob("*.partial"))), modes()) == (1, {0o600})


@posix
def test_the_temporary_file_of_a_private_output_is_private(new_pairs, save_csv):
    Path("b.csv").touch(0o600)
    modes = []

    def look(found):
        modes.extend(temporary.stat().st_mode & 0o77 for temporary in Path().glob(".*.new"))

    path = save_csv("a.csv", [("正文", "摘要"), *new_pairs])
    zhaiyao.predict("lead", path, "b.csv", overwrite=True, on_rows=look)
    assert modes == [0]
