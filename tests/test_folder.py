import json
import shutil
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao import InputError

SAVED = Path(__file__).parent / "saved_models"


def test_a_moved_folder_predicts_the_same(pairs, tiny, save_csv):
    data = save_csv("a.csv", [("记录", "结论"), *pairs[:60]])
    model = zhaiyao.train(data, "runs/a", source=1, target=2, steps=5, settings=tiny)
    data.unlink()
    moved = zhaiyao.load(shutil.move("runs/a", "搬走了"))
    texts = [source for source, _ in pairs[60:70]]
    assert moved.predict(texts) == model.predict(texts)
    assert (moved.settings, moved.columns) == (model.settings, model.columns)
    assert moved.columns.source == ("记录",)


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.iterdir() if path.is_dir()))
def test_every_released_format_still_opens(name):
    expected = json.loads((SAVED / "expected.json").read_text("utf-8"))[name]
    ranked = zhaiyao.load(SAVED / name, "cpu").predict_n_best(list(expected), 3)
    assert ranked == list(expected.values())


def test_overwriting_takes_asking_and_spares_other_files(folder, pairs, tiny):
    shutil.copytree(folder, "model")
    Path("model/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        zhaiyao.train(pairs[:20], "model", steps=1, settings=tiny)
    zhaiyao.train(pairs[:20], "model", steps=1, settings=tiny, overwrite=True)
    assert zhaiyao.load("model").settings.model.encoder == tiny["encoder"]
    assert Path("model/notes.txt").read_text() == "mine"
    assert [path.name for path in Path().iterdir()] == ["model"]
    assert len(list(Path("model").glob("events.*"))) == 1


def test_what_is_no_model_is_never_overwritten(pairs):
    Path("papers").mkdir()
    Path("papers/config.json").write_text("{}")
    for out in ("papers", "papers/config.json"):
        with pytest.raises(InputError, match="holds no model"):
            zhaiyao.train(pairs, out, overwrite=True)


def edit(old, new):
    return lambda data: data.replace(old, new)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", None, "model.safetensors is missing"),
        ("model.safetensors", lambda data: data[:-1] + b"?", "model.safetensors is damaged"),
        ("tokenizer.json", lambda data: data[:50], "tokenizer.json is damaged"),
        ("seen.safetensors", lambda data: data[:50], "Cannot open"),
        ("config.json", None, "config.json is missing"),
        ("config.json", lambda data: data[:50], "config.json is damaged"),
        ("config.json", lambda data: b"[]", "not written by zhaiyao"),
        ("config.json", edit(b'"format_version": 2', b'"format_version": 9'), "newer zhaiyao"),
        ("config.json", edit(b'"encoder": ', b'"encoder": 1'), "do not fit the weights"),
        ("config.json", edit(b'"columns"', b'"colours"'), "'columns' is missing"),
    ],
)
def test_damage_is_named(folder, name, damage, message):
    path = Path(shutil.copytree(folder, "model"), name)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(InputError, match=message):
        zhaiyao.load("model")
