import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import zhaiyao
from zhaiyao import InputError
from zhaiyao.inference.alignment import align

pytestmark = pytest.mark.slow

_KINDS = {
    "fed-additive-gru": {"preset": "additive-gru", "settings": {"vectors": "unset"}},
    "transformer-copying": {"preset": "transformer", "settings": {"copying": True}},
    "coverage": {"settings": {"feed": "concat", "coverage": True, "attention": "additive"}},
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory, folder):
    path = tmp_path_factory.mktemp("exported") / "model"
    zhaiyao.export(folder, path)
    return path


@pytest.fixture(scope="module")
def texts(new_pairs):
    return [*(source for source, _ in new_pairs[:70]), "", "好", "帕萨特EA888抖动 𠮷"]


@pytest.mark.parametrize(
    "options",
    [
        {"beam": 1},
        {"beam": 4, "batch_size": 7},
        {"temperature": 0.8},
        {"consensus": 4},
        {"keep": ["刹车片"], "max_length": 12},
    ],
)
def test_the_text_is_the_torch_models(model, exported, texts, options):
    ours, theirs = (m.predict(texts, **options) for m in (zhaiyao.load(exported), model))
    assert ours == theirs
    assert ours[0].confidence == pytest.approx(theirs[0].confidence, rel=1e-3)


@pytest.mark.parametrize("kind", _KINDS)
def test_other_networks_export_too(kind, pairs, texts):
    options = _KINDS[kind]
    small = {"embedding": 16, "valid_rows": 8, "decoder_layers": 1, "encoder_layers": 2}
    options = options | {"settings": options["settings"] | small}
    model = zhaiyao.train(pairs[:200], steps=12, device="cpu", **options)
    exported = zhaiyao.export(model, "out")
    for some in texts[-12:], texts[:1]:
        assert exported.predict(some, beam=3) == model.predict(some, beam=3)


def test_a_language_model_keeps_its_text_and_its_perplexity(pairs):
    lines, small = [source for source, _ in pairs], {"embedding": 8, "decoder": 8, "valid_rows": 8}
    model = zhaiyao.train(lines[:100], task="lm", steps=5, settings=small, device="cpu")
    exported = zhaiyao.export(model, "out")
    assert exported.generate("患者", max_length=9) == model.generate("患者", max_length=9)
    ours, theirs = (zhaiyao.evaluate(each, lines[200:215]).values for each in (exported, model))
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_int8_is_smaller_as_good_and_alike_in_any_batch(run, folder, exported, new_pairs, texts):
    assert run("export", folder, "--out", "small", "--int8").status == 0
    small, whole = zhaiyao.load("small"), zhaiyao.load(exported)
    assert small.predict(texts[::-1], batch_size=1) == small.predict(texts)[::-1]
    assert zhaiyao.evaluate(small, new_pairs).rougeL > zhaiyao.evaluate(whole, new_pairs).rougeL - 1
    sizes = [(path / "step.onnx").stat().st_size for path in (type(folder)("small"), exported)]
    assert sizes[0] < 0.6 * sizes[1]


def test_an_exported_model_runs_without_torch(model, exported, folder, new_pairs, save_csv):
    def command(*words):
        code = "import sys; sys.modules['torch'] = None; import runpy; runpy.run_module"
        code += "('zhaiyao', run_name='__main__')"
        return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)

    text, table = new_pairs[0][0], save_csv("test.csv", [("记录", "结论"), *new_pairs[:20]])
    assert command("predict", exported, "--text", text).stdout == f"{model.predict([text])[0]}\n"
    scores = json.loads(command("evaluate", exported, table, "--json").stdout)
    assert scores["rougeL"] == pytest.approx(zhaiyao.evaluate(model, table).rougeL, abs=0.01)
    assert command("evaluate", exported, table, "--report", "r.html").returncode == 0
    refused = command("predict", folder, "--text", text)
    assert refused.returncode == 2
    assert "needs torch" in refused.stderr
    needed = (exported / "requirements.txt").read_text()
    assert "onnxruntime" in needed
    assert "torch" not in needed


def test_an_exported_model_aligns_as_the_torch_model_does(model, exported, texts):
    (output,) = model.predict(texts[:1])
    ours, theirs = (align(each, texts[0], output) for each in (zhaiyao.load(exported), model))
    assert [(part.text, part.copied) for part in ours] == [(p.text, p.copied) for p in theirs]
    assert np.array(ours[0].links) == pytest.approx(np.array(theirs[0].links), abs=0.002)


def test_the_graphs_hold_no_path_of_this_computer(exported):
    assert not any(b"site-packages" in file.read_bytes() for file in exported.iterdir())


def test_what_is_refused(folder, exported, pairs, tmp_path):
    for call, reason in [
        (lambda: zhaiyao.export(folder, folder, overwrite=True), "contains no exported model"),
        (lambda: zhaiyao.export(folder, exported), "--overwrite"),
        (lambda: zhaiyao.export(exported, "again"), "is an exported model"),
        (lambda: zhaiyao.export("lead", "again"), "not a trained model"),
        (lambda: zhaiyao.load(exported, "cuda"), "runs on the CPU"),
        (lambda: zhaiyao.train(pairs[:50], start_from=exported), "is an exported model"),
    ]:
        with pytest.raises(InputError, match=reason):
            call()
    shutil.copytree(exported, "damaged")
    (tmp_path / "damaged" / "step.onnx").write_bytes(b"not a graph")
    with pytest.raises(InputError, match=r"step\.onnx is damaged"):
        zhaiyao.load("damaged")
