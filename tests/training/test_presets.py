"""Each architecture learns a toy task, and keeps it through the model folder."""

import random

import pytest

import zhaiyao

DIGITS = dict(zip("一二三四五六", "one two three four five six".split(), strict=True))
QUICK = {"learning_rate": 0.02, "dropout": 0, "valid_rows": 16, "training.batch_size": 32}
NARROW = QUICK | {"embedding": 24, "encoder": 32, "decoder": 32}
# At a constant rate the last weights are noisy, and whether they pass depends on the seed.
DECAY = {"decay": True, "warmup": 10}


def numbers(count, seed):
    """Three Chinese digits, and the same in English from right to left."""
    rng = random.Random(seed)
    rows = [rng.sample(list(DIGITS), 3) for _ in range(count)]
    return [("，".join(row), " ".join(DIGITS[d] for d in reversed(row))) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("translator", NARROW),
        ("plain-lstm", NARROW | {"steps": 600, "teacher_forcing": 0.8, "init": "xavier"}),
        ("context-gru", NARROW | {"steps": 400}),
        ("additive-gru", NARROW),
        (
            "additive-gru",
            NARROW
            | {
                "copying": True,
                "coverage": True,
                "feed": "concat",
                "learning_rate": 0.01,
                "steps": 500,
            },
        ),
        ("dot-bilstm", NARROW | {"encoder": 16}),
        ("dot-bilstm", NARROW | {"query": "current", "attention": "general", "feed": "concat"}),
        (
            "transformer",
            QUICK | {"embedding": 32, "feedforward": 32, "learning_rate": 0.005, "steps": 300},
        ),
    ],
)
def test_each_preset_learns_to_translate_from_chinese(preset, settings):
    settings = {"steps": 200, "epochs": "unset"} | DECAY | settings
    zhaiyao.train(numbers(400, 0), "model", task="translate", preset=preset, settings=settings)
    sources, targets = zip(*numbers(30, 1), strict=True)
    found = zhaiyao.load("model").predict(sources)
    # A model that knew the digits but not their order would get 5 of the 30 right.
    assert sum(map(str.__eq__, found, targets)) >= 24
    assert zhaiyao.load("model").predict(sources, batch_size=1) == found


@pytest.mark.slow
def test_the_default_translator_learns_to_translate_into_chinese(run, save_csv):
    data = save_csv("a.csv", [("source", "target"), *((b, a) for a, b in numbers(400, 0))])
    settings = [part for key, value in NARROW.items() for part in ("--set", f"{key}={value}")]
    status, out, err = run("train", data, "--task=translate", "--out=m", "--steps=150", *settings)
    assert status == 0
    assert "BLEU" in err
    assert "the source, unchanged" in out
    assert run("predict", "m", "--text", "one two six").out == "六，二，一\n"
    cut = run("predict", "m", "--text", "one two six", "--max-length", 2)
    assert "stop at 2 tokens: row 1. Raise --max-length" in cut.err
    scores = zhaiyao.evaluate("m", data)
    assert min(scores.bleu, scores.chrf, scores.bleu_k) > 90
    assert "tok:zh" in scores.signature
    assert list(zhaiyao.evaluate("m", data, metric="chrf").values) == ["chrf"]


@pytest.mark.parametrize("header", [[], [("原文", "译文")]])
def test_a_long_translation_is_not_taken_for_the_source(save_csv, tiny, header):
    data = save_csv("a.csv", [*header, *((f"{a}。", f"{b}.") for a, b in numbers(30, 0))])
    columns = zhaiyao.train(data, task="translate", steps=1, settings=tiny).columns
    assert [columns.source + columns.target] == (header or [("1", "2")])


@pytest.mark.slow
def test_a_transformer_learns_to_copy_oov_words():
    rng = random.Random(0)
    codes = [f"x{rng.randrange(10**6)}" for _ in range(400)]
    rows = [(f"part {code} is worn", f"replace {code}") for code in codes]
    settings = {"copying": True, "tokens": "spaces", "embedding": 16, "feedforward": 16}
    model = zhaiyao.train(rows, preset="transformer", steps=60, settings=QUICK | settings)
    assert model.predict(["part EA888 is worn"]) == ["replace EA888"]
