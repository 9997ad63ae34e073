"""Detecting a text file's encoding."""

from pathlib import Path

import pytest

import zhaiyao
from tests.helpers.tables import PAIRS, format_pairs, read, write
from zhaiyao import InputError


@pytest.mark.parametrize("encoding", [None, "gbk", "gb18030"])
def test_the_euro_sign_of_windows_gbk(encoding):
    rows = [*PAIRS, ("门票是9€，停车€2。", "按€收费")]
    text = "".join(f"{source},{target}\n" for source, target in rows)
    Path("a.csv").write_bytes(b"\x80".join(part.encode("gbk") for part in text.split("€")))
    assert read("a.csv", encoding=encoding) == rows


@pytest.mark.slow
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
    text = format_pairs("{source},{target}\n")
    Path("mixed.csv").write_bytes(text.encode() * 3 + text.encode("gbk"))
    with pytest.raises(InputError, match="mix encodings"):
        read("mixed.csv")
    zhaiyao.predict("lead", [PAIRS[0][0], PAIRS[1][0].encode("gbk").decode("cp1252", "ignore")])
    assert "garbled: row 2." in caplog.text
