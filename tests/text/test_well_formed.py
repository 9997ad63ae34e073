import pytest
from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.text.copying import copied_fragments
from zhaiyao.text.well_formed import cut_words, has_open_bracket, is_courtesy, is_well_formed

SOURCE = (
    "尊敬的王局长：您好！我住在青山区石桥镇柳湾村，想问是否可以调整用电基数。"
    "楼下（东侧）的交响乐团天天排练，声音太大，居民无法入睡。详见http://example.com/a"
)


@pytest.mark.parametrize(
    "summary",
    [
        "咨询是否可以调整用电基数",
        "楼下（东侧）的交响乐团天天排练",
        "青山区石桥镇柳湾村居民无法入睡",
        "1）调整用电基数 2）声音太大",
        "The band rehearses (loudly) every day.",
    ],
)
def test_a_sound_summary_passes(summary):
    assert is_well_formed(summary, SOURCE)


@pytest.mark.parametrize(
    "summary",
    [
        "柳湾村否可以调整用电基数",
        "楼下（东侧",
        "“交响乐团天天排练",
        "您好！",
        "尊敬的王局长：您好",
        "http://example.com/a",
        "声音太大声音太大",
        "柳湾村交响乐团柳湾村排练",
        "青山区石桥镇柳湾村",
        "声音太大，居民无法",
        "声音太大，",
        "的交响乐团天天排练",
        "The band the band band rehearses.",
        "They complain about the",
    ],
)
def test_an_ill_formed_summary_does_not(summary):
    assert not is_well_formed(summary, SOURCE)


def test_a_cut_word_is_located():
    summary = "咨询否可以调整用电基数"
    assert [summary[p.start : p.stop] for p in cut_words(summary, SOURCE)] == ["否"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("李书记，您好！", True),
        ("技师说：你好", True),
        ("Dear Mr. Smith,", True),
        ("Thank you very much.", True),
        ("您好，水管爆了", False),
        ("感谢公交司机拾金不昧", False),
        ("Hello World is printed twice.", False),
    ],
)
def test_a_greeting_is_told_from_a_text_that_starts_with_one(text, expected):
    assert is_courtesy(text) is expected


@pytest.mark.parametrize("text", ["(t,n)门限", "《办法（试行）》", "（混用)"])
def test_closed_brackets(text):
    assert not has_open_bracket(text)
    assert has_open_bracket(text[:2])


@given(st.text("甲乙丙", max_size=12), st.text("甲乙丙丁", max_size=20))
@pytest.mark.slow
def test_fragments_are_the_longest_matches(output, source):
    for start, end, offsets in copied_fragments(output, source):
        assert {source[i : i + end - start] for i in offsets} == {output[start:end]}
        assert end == len(output) or output[start : end + 1] not in source
