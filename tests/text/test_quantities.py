"""A quantity is copied whole or not at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao.config.settings import split_terms
from zhaiyao.text.constraints import contains_term
from zhaiyao.text.quantities import (
    frequent_new_names,
    not_in_source,
    quantities_allowed,
    quantities_in,
)

PARTS = st.tuples(
    st.sampled_from(["", "<", "≥", "不超过"]),
    st.sampled_from(["", "-", "+", "±", "零下"]),
    st.sampled_from(["7", "42", "0.25", "3/8", "1,200", "10⁶", "4×10^3", "2-6", "三十六", "两百"]),
    st.sampled_from(["", "万", "亿"]),
    st.sampled_from(["毫克", "元", "天", "%", "℃", "kg", "毫升/天"]),
)


def lead(text, **options):
    return zhaiyao.load("lead").predict([text], **options)[0]


@given(PARTS)
def test_a_quantity_is_supported_whole_and_with_no_part_missing(parts):
    whole = "".join(parts)
    source = f"读数为{whole}，请复核。"
    assert not_in_source(f"结果是{whole}", source) == []
    for i in (i for i in (0, 1, 3, 4) if parts[i]):
        less = "".join(parts[:i] + parts[i + 1 :])
        assert not_in_source(f"结果是{less}", source) == [less]
        assert not contains_term(source, less)


@given(PARTS)
def test_every_prefix_of_a_quantity_can_be_generated(parts):
    source = f"读数为{''.join(parts)}，请复核。"
    assert all(quantities_allowed(source[:n], source, (), False) for n in range(len(source)))
    assert quantities_allowed(source, source, (), True)


@given(PARTS, st.integers(1, 20), st.sampled_from(["lead", "textrank"]))
def test_a_limit_on_length_cuts_no_quantity(parts, length, name):
    whole = "".join(parts)
    (output,) = zhaiyao.load(name).predict([f"读数为{whole}，请复核。"], max_length=length)
    assert len(output) <= length
    assert whole in output or "读数为".startswith(output)


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("用法：②8mg口服", "8mg", "28mg"),
        ("菌落数10⁵个", "10⁵个", "105个"),
        ("每次½片", "½片", "1/2片 2片"),
        ("每次１２ｍｇ", "12MG", "2mg"),
        ("每次8㎎", "8 mg", "8 g"),
        ("装机40MW", "40 MW", "40mW"),
        ("面积90㎡", "90m²", "90m"),
        ("体温38度5。", "38度5", "38度"),
        ("T38.6℃，BP150/90mmHg", "BP150/90mmHg", "T38.6 90mmHg"),
        ("增长百分之十二", "百分之十二", "十二"),
        ("住院两个半月", "两个半月", "两个"),
        ("60岁以上免费", "60岁以上", "60岁"),
        ("It cost $4.5 million in 3 years", "$4.5 million 3-year", "$4.5"),
        ("B2区，EA211发动机", "b2", "EA21"),
    ],
)
def test_what_counts_as_the_same(source, right, wrong):
    assert not_in_source(right, source) == []
    assert not_in_source(wrong, source) == [wrong[a:b] for a, b, _ in quantities_in(wrong)] != []


def test_words_and_the_numbers_of_a_list_are_no_quantities():
    assert not_in_source("一种十分统一的零件，千万别一起换。1.查线路 2.换电机", "无") == []
    assert not_in_source("换2个，3.5小时", "无") == ["2个", "3.5小时"]


def test_a_unit_that_lost_its_number_is_flagged():
    source = "在-12dB噪声下测试，赔偿8万元给住户，每毫克单独计价。"
    outputs = "dB噪声下测试", "B噪声下测试", "万元给住户", "每毫克单独计价"
    assert [not_in_source(text, source) for text in outputs] == [["dB"], ["B"], ["万元"], []]


def test_a_translation_is_compared_by_its_digits():
    assert not_in_source(
        "每天8毫克，共三天，-4度，25元", "8 mg, three days, 4°C, 2.5 yuan", True
    ) == [
        "-4度",
        "25元",
    ]


def test_only_short_names_stay_allowed_and_free_amounts_turn_the_rule_off():
    targets = ["去4S店，拨打13912345678"] * 5 + ["去4S店"] * 20
    assert frequent_new_names(["甲"] * 25, targets) == ["4s"]
    assert frequent_new_names(["甲"] * 8, [f"共{n}元" for n in range(8)]) is None


def test_kept_and_banned_quantities_match_whole(caplog):
    assert lead("首剂用75mg。", keep="5mg") == "首剂用75mg。 5mg"
    assert "source lacks: row 1." in caplog.text
    assert lead("首剂用75mg，后改5mg。", ban="5mg") == "首剂用75mg，后改。"
    assert lead("赔偿3.2万元整。", ban="万") == "赔偿整。"
    assert lead("编号4和7。", ban="和") == "编号4 7。"
    assert lead("【加急】ＡＢ线停运。", ban=["【加急】", "ab"]) == "线停运。"


def test_terms_are_split_at_commas_but_not_within_a_number(run):
    assert split_terms(r"头孢,250mg；B12,500μg、1,000元|a\,b") == [
        "头孢",
        "250mg",
        "B12",
        "500μg",
        "1,000元",
        "a,b",
    ]
    words = "predict", "lead", "--text", "先观察，再复查。用头孢250mg。"
    assert run(*words, "--keep", "头孢,250mg", "--ban", "，").out == "先观察再复查。 头孢 250mg\n"
