"""Constrained decoding: kept and banned terms, and whole quantities."""

import json

import pytest

import zhaiyao
from tests.helpers import SAVED_MODELS
from zhaiyao import InputError
from zhaiyao.text.constraints import contains_term
from zhaiyao.text.quantities import quantities_in

DECODINGS = [{"beam": 1}, {"beam": 4}, {"temperature": 1, "top_k": 5}, {"consensus": 4}]


@pytest.mark.slow
@pytest.mark.parametrize("decoding", DECODINGS, ids=str)
@pytest.mark.parametrize("which", ["model", "raw_model"])
def test_terms_are_kept_and_banned_within_the_other_rules(request, texts, caplog, which, decoding):
    predictor = request.getfixturevalue(which)
    banned = [text[2:4] for text in predictor.predict(texts, **decoding) if len(text) > 3]
    assert banned
    limits = {"min_length": 12, "max_length": 24}
    for text in predictor.predict(
        texts, keep=["阿莫西林", "Q-7"], ban=banned, **limits, **decoding
    ):
        assert ("阿莫西林" in text, "Q-7" in text, 12 <= len(text) <= 24) == (True, True, True)
        assert not any(contains_term(text, term) for term in banned)
    assert "honoured" not in caplog.text


def test_an_output_that_has_the_term_is_unchanged(model, texts):
    (usual,) = model.predict(texts[:1])
    assert model.predict(texts[:1], keep=usual[:2]) == [usual]


@pytest.mark.slow
def test_a_kept_term_goes_where_it_fits():
    """One target in five has the term, always in the middle, so only that place is likely."""
    parts = "泵阀轴带管芯"
    rows = [
        (f"第{i}次检查，发现{part}坏了", f"建议更换{part}" if i % 5 else f"建议马上更换{part}")
        for i in range(30)
        for part in parts
    ]
    settings = {"embedding": 16, "encoder": 8, "decoder": 16, "valid_rows": 8}
    model = zhaiyao.train(rows, steps=120, settings=settings | {"learning_rate": 0.02})
    sources = [f"这次检查，发现{part}坏了" for part in parts]
    assert model.predict(sources, beam=1) == [f"建议更换{part}" for part in parts]
    assert model.predict(sources, beam=1, keep="马上") == [f"建议马上更换{part}" for part in parts]


@pytest.mark.parametrize("name", ["1-subwords", "2-context", "2-transformer", "2-language-model"])
def test_constraints_with_other_tokenizers_and_networks(name, caplog):
    model = zhaiyao.load(SAVED_MODELS / name)
    source = next(iter(json.loads((SAVED_MODELS / "expected.json").read_bytes())[name]))
    start = len(source) if model.task == "lm" else 0
    usual = model.predict([source])[0][start:].strip()
    tokens = [token.strip() for token in model.codec.vocabulary.output_tokens]
    ban = usual.split()[-1][:3]
    keep = next(t for t in tokens if t.isalpha() and t not in usual + source and ban not in t)
    found = model.predict([source], keep=keep, ban=ban, max_length=20)[0][start:]
    assert (keep in found, ban in found, caplog.text) == (True, False, "")


@pytest.mark.parametrize("name", ["lead", "textrank"])
def test_constraints_with_extractive_models(name):
    text = "今天来复诊。咳嗽好转，咳嗽减少。继续服用阿莫西林。"
    (found,) = zhaiyao.load(name).predict(
        [text], keep="阿莫西林", ban=["今天", "咳嗽"], max_length=9
    )
    assert ("阿莫西林" in found, "今天" in found, "咳嗽" in found) == (True, False, False)
    assert len(found.replace(" ", "")) <= 9


@pytest.mark.slow
def test_a_column_of_terms(run, folder, texts, save_csv):
    rows = [("记录", "术语"), (texts[0], "青霉素；1,000mg、头孢"), (texts[1], "")]
    out = run(
        "predict", folder, save_csv("a.csv", rows), "--keep-column", "术语", "--keep", "急"
    ).out
    first, second = out.splitlines()
    assert all(term in first for term in ("青霉素", "1,000mg", "头孢", "急"))
    assert ("急" in second, "头孢" in second) == (True, False)


def test_an_impossible_constraint_is_reported(model, texts, caplog):
    with pytest.raises(InputError, match="阿莫西林 cannot be kept"):
        model.predict(texts, keep="阿莫西林", ban="西林")
    assert all(model.predict(["", *texts[:2]], keep="阿莫西林", max_length=3)[1:])
    assert "could not be honoured: rows 2, 3." in caplog.text
    zhaiyao.load(SAVED_MODELS / "2-context").predict(["甲"], keep="鼎")  # it cannot copy
    assert "could not be honoured: row 1." in caplog.text


@pytest.mark.parametrize("decoding", DECODINGS, ids=str)
def test_even_a_barely_trained_model_generates_codes_whole(raw_model, decoding):
    texts = [f"型号AB{i}907每次{i}2.75mg共{i}8600元" for i in range(1, 9)]
    free = raw_model.predict(texts, whole_codes=False, max_length=9, **decoding)
    whole = raw_model.predict(texts, max_length=9, **decoding)
    assert any(text.not_in_source for text in free)
    assert not any(text.not_in_source for text in whole)
    assert any(map(quantities_in, whole))


@pytest.mark.parametrize("decoding", [{"beam": 1}, {"beam": 4}, {"consensus": 4}], ids=str)
def test_quantities_stay_whole_even_if_a_kept_term_does_not_fit(raw_model, decoding):
    amounts = "-78℃", "3/4片", "6.5万元", "<0.2mm", "四十五毫克", "15 mg"
    texts = [f"{amount}是上限，{amount}也是下限，请按{amount}执行，不得更改" for amount in amounts]
    for keep in [], ["一个长得放不下的词语"]:
        outputs = raw_model.predict(texts, max_length=7, keep=keep, **decoding)
        assert [output.not_in_source for output in outputs] == [[]] * len(texts)


def test_a_text_as_short_as_a_summary_is_returned(model):
    assert model.predict(["收到", "？", "已修好"]) == ["收到", "？", "已修好"]
    assert model.predict(["收到"])[0].confidence == 1
    assert "检查" in model.predict(["收到"], keep="检查")[0]
