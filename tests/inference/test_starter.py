"""The starter as a MODEL, the `faithful` setting, and the reasons for review."""

import pytest

import zhaiyao
from zhaiyao.inference import decoding
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.inference.review import review_reasons
from zhaiyao.inference.starter import STARTER_FOLDER
from zhaiyao.results import Prediction
from zhaiyao.text.well_formed import is_well_formed

LETTER = (
    "领导您好！我是梧桐湾小区的业主，小区北门外的工地最近每天通宵施工，噪音很大，"
    "老人和孩子都睡不好，多次找过施工方也没有用，请尽快处理，谢谢！"
)


@pytest.fixture(scope="module")
def starter():
    return zhaiyao.load("starter")


def test_it_is_under_ten_megabytes():
    assert sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()) < 10e6


def test_it_summarizes_with_no_training(run):
    summary = run("predict", "starter", "--text", LETTER).out.strip()
    assert ("梧桐湾" in summary, "施工" in summary, len(summary) < 30) == (True, True, True)


def test_a_short_text_is_its_own_summary(starter):
    assert starter.predict(["梧桐湾小区停水三天了，请处理"]) == ["梧桐湾小区停水三天了，请处理"]


def test_another_language_gets_its_best_sentences(starter):
    text = "Hello,\nThe pump on line two leaks oil. Thanks."
    english, chinese = starter.predict([text, LETTER])
    assert (english, english.review) == ("The pump on line two leaks oil.", ["extracted clauses"])
    assert chinese == starter.predict([LETTER])[0]


def test_rejected_outputs_give_way_to_clauses(starter, monkeypatch):
    monkeypatch.setattr(decoding, "acceptable", lambda *_: [])
    (summary,) = starter.predict([LETTER])
    assert summary.extracted
    assert all(clause in LETTER for clause in summary.split("，"))
    assert not starter.predict([LETTER], faithful=False)[0].extracted


def test_min_confidence_extracts_within_the_constraints(starter):
    (summary,) = starter.predict([LETTER], min_confidence=1, ban="噪音", max_length=18)
    assert (summary.extracted, "噪音" in summary, len(summary) <= 18) == (True, False, True)


@pytest.mark.slow
def test_even_hot_samples_are_well_formed(starter):
    def samples(**options):
        return starter.predict([LETTER + "！" * i for i in range(60)], temperature=1.2, **options)

    assert not all(is_well_formed(text, LETTER) for text in samples(faithful=False))
    assert all(is_well_formed(text, LETTER) for text in samples())


@pytest.mark.parametrize(
    ("output", "facts", "reasons"),
    [
        (Prediction("附近没有公立幼儿园", 0.9), {}, []),
        (Prediction("公立幼儿园招生", 0.9), {}, ["dropped negation: 没有公立幼儿园"]),
        (Prediction("南京市没有幼儿园", 0.1), {}, ["not in source: 南京市", "low confidence"]),
        (Prediction("附近没有", 0.9, truncated=True), {}, ["cut at the length limit"]),
        (Prediction("附近", 0.9), {"source_is_cut": True}, ["source was cut"]),
        (Prediction("附近", 0.9), {"constraints_met": False}, ["constraint not met"]),
    ],
)
def test_the_reasons_for_review(output, facts, reasons):
    facts = {"is_summary": True, "source_is_cut": False, "constraints_met": True} | facts
    job = DecodeJob(1, "附近没有公立幼儿园，孩子上学很远。")
    assert list(review_reasons(output, job, **facts)) == reasons


@pytest.mark.slow
def test_it_exports(starter):
    assert zhaiyao.export("starter", "onnx").predict([LETTER]) == starter.predict([LETTER])
