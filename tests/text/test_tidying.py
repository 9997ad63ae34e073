"""Sentences, wrapped lines and HTML give what clean text gives."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao.text.tidying import tidy

CHINESE = (
    "北区锅炉房的循环泵近来多次跳闸，值班员发现接线端子松动。紧固之后连续运行正常，建议列入巡检。"
)
ENGLISH = (
    "The boiler in Hall B tripped twice on Monday because a wire was loose. We fixed it at once."
)


@given(st.integers(11, 30), st.sampled_from(["\n", "\r\n"]))
def test_wrapped_lines_are_joined(width, end):
    chinese = end.join(CHINESE[i : i + width] for i in range(0, len(CHINESE), width))
    english = end.join(textwrap.wrap(ENGLISH, 2 * width + 4))
    model = zhaiyao.load("textrank")
    wanted = model.predict([CHINESE, ENGLISH], max_length=99)
    assert model.predict([chinese, english], max_length=99) == wanted


@pytest.mark.parametrize(
    "text",
    [
        f"循环泵跳闸\n{CHINESE}",
        "主诉：反复咳嗽咳痰三天伴有发热\n病史：十年前曾经患过大叶肺炎。",
        "1.更换北区锅炉房循环泵的端子\n2.紧固南区配电柜里的全部螺丝。",
        "师傅你好我的车早上打不着火\n昨天晚上停车的时候还好好的",
        "用<p>标签分段，且a<b and c>d，见 a.cn?x=1&copy=2 和 <unk> </s>",
    ],
)
def test_lines_and_brackets_that_mean_something_stay(text):
    assert tidy(text) == text


def test_html_is_read_as_it_is_shown(save_csv):
    page = '<div class="a"><p>白细胞&lt;4×10<sup>9</sup>/L，<b>复查</b>。</p>'
    page += "<p>原价<del>9</del>6元</p></div>"
    assert tidy(page) == "白细胞<4×10⁹/L，复查。\n原价6元"
    path = save_csv("a.csv", [("正文", "标题"), (page, "复查&amp;随访"), (CHINESE, "跳闸")])
    (finding,) = (each for each in zhaiyao.check(path).findings if each.kind == "html")
    example, _ = zhaiyao.evaluate("lead", path).examples
    assert (finding.rows, example.reference) == ([2], "复查&随访")
    assert zhaiyao.predict("lead", path, "b.csv")[0] == ["白细胞<4×10⁹/L，复查。"]
    assert page.replace('"', '""') in path.with_name("b.csv").read_text("utf-8")
