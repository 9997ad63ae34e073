"""The layouts that this field's data comes in, and the encodings."""

import json
from pathlib import Path

import pandas as pd
import pytest
from test_headers import PAIRS
from test_reading import read, write

import zhaiyao
from zhaiyao import InputError


def lines(records):
    return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)


def each(template):
    return "".join(template.format(source=source, target=target) for source, target in PAIRS)


def chat(key, role, content, user, assistant):
    system = {role: "system", content: "起个标题"}
    turns = ([system, {role: user, content: s}, {role: assistant, content: t}] for s, t in PAIRS)
    return [{key: row} for row in turns]


CNKI = "SrcDatabase-来源库", "Title-题名", "Source-文献来源", "Summary-摘要"
FILES = {
    "cnki.csv": each(",".join(CNKI) + "\n期刊,{target},城市学报,{source}\n"),
    "cnki.xls": "<html><body><table>{}</table>".format(
        each(f"<tr><td>{'<td>'.join(CNKI)}<tr><td>期刊<td>{{target}}<td>学报<td>\n {{source}}")
    ),
    "cnki.txt": each("SrcDatabase-来源库: 期刊\nTitle-题名: {target}\nSummary-摘要: {source}\n\n"),
    "refworks.txt": each("RT Journal Article\nSR 1\nT1 {target}\nAB {source}\n\n"),
    "endnote.txt": each("%0 Journal Article\n%A 甲\n%A 乙\n%T {target}\n%X {source}\n\n"),
    "noteexpress.net": each(
        "{{Reference Type}}: Journal Article\n{{Title}}: {target}\n{{Abstract}}: {source}\n\n"
    ),
    "a.ris": each("TY  - JOUR\nTI  - {target}\nAB  - {source}\nER  - \n\n"),
    "savedrecs.txt": "\ufeffPT\tAU\tTI\tAB\tPY\r\n"
    + each("J\tLi, M\t{target}\t{source}\t2025\t\r\n"),
    "plain.ciw": "FN Clarivate\nVR 1.0\n{}EF".format(
        each("PT J\nAU Li, M\n   Wu, K\nTI {target}\nAB {source}\nER\n\n").replace("，", "，\n   ")
    ),
    "PART_III.txt": each(
        "<doc id=7>\n <human_label>5</human_label>\n <summary>\n  {target}\n </summary>\n"
        " <short_text>\n  {source}\n </short_text>\n</doc>\n"
    ),
    "sharegpt.json": json.dumps(chat("conversations", "from", "value", "human", "gpt"), indent=1),
    "messages.jsonl": lines(chat("messages", "role", "content", "user", "assistant")),
    "nested.jsonl": lines({"id": 1, "data": {"text": s, "summary": t}} for s, t in PAIRS),
    "train": lines({"summarization": t, "article": s} for s, t in PAIRS),
    "records.csv": lines({"title": t, "content": s} for s, t in PAIRS),
    "list.txt": json.dumps([{"title": t, "content": s} for s, t in PAIRS], indent=2),
}


@pytest.mark.parametrize("name", FILES)
def test_a_layout_gives_its_pairs_and_predicts_from_its_sources(name):
    assert read(write(name, FILES[name])) == PAIRS
    outputs = [best for (best,) in zhaiyao.predict("lead", name) if best]
    assert outputs == [source[: source.index("。") + 1] for source, _ in PAIRS]


def test_an_instruction_is_part_of_the_source():
    records = [
        {"instruction": "概括", "input": "路灯不亮了。", "output": "路灯"},
        {"instruction": "概括：顶棚漏雨。", "input": "", "output": "顶棚"},
    ]
    assert read(records) == [("概括 路灯不亮了。", "路灯"), ("概括：顶棚漏雨。", "顶棚")]


def test_a_longer_chat_keeps_its_earlier_turns():
    roles = "user", "assistant", "user", "assistant"
    turns = [{"role": role, "content": text} for role, text in zip(roles, "甲乙丙丁", strict=True)]
    assert read([{"messages": turns}]) == [("user: 甲 assistant: 乙 user: 丙", "丁")]


def test_nested_fields_are_columns_and_are_written_back_nested():
    records = [{"translation": {"de": "Licht aus.", "zh": "灯灭了。"}}]
    pd.DataFrame(records).to_parquet("a.parquet")
    pd.DataFrame(records).to_csv("a.csv", index=False)
    for data in records, "a.parquet", "a.csv":
        assert read(data, "de", "translation.zh") == [("Licht aus.", "灯灭了。")]
    zhaiyao.predict("lead", records, "b.jsonl", source="zh")
    assert json.loads(Path("b.jsonl").read_bytes()) == records[0] | {"prediction": "灯灭了。"}


@pytest.mark.parametrize(
    "cell", [["灯灭", "没电"], '["灯灭", "没电"]', "['灯灭', '没电']", "灯灭 ||| 没电"], ids=str
)
def test_several_references_in_one_field(cell):
    rows = [{"text": "灯灭了，可能没电。", "summary": cell}]
    assert read(rows) == [("灯灭了，可能没电。", "灯灭", "没电")]
    checked = zhaiyao.check(rows)
    assert checked.lengths["target"].most == 2
    assert "several targets" in [finding.kind for finding in checked.findings]


@pytest.mark.parametrize("encoding", [None, "gbk", "gb18030"])
def test_the_euro_sign_of_windows_gbk(encoding):
    rows = [*PAIRS, ("门票是9€，停车€2。", "按€收费")]
    text = "".join(f"{source},{target}\n" for source, target in rows)
    Path("a.csv").write_bytes(b"\x80".join(part.encode("gbk") for part in text.split("€")))
    assert read("a.csv", encoding=encoding) == rows


def test_one_chinese_row_after_megabytes_of_ascii():
    text = "text,title\n" + "The lamp is out again.,Lamp\n" * 50_000 + "路灯不亮。,路灯\n"
    assert read(write("a.csv", text, "gbk"))[-1] == ("路灯不亮。", "路灯")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp932", "北門の街灯が一週間ずっと消えたままです。早めに修理してください。"),
        ("cp949", "북문 가로등이 일주일째 켜지지 않습니다. 가능한 한 빨리 수리해 주시기 바랍니다."),
        (
            "cp1251",
            "Фонарь у северных ворот не горит уже неделю. Просим починить его как можно скорее.",
        ),
    ],
)
def test_other_languages_are_not_read_as_chinese(encoding, text):
    assert read(write("a.csv", f"text,title\n{text},x\n", encoding)) == [(text, "x")]


def test_mojibake_is_never_silent(caplog):
    text = each("{source},{target}\n")
    Path("mixed.csv").write_bytes(text.encode() * 3 + text.encode("gbk"))
    with pytest.raises(InputError, match="mix encodings"):
        read("mixed.csv")
    zhaiyao.predict("lead", [PAIRS[0][0], PAIRS[1][0].encode("gbk").decode("cp1252", "ignore")])
    assert "garbled: row 2." in caplog.text
