"""Selecting passages from a source that is too long."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao.text.passages import PassageSelector, select_passages


@pytest.mark.slow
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
def test_a_selection_fits_keeps_the_order_and_leaves_a_short_text_alone(text, limit, learnt):
    kept = "".join(
        select_passages(text, limit, PassageSelector.learn([text], ["甲乙"]) if learnt else None)
    )
    rest = iter(text)
    assert len(kept) <= limit
    assert all(token in rest for token in kept)
    if len(text) <= limit:
        assert kept == text
    else:
        assert kept[0] == text[0]
