import json
import pickle
import shutil
from pathlib import Path

import pytest
import safetensors.torch

import zhaiyao
from tests.helpers import SAVED_MODELS
from zhaiyao import InputError
from zhaiyao.store.files import read_config, write_model_files


@pytest.mark.slow
def test_a_moved_folder_predicts_the_same(pairs, tiny, save_csv):
    data = save_csv("a.csv", [("记录", "结论"), *pairs[:60]])
    model = zhaiyao.train(data, "runs/a", source=1, target=2, steps=5, settings=tiny)
    data.unlink()
    moved = zhaiyao.load(shutil.move("runs/a", "搬走了"))
    texts = [source for source, _ in pairs[60:70]]
    assert moved.predict(texts) == model.predict(texts)
    assert (moved.settings, moved.columns) == (model.settings, model.columns)
    assert moved.columns.source == ("记录",)


@pytest.mark.parametrize("name", sorted(p.name for p in SAVED_MODELS.iterdir() if p.is_dir()))
def test_every_released_format_still_opens(name):
    expected = json.loads((SAVED_MODELS / "expected.json").read_text("utf-8"))[name]
    ranked = zhaiyao.load(SAVED_MODELS / name, "cpu").predict_n_best(list(expected), 3)
    assert ranked == list(expected.values())


@pytest.mark.slow
def test_overwriting_takes_asking_and_spares_other_files(folder, pairs, tiny):
    shutil.copytree(folder, "model")
    Path("model/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        zhaiyao.train(pairs[:20], "model", steps=1, settings=tiny)
    zhaiyao.train(pairs[:20], "model", steps=1, settings=tiny, overwrite=True)
    assert zhaiyao.load("model").settings.model.encoder == tiny["encoder"]
    assert Path("model/notes.txt").read_text() == "mine"
    assert sorted(path.name for path in Path().iterdir()) == ["model", "model.examples.html"]
    assert len(list(Path("model").glob("events.*"))) == 1


def test_a_folder_that_is_not_a_model_is_never_overwritten(pairs):
    Path("papers").mkdir()
    Path("papers/config.json").write_text("{}")
    for out in ("papers", "papers/config.json"):
        with pytest.raises(InputError, match="contains no model"):
            zhaiyao.train(pairs, out, overwrite=True)


def edit(old, new):
    return lambda data: data.replace(old, new)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", None, "model.safetensors is missing"),
        ("model.safetensors", lambda data: data[:-1] + b"?", "model.safetensors is damaged"),
        ("tokenizer.json", lambda data: data[:50], "tokenizer.json is damaged"),
        ("seen.safetensors", lambda data: data[:50], "seen.safetensors is damaged"),
        ("config.json", edit(b'"encoder_layers": 1', b'"encoder_layers": 64'), "do not fit"),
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


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_part_of_another_model_is_refused(folder, name):
    shutil.copy(SAVED_MODELS / "2-coverage" / name, shutil.copytree(folder, "model"))
    with pytest.raises(InputError, match="belongs to another model"):
        zhaiyao.load("model")


@pytest.mark.slow
def test_a_link_is_neither_read_nor_written_through(folder, pairs, tiny):
    model = Path(shutil.copytree(folder, "model"))
    for name in ("model.safetensors", "history.jsonl"):
        (model / name).symlink_to((model / name).rename(name).resolve())
    with pytest.raises(InputError, match="link to a file outside"):
        zhaiyao.load(model)
    zhaiyao.train(pairs[:20], model, steps=1, settings=tiny, overwrite=True)
    for name in ("model.safetensors", "history.jsonl"):
        assert Path(name).read_bytes() == (folder / name).read_bytes()


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_parts_with_right_checksums_are_still_only_data(folder):
    parts = {name: (folder / name).read_bytes() for name in read_config(folder)["sha256"]}
    weights = safetensors.torch.load(parts["model.safetensors"])
    weights["output.bias"][0] = float("nan")
    for name, data, message in [
        ("model.safetensors", pickle.dumps(Trap()), "Cannot open"),
        ("model.safetensors", safetensors.torch.save(weights), "not finite"),
        ("tokenizer.json", b'{"kind": "?", "bpe": 1, "tokens": [], "writable": 4}', "Cannot open"),
    ]:
        write_model_files(Path(), read_config(folder), parts | {name: data})
        with pytest.raises(InputError, match=message):
            zhaiyao.load(".")
    assert not Path("sprung").exists()


@pytest.mark.slow
def test_three_files_are_enough_to_share_and_only_the_report_holds_a_row(folder, model, pairs):
    Path("shared").mkdir()
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        shutil.copy(folder / name, "shared")
    texts = [source for source, _ in pairs]
    assert zhaiyao.load("shared").predict(texts[:5]) == model.predict(texts[:5])
    saved = b"".join(file.read_bytes() for file in folder.iterdir() if file.name != "report.html")
    starts = {text[:8] for pair in pairs for text in pair}
    for start in starts:
        assert start.encode() not in saved
        assert json.dumps(start)[1:-1].encode() not in saved
