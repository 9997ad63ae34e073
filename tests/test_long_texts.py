"""Passage selection, TextRank, and whole documents."""

import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao.text.passages import Selector, select
from zhaiyao.text.textrank import centrality

CHINESE = "今天天气不错。水泵漏水导致水温过高。师傅更换水泵之后水温正常。门口的水泵已经卖完。"
ENGLISH = "It was sunny. The pump leaked oil. We replaced the pump and the oil. Oil is dear."


def test_a_model_finds_what_matters_past_its_limit(tiny):
    rng = random.Random(0)

    def row(chatter):
        part = "".join(rng.sample("泵阀轴带管芯片环盖塞", 3))
        said = ["车主说" + "".join(rng.choices("啊哦嗯呀吧呢", k=8)) + "。" for _ in range(chatter)]
        said.insert(rng.randint(chatter // 2, chatter), f"技师建议更换{part}就行。")
        return "".join(said), f"更换{part}"

    rows, long = [row(2) for _ in range(400)], [row(40) for _ in range(20)]
    settings = {"max_source": 40, "embedding": 32, "encoder": 16, "decoder": 32, "valid_rows": 8}
    for cut in ("passages", "end"):
        zhaiyao.train(rows, cut, steps=120, settings=settings | {"cut": cut})
    assert (
        zhaiyao.evaluate("passages", long).rougeL > 90 > 60 > zhaiyao.evaluate("end", long).rougeL
    )


@given(st.text("甲乙丙。1.|", max_size=300), st.integers(1, 120), st.booleans())
def test_a_selection_fits_keeps_the_order_and_leaves_a_short_text_alone(text, most, learnt):
    kept = "".join(select(text, most, Selector.learn([text], ["甲乙"]) if learnt else None))
    rest = iter(text)
    assert len(kept) <= most
    assert all(token in rest for token in kept)
    assert kept == text if len(text) <= most else kept[0] == text[0]


def test_centrality_is_pagerank_over_cosines():
    passages = ["abc", "bcd", "cde", "xyz", ""]
    terms = sorted(set("".join(passages)))
    held = np.array([[term in passage for term in terms] for passage in passages], float)
    vectors = held * np.log1p(len(passages) / held.sum(0))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    links = vectors @ vectors.T * (1 - np.eye(5))
    links /= np.maximum(links.sum(0), 1e-9)
    expected = np.linalg.solve(np.eye(5) - 0.85 * links, np.full(5, 0.15))
    assert centrality(passages) == pytest.approx(expected, abs=0.01)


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
