"""Recognising text that was read in the wrong encoding."""

import pytest

from zhaiyao.text.garbling import is_garbled


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        ("utf-8", "gbk"),
        ("utf-8", "cp1252"),
        ("gbk", "utf-8"),
        ("gbk", "cp1252"),
        ("ascii", "ascii"),
    ],
)
def test_garbled_text(saved, read):
    assert is_garbled(
        "发动机怠速抖动，建议清洗节气门".encode(saved, "replace").decode(read, "replace")
    )


@pytest.mark.parametrize(
    "text",
    ["真的吗????", "這輛車會發出聲音", "Où est le café ? À côté…", "SÃO PAULO", "±0.5°C", "烫伤"],
)
def test_true_text_is_not_garbled(text):
    assert not is_garbled(text)
