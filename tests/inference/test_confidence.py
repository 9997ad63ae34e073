"""The signs of which outputs to check."""

import openpyxl
import pytest

import zhaiyao


def test_low_confidence_picks_out_text_of_another_kind(model, texts):
    strange = model.predict(
        ["今晚的月色真美，我们去河边散步吧。明天记得带伞，下午可能会有一场大雨。"]
    )
    assert (
        0
        < max(t.confidence for t in strange)
        < min(t.confidence for t in model.predict(texts))
        <= 1
    )


@pytest.mark.slow
def test_confidence_and_flags_as_columns(run, folder, model, texts, save_csv):
    path = save_csv("a.csv", [("记录", "confidence"), (texts[0], "旧"), ("", "空")])
    zhaiyao.predict("lead", path, "a.xlsx", source=1)
    run("predict", folder, "a.xlsx", "--out", "b.xlsx", "--confidence", "--keep", "999mg")
    header, first, blank = openpyxl.load_workbook("b.xlsx").active.values
    (expected,) = model.predict(texts[:1], keep="999mg")
    assert header[3:] == ("prediction_2", "confidence_2", "not_in_source", "review")
    assert first[3:] == (
        expected,
        round(expected.confidence, 3),
        "999mg",
        "; ".join(expected.review),
    )
    assert expected.review[0] == "not in source: 999mg"
    assert not any(blank[3:])
    assert run("predict", "lead", "--text", "甲", "--confidence").out == "甲\t\t\t\n"
