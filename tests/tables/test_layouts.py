"""The layouts that this field's data comes in."""

import json
from pathlib import Path

import pandas as pd
import pytest

import zhaiyao
from tests.helpers.tables import PAIRS, format_pairs, read, write


def lines(records):
    return "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)


def chat(key, role, content, user, assistant):
    system = {role: "system", content: "起个标题"}
    turns = ([system, {role: user, content: s}, {role: assistant, content: t}] for s, t in PAIRS)
    return [{key: row} for row in turns]


CNKI = "SrcDatabase-来源库", "Title-题名", "Source-文献来源", "Summary-摘要"
FILES = {
    "cnki.csv": format_pairs(",".join(CNKI) + "\n期刊,{target},城市学报,{source}\n"),
    "cnki.xls": "<html><body><table>{}</table>".format(
        format_pairs(
            f"<tr><td>{'<td>'.join(CNKI)}<tr><td>期刊<td>{{target}}<td>学报<td>\n {{source}}"
        )
    ),
    "cnki.txt": format_pairs(
        "SrcDatabase-来源库: 期刊\nTitle-题名: {target}\nSummary-摘要: {source}\n\n"
    ),
    "refworks.txt": format_pairs("RT Journal Article\nSR 1\nT1 {target}\nAB {source}\n\n"),
    "endnote.txt": format_pairs("%0 Journal Article\n%A 甲\n%A 乙\n%T {target}\n%X {source}\n\n"),
    "noteexpress.net": format_pairs(
        "{{Reference Type}}: Journal Article\n{{Title}}: {target}\n{{Abstract}}: {source}\n\n"
    ),
    "a.ris": format_pairs("TY  - JOUR\nTI  - {target}\nAB  - {source}\nER  - \n\n"),
    "savedrecs.txt": "\ufeffPT\tAU\tTI\tAB\tPY\r\n"
    + format_pairs("J\tLi, M\t{target}\t{source}\t2025\t\r\n"),
    "plain.ciw": "FN Clarivate\nVR 1.0\n{}EF".format(
        format_pairs("PT J\nAU Li, M\n   Wu, K\nTI {target}\nAB {source}\nER\n\n").replace(
            "，", "，\n   "
        )
    ),
    "PART_III.txt": format_pairs(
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
