import json
import math
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import zhaiyao
from zhaiyao import InputError
from zhaiyao.contract import EOS

SOUNDS = {"cat": "mews", "dog": "barks", "cow": "moos", "hen": "clucks"}
SMALL = {"embedding": 16, "learning_rate": 0.03, "dropout": 0, "training.batch_size": 8}
RECURRENT = SMALL | {"decoder": 32}


def story(animals, seed):
    """Two lines for each animal. Only a model that carries its state can foresee the second."""
    rng = random.Random(seed)
    chosen = rng.choices(list(SOUNDS), k=animals)
    return [line for name in chosen for line in (f"here is a {name}", f"it {SOUNDS[name]} loudly")]


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "model"
    zhaiyao.train(story(400, 0), path, task="lm", steps=150, settings=RECURRENT)
    return path


def test_carried_state_reaches_the_lowest_possible_perplexity(language_model):
    scores = zhaiyao.evaluate(language_model, story(100, 1))
    assert scores.tokens == 900  # seven words and two line ends for each animal
    assert scores.perplexity == pytest.approx(4 ** (1 / 9), abs=0.03)
    assert scores.accuracy == pytest.approx(100 * 8.25 / 9, abs=1.5)
    assert scores.signature == "perplexity|unit:word|vocabulary:14|line-ends:yes|state:carried"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings", "tokens", "least"),
    [
        ("lstm-lm", RECURRENT, 500, 16 ** (1 / 5)),
        ("lstm-lm", RECURRENT | {"marks": True, "layer": "gru", "decay": True}, 900, 64 ** (1 / 9)),
        ("transformer", SMALL | {"feedforward": 16, "label_smoothing": 0}, 900, 64 ** (1 / 9)),
    ],
)
def test_without_carried_state_it_reaches_the_lowest_perplexity_for_single_lines(
    preset, settings, tokens, least
):
    zhaiyao.train(
        story(400, 0),
        "m",
        valid=story(8, 2),
        task="lm",
        preset=preset,
        steps=150,
        settings=settings,
    )
    scores = zhaiyao.evaluate("m", story(100, 1))
    assert scores.tokens == tokens
    assert scores.perplexity == pytest.approx(least, rel=0.08)
    assert zhaiyao.generate("m", "it moos", beam=2, max_length=1) == ["it moos loudly"]


def test_perplexity_equals_reading_the_whole_text_token_by_token(language_model):
    model, lines = zhaiyao.load(language_model, "cpu"), [*story(70, 3), "it roars"]
    ids = [EOS]
    for line in lines:
        ids += [*model.codec.vocabulary.encode(line.split(), []), EOS]
    memory, state = model.backend.start(np.array([[EOS]]))
    total, nothing = 0, np.empty((1, 1, 0), np.int64)
    for token, wanted in pairwise(ids):
        scores, _, state = model.backend.candidates(
            memory, state, np.array([[token]]), nothing, None
        )
        total -= float(scores[0, 0, wanted])
    found = zhaiyao.evaluate(model, lines)
    assert found.perplexity == pytest.approx(math.exp(total / (len(ids) - 1)), rel=1e-4)
    assert any("lacks 1 of the 633 tokens" in caution for caution in found.cautions)


def test_a_long_line_is_read_in_windows_and_not_truncated():
    settings = RECURRENT | {"max_target": 4, "carry_state": False}
    model = zhaiyao.train(story(9, 0), task="lm", steps=1, settings=settings)
    assert zhaiyao.evaluate(model, ["here is a cat " * 5]).tokens == 21


def test_generate(run, language_model):
    def texts(*flags):
        status, out, _ = run("generate", language_model, *flags)
        assert status == 0
        return out.splitlines()

    assert texts("--prompt", "it barks", "--beam", 3) == ["it barks loudly"]
    by_seed = [texts("--prompt", "here is", "--seed", seed)[0] for seed in (*range(8), 0)]
    assert by_seed[0] == by_seed[-1]
    assert len(set(by_seed)) > 1
    assert set(by_seed) <= {f"here is a {name}" for name in SOUNDS}
    assert len(texts("--prompt", "here is", "--top-k", 2, "--n-best", 20)) == 2
    assert len(texts("--prompt", "here is", "--top-p", 0.1, "--n-best", 20)) == 1
    assert texts("--prompt", "[/b] 猫 it moos")[0].startswith("[/b] 猫 it moos ")
    assert texts()[0]


def test_predict_continues_each_row_whatever_its_neighbours(language_model):
    model, prompts = zhaiyao.load(language_model), ["here is", "", "it", "here is a", "here"]
    found = model.predict(prompts, temperature=2)
    assert found == [model.predict([prompt], temperature=2)[0] for prompt in prompts]
    assert [text.startswith(f"{p} ") for text, p in zip(found, prompts, strict=True)].count(
        True
    ) == 4


@pytest.mark.slow
def test_from_a_text_file_or_a_column_by_command(run, save_csv, pairs):
    Path("notes.txt").write_text("\n\n".join(source for source, _ in pairs[:40]), "gb18030")
    table = save_csv("a.csv", [("编号", "记录", "结论"), *((1, *pair) for pair in pairs[:40])])
    for out, data in ("a", ["notes.txt"]), ("b", [table, "--source", "记录"]):
        assert run("train", *data, "--task", "lm", "--out", out, "--steps", 2).status == 0
    assert Path("a/model.safetensors").read_bytes() == Path("b/model.safetensors").read_bytes()
    scores = json.loads(run("evaluate", "b", table, "--json").out)
    assert scores["tokens"] == sum(len(source) + 1 for source, _ in pairs[:40])
    assert "unit:character" in scores["signature"]
    assert "rougeL" not in scores


def test_what_does_not_apply_is_refused(language_model, model):
    with pytest.raises(InputError, match="not a language model"):
        model.generate("车")
    with pytest.raises(InputError, match="not a trained model"):
        zhaiyao.generate("lead")
    with pytest.raises(InputError, match="not both"):
        zhaiyao.generate(language_model, beam=2, top_k=3)
    with pytest.raises(InputError, match="scored by perplexity"):
        zhaiyao.evaluate(language_model, story(2, 0), metric="bleu")
    with pytest.raises(InputError, match="no targets"):
        zhaiyao.train([("a b", "c")] * 4, task="lm", target=2)
    with pytest.raises(InputError, match="nothing to predict"):
        zhaiyao.train(list("abcd"), preset="lstm-lm")
    with pytest.raises(InputError, match="needs a prompt"):
        zhaiyao.train(story(9, 0), preset="lstm-lm", steps=1).generate()
