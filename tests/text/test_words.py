"""Words as tokens, and word vectors, from the user's files to the model folder."""

import gzip
import logging
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy_pkuseg
from safetensors.numpy import load_file

import zhaiyao
from zhaiyao import InputError
from zhaiyao.text.tokenization.vectors import read_vectors

ROWS = [("宝骏云朵的[语音]Turbo异响", "更换的涡轮"), ("云朵的门锁异响", "更换门锁")] * 3
VECTORS = {"更换": [0.5, -1.0, 2.0], "turbo": [1.0, 0.0, 3.5], "门锁": [1e-3, 2.0, 0.25]}


def train(out=None, steps=1, **settings):
    settings = {"tokens": "jieba", "embedding": 8, "encoder": 4, "decoder": 8} | settings
    return zhaiyao.train(ROWS, out, valid=ROWS, preset="dot-bilstm", steps=steps, settings=settings)


def texts(model, text=None, **options):
    return [token.text for token in zhaiyao.tokens(model, text, **options)]


def test_the_folder_remembers_the_lists(run):
    lists = {"dictionary": "宝骏云朵 9 nz\n\n", "stop_words": "的\r\n了", "noise": "[语音]\n[图片]"}
    for name, content in lists.items():
        Path(name).write_text(content * 3 if name == "dictionary" else content, "utf-8-sig")
    train("m", lowercase=True, shared_vocabulary=False, **{name: name for name in lists})
    for name in lists:
        Path(name).unlink()
    shown = run("tokens", "m", "--text", "宝骏云朵的[图片]TURBO坏").out
    assert shown == '"宝骏云朵"\n"turbo"\n"坏"\tunknown\n'
    assert run("tokens", "m", "--side", "target").out.split() == [
        '"更换"',
        '"涡轮"',
        '"的"',
        '"门锁"',
    ]
    assert "更换" not in texts("m")


def test_a_long_source_can_lose_its_front(caplog):
    assert texts(train(max_source=1, cut="front", shared_vocabulary=False)) == ["异响"]
    assert "to the last 1 tokens" in caplog.text


def test_an_empty_output_vocabulary_is_refused():
    with pytest.raises(InputError, match="common enough"):
        train(min_count=99)


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    """A pkuseg model that splits as jieba never would."""
    folder = tmp_path_factory.mktemp("pkuseg")
    corpus = folder / "corpus.txt"
    corpus.write_text("更 换门 锁异 响\n云朵的 门 锁异 响\n" * 20, "utf-8")
    spacy_pkuseg.train(str(corpus), str(corpus), str(folder / "model"), train_iter=5)
    return folder / "model"


@pytest.mark.slow
def test_a_pkuseg_model_travels_in_the_folder(domain):
    shutil.copytree(domain, "domain")
    Path("words.txt").write_text("宝骏云朵\tnz\n", "utf-8")
    trained = train("m", tokens="pkuseg", pkuseg_model="domain", dictionary="words.txt")
    shutil.rmtree("domain")
    text = "宝骏云朵更换门锁异响\n New York"
    tokens = texts("m", text)
    assert tokens == texts(trained, text)
    assert {"宝骏云朵", "锁异", "New"} <= set(tokens)
    assert trained.codec.text_tokenizer.tokenizer.join(tokens) == text


@pytest.mark.slow
def test_a_pkuseg_model_by_name(domain, monkeypatch):
    def download(url, home, _):
        shutil.copytree(domain, Path(home, Path(url).stem))

    monkeypatch.setattr(spacy_pkuseg.config, "pkuseg_home", "cache")
    monkeypatch.setattr(spacy_pkuseg, "download_model", download)
    train("m", tokens="pkuseg", pkuseg_model="web")
    with pytest.raises(InputError, match=r"model web.*Download https://\S+web\.zip.*unpack it"):
        train(tokens="pkuseg", pkuseg_model="web")  # this time the download fails
    shutil.rmtree("cache")
    assert "锁异" in texts("m", "更换门锁异响")


def test_a_pkuseg_folder_that_would_be_unpickled_is_refused():
    Path("old").mkdir()
    Path("old/features.pkl").touch()
    with pytest.raises(InputError, match=r"features\.msgpack.*medicine"):
        train(tokens="pkuseg", pkuseg_model="old")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(InputError, match=r"pip install.*\[vectors\]"):
        train(vectors="word2vec")


def save_vectors(form):
    lines = [f"{word} {' '.join(map(str, vector))}" for word, vector in VECTORS.items()]
    packed = [word.encode() + b" " + np.float32(v).tobytes() for word, v in VECTORS.items()]
    Path(form).write_bytes(
        {
            "glove.txt": "\n".join([*lines, "更换 机油 1 2 3"]).encode(),
            "word2vec.txt": "\r\n".join(["3 3", *lines, ""]).encode("utf-8-sig"),
            "fasttext.vec.gz": gzip.compress(" \n".join(["3 3", *lines]).encode()),
            "word2vec.bin": b"\n".join([b"3 3", *packed]),
        }[form]
    )
    return Path(form)


@pytest.mark.parametrize("form", ["glove.txt", "word2vec.txt", "fasttext.vec.gz", "word2vec.bin"])
def test_vector_files(form):
    found = read_vectors(save_vectors(form), {"更换", " Turbo", "异响"})
    assert {token: vector.tolist() for token, vector in found.items()} == {
        "更换": VECTORS["更换"],
        " Turbo": VECTORS["turbo"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read the vectors"),
        ("正文,摘要\n", "is not word2vec"),
        ("门锁 1 2 3\n更换 1 nan 3\n", "line 2"),
        ("cat 1 2 3\n", "for none of the"),
    ],
)
def test_vectors_that_cannot_be_used_are_refused(content, message):
    if content:
        Path("v.txt").write_text(content, "utf-8")
    with pytest.raises(InputError, match=message):
        train(vectors="v.txt")


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.slow
def test_vectors_are_frozen_or_tuned_and_their_coverage_is_reported(frozen, caplog):
    def embeddings(out, steps):
        model = train(out, steps, vectors=path, freeze_vectors=frozen, weight_decay=0.5)
        ids = model.codec.vocabulary.encode(["更换", "涡轮"], [])
        return load_file(f"{out}/model.safetensors")["embedding.tokens"][ids].tolist()

    caplog.set_level(logging.INFO)
    path = save_vectors("glove.txt")
    (_, other_before), (covered, other) = embeddings("a", 1), embeddings("b", 5)
    assert (covered == VECTORS["更换"]) == frozen
    assert covered == pytest.approx(VECTORS["更换"], abs=0.05)
    assert other != other_before
    assert "cover 3 of 11 tokens, and 29.4% of the text" in caplog.text


@pytest.mark.slow
def test_word2vec_is_trained_on_the_corpus_and_repeats(caplog):
    caplog.set_level(logging.INFO, "zhaiyao")
    train("a", vectors="word2vec")
    train("b", vectors="word2vec")
    train("c")
    a, b, c = (Path(name, "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c
    assert "100.0% of the text" in caplog.text
