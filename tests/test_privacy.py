"""Private text stays private."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao.text.personal import anonymized

PHONE, ID = "13705550142", "11010119900307123X"
posix = pytest.mark.skipif(sys.platform == "win32", reason="files take their folder's permissions")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes():
    return {stat.S_IMODE(path.stat().st_mode) for path in Path().rglob("*") if path.is_file()}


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


@pytest.mark.parametrize("tokens", ["characters", "subwords", "jieba", "words"])
def test_a_model_folder_holds_no_row_and_nobodys_number(pairs, tiny, tokens):
    stock = f"请致电{PHONE}，或写信给lihua@example.org"
    rows = [
        (f"{source} 证件{ID}", stock if i % 2 else t) for i, (source, t) in enumerate(pairs[:40])
    ]
    model = zhaiyao.train(rows, "m", steps=2, settings=tiny | {"tokens": tokens})
    held = b"".join(path.read_bytes() for path in Path("m").iterdir()).decode(errors="ignore")
    assert [part for part in (PHONE[:7], ID[6:14], "lihua", stock[:5]) if part in held] == []
    page = Path("m/report.html").read_text("utf-8")
    assert ("<dl" in page, "m.examples.html" in page) == (False, True)
    assert "<dl" in model.training.examples.read_text("utf-8")


def test_a_file_of_the_users_is_not_replaced_by_the_examples(pairs, tiny, caplog):
    Path("m.examples.html").write_text("mine")
    assert zhaiyao.train(pairs[:20], "m", steps=1, settings=tiny).training.examples is None
    assert (Path("m.examples.html").read_text(), "is no report" in caplog.text) == ("mine", True)


def test_a_number_is_replaced_alike_in_its_row_and_otherwise_in_others():
    source, target = anonymized([f"电话{PHONE}，收费120元", f"回电{PHONE}"])
    assert (source[2:13], source[13:]) == (target[2:], "，收费120元")
    assert len({PHONE, target[2:], anonymized([f"回电{PHONE}"])[0][2:]}) == 3


def test_the_libraries_are_told_to_send_nothing_before_they_are_imported():
    script = """
import os, sys, zhaiyao
from zhaiyao.models.onnx.backend import OnnxBackend
from zhaiyao.text.tokenization.pretrained import transformers

class Watch:
    def find_spec(self, name, *_):
        switches = {"onnxruntime": "ORT_DISABLE_TELEMETRY",
                    "transformers": "DISABLE_SAFETENSORS_CONVERSION"}
        if name in switches:
            print(os.environ.get(switches[name]))
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Watch())
try:
    {"onnx": lambda: OnnxBackend(b"", b""), "hub": transformers}[sys.argv[1]]()
except zhaiyao.InputError:
    pass
"""
    clean = {key: value for key, value in os.environ.items() if "DISABLE" not in key}
    for which in "onnx", "hub":
        done = subprocess.run([sys.executable, "-c", script, which], env=clean, capture_output=True)
        assert done.stdout.split() == [b"1"], done.stderr
