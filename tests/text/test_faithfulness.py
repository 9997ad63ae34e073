import pytest

from zhaiyao.text.faithfulness import (
    dropped_negations,
    invented_names,
    usual_words,
    without_invented_places,
)

NOTE = "患者男，家住杭州，K3区人，由李女士陪同，服用布洛芬后左膝仍然疼痛。"


@pytest.mark.parametrize(
    ("summary", "names"),
    [
        ("杭州市患者服用布洛芬后左膝疼痛", []),
        ("K3区李女士陪同患者", []),
        ("K市患者左膝疼痛", ["K市"]),
        ("南京市患者左膝疼痛", ["南京市"]),
        ("赵先生左膝疼痛", ["赵先生"]),
        ("服用阿莫西林后疼痛", ["阿莫西林"]),
        ("患者在清华大学服用布洛芬", ["清华大学"]),
        ("患者右膝疼痛", ["右"]),
    ],
)
def test_names_come_from_the_source(summary, names):
    assert invented_names(summary, NOTE) == names


def test_english_names_are_known_by_their_capitals():
    source = "anna: I met Tom in Leeds."
    assert invented_names("They say Anna met Tom in Leeds.", source) == []
    assert invented_names("Mike met Tom in York.", source) == ["Mike", "York"]


def test_a_word_that_summaries_often_add_is_allowed_unless_it_is_surely_a_name():
    sources = ["the pump leaks", "the valve sticks", "the belt slips"]
    assert usual_words(sources, ["Customer says so"] * 3) == ["Customer"]
    assert usual_words(sources[:2], ["Customer says so"] * 2) == []
    assert usual_words(["水管漏水"] * 5, ["南京市水管漏水，服用阿莫西林"] * 5) == []
    assert invented_names("Customer says so", sources[0], ["Customer"]) == []


def test_a_place_is_removed_only_where_it_qualifies():
    assert without_invented_places("咨询K市患者左膝疼痛", NOTE) == "咨询患者左膝疼痛"
    assert without_invented_places("K3区患者左膝疼痛", NOTE) == "K3区患者左膝疼痛"
    assert without_invented_places("患者去南京市服用布洛芬", NOTE) == "患者去南京市服用布洛芬"


@pytest.mark.parametrize(
    ("summary", "source", "dropped"),
    [
        ("公立幼儿园供居民选择", "附近没有公立幼儿园供居民选择。", ["没有公立幼儿园供居民选择"]),
        ("附近缺少公立幼儿园", "附近没有公立幼儿园。", []),
        ("没有公立幼儿园", "附近没有公立幼儿园。", []),
        ("公立幼儿园招生", "有没有公立幼儿园招生？", []),
        ("路灯太暗", "不仅路灯太暗，路也坏了。", []),
        ("It is covered by the warranty", "This is not covered by the warranty.", None),
    ],
)
def test_a_dropped_negation(summary, source, dropped):
    expected = ["not covered by the warranty"] if dropped is None else dropped
    assert dropped_negations(summary, source) == expected
