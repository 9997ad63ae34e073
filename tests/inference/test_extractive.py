"""The models that need no training: lead and TextRank."""

from pathlib import Path

import pytest

import zhaiyao
from zhaiyao import InputError

CHINESE = "今天天气不错。水泵漏水导致水温过高。师傅更换水泵之后水温正常。门口的水泵已经卖完。"
ENGLISH = "It was sunny. The pump leaked oil. We replaced the pump and the oil. Oil is dear."


def test_textrank_takes_the_central_sentences_in_order():
    textrank = zhaiyao.load("textrank")
    assert textrank.predict([ENGLISH, "。", "甲"]) == [
        "The pump leaked oil.",
        "。",
        "甲",
    ]
    assert textrank.predict([CHINESE], min_length=20) == [
        "水泵漏水导致水温过高。师傅更换水泵之后水温正常。"
    ]


def test_whole_files(run):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text(CHINESE.replace("。", "。\t1\n"), "gb18030")
    Path("notes/b.md").write_text(ENGLISH.replace(". ", ".\n"))
    status, out, _ = run("predict", "textrank", "notes/b.md", "notes/a.txt", "--document")
    english, chinese = out.splitlines()
    assert (status, english, "水泵" in chinese) == (0, "The pump leaked oil.", True)
    run("predict", "textrank", "notes", "--document", "--out", "a.csv")
    assert Path("a.csv").read_text("utf-8-sig").splitlines()[2] == f"{Path('notes/b.md')},{english}"
    assert run("predict", "textrank", "notes/a.txt", "notes/b.md").status == 2


def test_lead():
    lead, texts = zhaiyao.load("lead"), ["甲乙。丙 丁戊己。", "Dr. Li came. He left early."]
    assert lead.predict(texts) == ["甲乙。", "Dr. Li came."]
    assert lead.predict(texts, max_length=5) == ["甲乙。丙 丁", "Dr. Li came. He left"]
    assert lead.predict(texts, min_length=4) == ["甲乙。丙", "Dr. Li came. He"]
    with pytest.raises(InputError, match="does not apply"):
        lead.predict(texts, no_repeat_ngram=2)


def test_lead_skips_a_greeting():
    texts = ["您好！小区停水三天了。请处理。", "您好！"]
    assert zhaiyao.load("lead").predict(texts) == ["小区停水三天了。", "您好！"]
