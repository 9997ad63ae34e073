from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.text.clauses import best_clauses, gap_pair
from zhaiyao.text.well_formed import has_open_bracket
from zhaiyao.text.words import NUM_WORD_TAGS, word_tags

LETTER = (
    "尊敬的领导：您好！我是柳湾小区的一名住户，在这里住了十年，小区的电梯（东侧，靠门）经常停运，"
    "老人上楼很不方便，物业一直不肯维修电梯。谢谢！"
)


def test_clauses_skip_greetings_and_keep_brackets_whole():
    summary = best_clauses(LETTER, "char", ["小区电梯东侧经常停运"])
    assert summary == "小区的电梯（东侧，靠门）经常停运"
    assert "领导" not in best_clauses(LETTER, "char")


def test_drafts_choose_the_clause():
    assert best_clauses(LETTER, "char", ["物业不肯维修修"]) == "物业一直不肯维修电梯"


def test_english_gets_whole_sentences():
    text = "Dear team,\nThe pump on line two leaks oil. We had lunch at noon. Thanks."
    assert best_clauses(text, "word", ["pump leaks oil oil"]) == "The pump on line two leaks oil."


@given(st.text("电梯停运物业（）“”，。 5", min_size=1, max_size=80), st.integers(5, 30))
def test_clauses_are_the_sources_own(text, limit):
    summary = best_clauses(text, "char", max_length=limit)
    assert summary
    if summary != text:
        assert len(summary.replace(" ", "")) <= limit
        assert not has_open_bracket(summary)
        assert set(summary) <= {*text, "，"}


def test_the_gap_is_the_clause_that_the_rest_repeats():
    text = "今天天气相当不错的，柳湾小区电梯经常停运，我住在柳湾小区，电梯坏了，经常停运很烦人。"
    assert gap_pair(text, 20) == (text.replace("柳湾小区电梯经常停运", ""), "柳湾小区电梯经常停运")
    assert gap_pair("今天天气相当不错的，明日我们去爬那座山，后来大家都累坏了。", 20) is None


@given(st.text(st.characters(exclude_categories=["Cs"])) | st.text("北京大学ab 1，\r\n"))
def test_each_character_has_one_word_tag(text):
    tags = word_tags(text)
    assert len(tags) == len(text)
    assert all(0 <= tag < NUM_WORD_TAGS for tag in tags)
