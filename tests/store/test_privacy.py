"""A model folder gives away no private text."""

from pathlib import Path

import pytest

import zhaiyao

PHONE, ID = "13705550142", "11010119900307123X"


@pytest.mark.slow
@pytest.mark.parametrize("tokens", ["characters", "subwords", "jieba", "words"])
def test_a_model_folder_holds_no_row_and_nobodys_number(pairs, tiny, tokens):
    stock = f"请致电{PHONE}，或写信给lihua@example.org"
    rows = [
        (f"{source} 证件{ID}", stock if i % 2 else t) for i, (source, t) in enumerate(pairs[:40])
    ]
    model = zhaiyao.train(rows, "m", steps=2, settings=tiny | {"tokens": tokens})
    held = b"".join(path.read_bytes() for path in Path("m").iterdir()).decode(errors="ignore")
    assert [part for part in (PHONE[:7], ID[6:14], "lihua", stock[:5]) if part in held] == []
    page = Path("m/report.html").read_text("utf-8")
    assert ("<dl" in page, "m.examples.html" in page) == (False, True)
    assert "<dl" in model.training.examples.read_text("utf-8")


@pytest.mark.slow
def test_a_file_of_the_users_is_not_replaced_by_the_examples(pairs, tiny, caplog):
    Path("m.examples.html").write_text("mine")
    assert zhaiyao.train(pairs[:20], "m", steps=1, settings=tiny).training.examples is None
    assert (Path("m.examples.html").read_text(), "is not a report" in caplog.text) == ("mine", True)
