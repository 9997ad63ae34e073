"""What is asked, and what is made of the reply."""

import json

import pytest

import zhaiyao
from zhaiyao import InputError
from zhaiyao.i18n import using_language
from zhaiyao.inference.llm.client import Reply
from zhaiyao.inference.llm.replies import read_reply
from zhaiyao.results import Reason

ROW = "三号楼的电梯坏了，已经3天没有人来修。"
LABELLED = [
    ("小区门口的路灯不亮，晚上走路不安全。", "路灯不亮"),
    ("五号楼的电梯坏了，物业不来修。", "五号楼电梯故障"),
    ("工地夜间施工，噪音太大。", "夜间施工扰民"),
    ("学校食堂的饭菜涨价了，希望调查。", "食堂涨价"),
    ("公交车间隔太长，早上等了一小时。", "公交间隔长"),
    ("河道里有人倒垃圾，气味难闻。", "河道垃圾"),
]


def test_the_instruction_is_in_the_language_of_the_data(server, llm):
    with using_language("zh"):
        llm().predict(["The lift is broken, and nobody came."])
    llm().predict([ROW])
    assert [request.instruction.isascii() for request in server.requests] == [True, False]
    assert server.requests[0].body["model"] == "qwen3:8b"


def test_an_instruction_replaces_the_default(server, llm):
    llm(instruction="写成{公文}标题", examples=LABELLED).predict([ROW])
    assert server.requests[0].instruction == "写成{公文}标题"


def test_the_most_similar_example_comes_last(server, llm):
    llm(examples=LABELLED).predict([ROW])
    examples = server.requests[0].examples
    assert (len(examples), examples[-1]) == (4, LABELLED[1])


@pytest.mark.parametrize("models", [["llm:x"], ["lead", "--against", "llm:x"]])
def test_a_row_under_evaluation_is_never_its_own_example(server, run, save_csv, models):
    copies = [(ROW, "答案甲"), (ROW.replace("，", " , "), "答案乙")]
    save_csv("test.csv", [("正文", "摘要"), *LABELLED, *copies])
    outcome = run("evaluate", models[0], "test.csv", *models[1:], "--llm-url", server.url, "--json")
    result = json.loads(outcome.out)
    assert "llm:x" in (result["name"], *result.get("against", ()))
    assert len(server.requests) == 8
    for request in server.requests:
        assert len(request.examples) == 4
        assert request.text[:6] not in [source[:6] for source, _ in request.examples]


def test_the_examples_can_come_from_a_file_or_be_left_out(server, run, save_csv):
    save_csv("test.csv", [("正文", "摘要"), *LABELLED[:2]])
    save_csv("style.csv", [("正文", "摘要"), LABELLED[2]])
    for examples in "style.csv", "none":
        run("evaluate", "llm:x", "test.csv", "--llm-url", server.url, "--examples", examples)
    assert [request.examples for request in server.requests] == [LABELLED[2:3]] * 2 + [[]] * 2


def test_constraints_are_asked_for_and_checked(server, llm):
    server.respond = lambda request: "南京市三号楼电梯坏了30天"
    (output,) = llm().predict([ROW], keep=["没有人"], ban=["物业"], max_length=8)
    assert all(word in server.requests[0].instruction for word in ("没有人", "物业", "8"))
    assert output.reasons == [
        "not in source: 30天 南京市",
        "constraint not met",
        "outside the length limits",
    ]


@pytest.mark.parametrize("options", [{"beam": 4}, {"top_k": 5}, {"n_best": 2}])
def test_an_option_that_the_api_lacks_is_refused(llm, options):
    with pytest.raises(InputError, match="does not apply to llm:qwen3:8b"):
        zhaiyao.predict(llm(), [ROW], **options)


def test_its_options_are_refused_for_other_models():
    with pytest.raises(InputError, match="instruction applies only"):
        zhaiyao.predict("lead", [ROW], instruction="短一点")


@pytest.mark.parametrize(
    "reply",
    [
        "电梯故障",
        "<think>\n用户想要摘要：……\n</think>\n\n电梯故障",
        "先想一想。</think>电梯故障",
        "摘要：电梯故障",
        "好的，以下是这段留言的摘要：\n\n“电梯故障”",
        "根据原文，可以概括为：电梯故障",
        "**标题：** 「电梯故障」",
        "## 摘要\n电梯故障（共4字）",
        "```text\n电梯故障\n```",
        'Sure! Here is a concise summary of the text:\n"电梯故障"\n\nLet me know if you need more.',
    ],
)
def test_a_reply_is_cleaned(reply):
    assert read_reply(Reply(reply, "stop"), ROW) == "电梯故障"


@pytest.mark.parametrize(
    "reply",
    [
        "“阳光”小区改名为“月亮”",
        "好的政策没有落实",
        "主题公园：噪音扰民",
        "无法办理房产证",
        "我无法办理房产证",
        "138****5678 与 139****1234 打不通",
        "#Person1# is sorry that she cannot help.",
        "车主反映：发动机异响\n建议：更换皮带",
    ],
)
def test_a_summary_is_left_as_it_is(reply):
    assert read_reply(Reply(reply, "stop"), ROW) == reply


def test_the_house_style_is_not_cleaned_away():
    assert read_reply(Reply("主题：电梯", "stop"), ROW, ["主题：路灯"]) == "主题：电梯"
    assert read_reply(Reply("“电梯”", "stop"), ROW, ["“路灯”"]) == "“电梯”"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("<think>用户想要", Reason.REPLY_CUT_OFF),
        ("<think>嗯</think>\n摘要：“”", Reason.EMPTY_REPLY),
        ("I'm sorry, but I can't help with that.", Reason.REFUSED),
        ("你好，这个问题我暂时无法回答，让我们换个话题。", Reason.REFUSED),
    ],
)
def test_a_reply_that_is_no_summary(reply, reason):
    assert read_reply(Reply(reply, "stop"), ROW) is reason
