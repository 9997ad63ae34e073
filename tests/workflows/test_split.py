import pytest

import zhaiyao
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table


def test_split_keeps_every_row_and_column_and_follows_its_seed(save_csv):
    rows = [[str(i), f"-第{i}条记录", f"摘要{i}" if i > 0 else ""] for i in range(51)]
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
