"""The command line in Chinese: `--lang`, the help, and the errors of libraries."""

import errno
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from zhaiyao.cli.language import split_language
from zhaiyao.cli.main import COMMANDS
from zhaiyao.cli.terminal import Wrapped
from zhaiyao.config.resolving import origin_text
from zhaiyao.i18n import language, using_language
from zhaiyao.interrupts import note_saved
from zhaiyao.models.threads import map_in_context

CHINESE = re.compile("[一-鿿]")
ENGLISH_PHRASE = re.compile(r"(?<![\w-])[A-Za-z][a-z]* [a-z]+ [a-z]+")


@pytest.mark.parametrize(
    ("command", "chosen", "others"),
    [
        ("--lang zh check a", "zh", "check a"),
        ("check a --lang=zh --json", "zh", "check a --json"),
        ("predict lead --text=--lang zh", None, "predict lead --text=--lang zh"),
        ("predict lead --text --lang --lang en", "en", "predict lead --text --lang"),
        ("check -- --lang zh", None, "check -- --lang zh"),
        ("check a --lang", "", "check a"),
    ],
)
def test_lang_is_found_anywhere_but_in_a_value(command, chosen, others):
    assert split_language(command.split()) == (chosen, others.split())


def test_lang_overrides_the_variable_for_one_command(run, monkeypatch):
    assert "已用" in run("cache", "--lang", "zh").out
    assert os.environ["ZHAIYAO_LANG"] == "en"
    monkeypatch.setenv("ZHAIYAO_LANG", "klingon")
    assert "at most" in run("--lang", "en", "cache").out


def test_an_unknown_language_is_refused(run, monkeypatch):
    assert run("cache", "--lang", "fr") == (
        2,
        "",
        'Error: --lang must be zh (中文) or en (English), not "fr".\n',
    )
    monkeypatch.setenv("ZHAIYAO_LANG", "chinese")
    assert "ZHAIYAO_LANG must be zh" in run("cache").err
    monkeypatch.setenv("ZHAIYAO_LANG", "zh_CN.UTF-8")
    assert run("cache").status == 0


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_all_of_the_help_is_chinese(run, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "400")  # so that each entry is one line
    status, out, _ = run(*command.split(), "--help", "--lang", "zh")
    assert (status, "--lang" in out) == (0, True)
    assert not re.search(r"\b[A-Z]{3,}\b", out.splitlines()[0])
    for line in out.splitlines():
        description = re.split(" {2,}", line.strip("│ "), maxsplit=1)[-1].partition(" [")[0]
        if line.strip("╰─╯ ") and not re.fullmatch(r"--no-[\w-]+", description):
            assert CHINESE.search(description), line
            assert not ENGLISH_PHRASE.search(description), line


def test_the_panels_of_the_help_line_up(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    lines = run("predict", "-h", "--lang", "zh").out.splitlines()
    assert {cell_len(line) for line in lines if line.startswith(("│", "╭"))} == {60}


@pytest.mark.parametrize("width", [16, 17, 24, 31])
def test_wrapping_fills_lines_and_keeps_words_and_punctuation_together(width):
    text = "中断后再运行 predict 这条命令（同一条），会接着做。详见“帮助”，或 done.xlsx。"
    console = Console(width=width)
    with console.capture() as captured:
        console.print(Wrapped(Text(text)))
    lines = captured.get().splitlines()
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width - 12 < cell_len(line) <= width for line in lines[:-1])
    assert not any(line[0] in "，。）”" or line[-1] in "（“" for line in lines)
    assert all(word in captured.get() for word in ("predict", "done.xlsx"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fil", "没有 fil 这个命令。"),
        ("evaluate lead a.csv --bem 2", "没有 --bem 这个选项。"),
        ("--json check a.csv", "请把命令写在 --json 之前。"),
        ("predict lead a.csv --keep=", "--keep 不能是 ''：至少要有 1 个字符。"),
        ("check a.csv --header --no-header", "--no-header 与前面的选项重复或矛盾。"),
        ("check", "缺少必填的参数“数据文件”。"),
        ("split a.csv", "缺少必填的参数“--out”。"),
        ("split a.csv --out", "--out 后面要跟一个值。"),
        ("split a.csv --out b --out c", "--out 与前面的选项重复"),
        ("split a.csv b.csv --out c", "多余的：b.csv。"),
        ("split a.csv --out b --seed x", "--seed 不能是 'x'：必须是整数。"),
        ("split a.csv --out b --ratio x", "必须是数字"),
        ("check a.csv --json=maybe", "必须是 true 或 false"),
        ("check a.csv --task poem", "只能是 summarize、translate、lm 之一"),
        ("tokens m --side left", "只能是 source、target 之一"),
        ("check a.csv --set dropout=2", "model.dropout 不能是 '2'：必须小于 1。"),
        ("check a.csv --set cut=top", "只能是 end、front 或 passages。"),
        ("check a.csv --set time=soon", "请写成 90s"),
        ("check a.csv --config no.toml", "没有这个文件或文件夹"),
        ("check missing.csv", "无法读取 missing.csv：没有这个文件或文件夹。"),
        ("predict lead a.csv --out a.csv", "a.csv 是输入文件"),
        ("score a.csv a.csv --encoding abc", "没有这种文字编码"),
    ],
)
def test_a_mistake_is_explained_in_chinese(run, save_csv, command, message):
    save_csv("a.csv", [("正文", "摘要"), ("甲乙丙丁", "一"), ("乙丙丁戊", "二")])
    status, out, err = run("--lang", "zh", *command.split())
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert not ENGLISH_PHRASE.search(err)


@pytest.mark.parametrize(
    ("number", "message"), [(errno.EACCES, "Excel"), (errno.ENOSPC, "磁盘已满"), (9999, "odd")]
)
def test_a_failed_write_is_explained(run, monkeypatch, number, message):
    def fail(*arguments):
        raise OSError(number, "odd")

    monkeypatch.setattr("os.fsync", fail)
    err = run("predict", "lead", "--text", "你好", "--out", "b.txt", "--lang", "zh").err
    assert ("无法写入" in err, message in err) == (True, True)
    assert not Path("b.txt").exists()


def test_an_interruption_offers_to_resume_in_the_same_language(run, monkeypatch):
    def interrupt(*arguments, **keywords):
        note_saved(error := KeyboardInterrupt(), "m")
        raise error

    monkeypatch.setattr("zhaiyao.cache", interrupt)
    err = run("cache", "--lang", "zh").err
    assert err.splitlines()[1:] == [
        "目前的进度已保存在 m。要接着做，请运行：",
        "zhaiyao --lang zh cache --resume",
    ]


def test_decoding_threads_have_the_callers_language():
    with using_language("zh"), ThreadPoolExecutor(2) as pool:
        assert set(map_in_context(pool, lambda _: language(), range(4))) == {"zh"}


def test_origins_are_translated_when_shown():
    with using_language("zh"):
        assert list(map(origin_text, ["preset pointer", "default"])) == ["预设 pointer", "默认"]
