import pytest

from zhaiyao.text.sentences import split_sentences


def test_sentence_boundaries():
    text = "Mr. Li paid 3.5 yuan, e.g. in coins. Really?! 他说：“好。”走了\n完"
    assert split_sentences(text) == [
        "Mr. Li paid 3.5 yuan, e.g. in coins.",
        "Really?!",
        "他说：“好。”",
        "走了",
        "完",
    ]


@pytest.mark.parametrize(
    "sentences",
    [
        ["电梯停运.", "已派人检修.", "3天后复查."],
        ["电梯停运．", "每次2.5mg．", "CT未见异常．"],
        ["剂量减为5mg.", "评分为8.", "见附件报告.docx和.NET程序."],
        ["原因有：1.线路老化 2.电机受潮。", "等等...再说。"],
        ["Steps: 1. Open the valve.", "Turn to page 7.", "Wait."],
    ],
)
def test_a_period_ends_a_sentence_except_in_a_number_or_file_name(sentences):
    separator = " " if sentences[0].isascii() else ""
    assert split_sentences(separator.join(sentences)) == sentences
