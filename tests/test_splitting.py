import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zhaiyao
from zhaiyao.data.batches import group_by_length
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.splitting import hold_out
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table

links = st.tuples(st.sampled_from("abcdefghijAB"), st.sampled_from(["", "", "", "x", "y"]))


@given(st.lists(links, min_size=1, max_size=30), st.integers(0, 40), st.integers(0, 9))
def test_equal_sources_and_groups_stay_on_one_side(rows, count, seed):
    rows = [*rows, ("z", "")]
    pairs = Pairs()
    pairs.add([Pair(1, source, ["t"]) for source, _ in rows], [group for _, group in rows])
    places = hold_out(pairs, count, seed).tolist()
    held, kept = [rows[i] for i in places], [row for i, row in enumerate(rows) if i not in places]
    assert kept
    assert held
    assert not {source.lower() for source, _ in kept} & {source.lower() for source, _ in held}
    assert {group for _, group in kept} & {group for _, group in held} <= {""}


def test_split_keeps_every_row_and_column_and_follows_its_seed(save_csv):
    rows = [[str(i), f"-第{i}条记录", f"摘要{i}" * (i > 0)] for i in range(51)]
    path = save_csv("a.csv", [["id", "正文", "摘要"], *rows])
    parts = zhaiyao.split(path, "one")
    train, test = (read_table(file, ReadOptions()).rows for file in (parts.train, parts.test))
    assert (len(train), len(test)) == (parts.train_rows, parts.test_rows) == (41, 10)
    assert sorted(train + test) == sorted(rows)
    assert read_table(zhaiyao.split(path, "same", format="xlsx").test, ReadOptions()).rows == test
    assert read_table(zhaiyao.split(path, "other", seed=1).test, ReadOptions()).rows != test
    with pytest.raises(zhaiyao.InputError, match="--overwrite"):
        zhaiyao.split(path, "one")


def test_one_source_cannot_be_split():
    with pytest.raises(zhaiyao.InputError, match="two different sources"):
        zhaiyao.split([("甲", "一"), ("甲", "二")], "out")


@given(st.lists(st.tuples(st.integers(1, 90), st.integers(1, 30)), min_size=1, max_size=60))
def test_batches_hold_every_row_once_within_their_bounds(lengths):
    lengths = np.array(lengths)
    batches = group_by_length(lengths, 4, 100, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for rows in batches:
        assert len(rows) <= 4
        assert len(rows) == 1 or len(rows) * lengths[rows].max(axis=0).sum() <= 100
