"""The entry point: errors, exit statuses, imports and streams."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from zhaiyao.interrupts import note_saved

ZHAIYAO = [sys.executable, "-m", "zhaiyao"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.csv --out runs/m", "missing.csv"),
        ("train a.csv --out runs/m --source 主诉", "no column 主诉"),
        ("train empty.csv --out runs/m", "no rows"),
        ("train a.csv --out runs/m --set dropuot=0.1", "Did you mean dropout"),
        ("train a.csv --out runs/m --set dropout", "KEY=VALUE"),
        ("train a.csv --out runs/m --time soon", "90s"),
        ("train a.csv --out runs/m --epochs many", "--epochs"),
        ("train a.csv --out runs/m --device abacus", "Choose from"),
        ("train a.csv --out runs/m --valid missing.csv", "missing.csv"),
        ("train a.csv --out runs/m --target 2 --target 1 --source 3", "one target"),
        ("train a.csv --out a.csv/m", "Cannot write"),
        ("train a.csv", "--out"),
        ("predict nowhere a.csv --out runs/b.csv", "no model folder"),
        ("predict . a.csv --out runs/b.csv", "config.json is missing"),
        ("predict lead a.csv --sheet 一月", "not a workbook"),
        pytest.param("predict lead " + "不是文件名" * 60, "Cannot read", id="text as a file name"),
        ("predict lead", "--text"),
        ("predict lead a.csv --n-best 0", "n_best"),
        ("evaluate lead a.csv --bem 2", "--bem"),
        ("score a.csv empty.csv", "has 3 lines"),
        ("score a.csv", "references"),
        ("split a.csv --out runs/s --ratio 80", "such as 0.8"),
        ("summarise", "summarise"),
    ],
)
def test_a_mistake_gets_a_short_message_and_changes_nothing(run, save_csv, command, message):
    save_csv("a.csv", [("正文", "摘要", "备注"), ("甲", "一", "子"), ("乙", "二", "丑")])
    save_csv("empty.csv", [])
    status, out, err = run(*command.split())
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "empty.csv"]


@pytest.mark.slow
def test_ctrl_c_exits_with_130(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("zhaiyao.training.optimizer.Optimizer.step", interrupt)
    assert run("demo", "--out", "m").status == 130
    assert not list(Path().iterdir())


def test_the_command_to_resume_has_no_password(run, monkeypatch):
    def interrupt(*arguments, **options):
        note_saved(error := KeyboardInterrupt(), Path("m"))
        raise error

    monkeypatch.setattr("zhaiyao.workflows.predict.predict", interrupt)
    url = "http://me:secret@localhost/v1?key=secret"
    for flag in ["--llm-url", url], [f"--llm-url={url}"]:
        status, _, err = run("predict", "llm:m", "--text", "http://a?b", *flag)
        assert (status, "secret" in err) == (130, False)
        assert "http://***@localhost/v1?***" in err
        assert "http://a?b" in err


def packages_imported_by(command):
    arguments = [sys.executable, "-X", "importtime", *ZHAIYAO[1:], *command.split()]
    lines = subprocess.run(arguments, capture_output=True, check=True).stderr.splitlines()
    packages = {line.rpartition(b"|")[2].strip().partition(b".")[0].decode() for line in lines}
    assert "cyclopts" in packages  # else the lines were not understood
    return packages


@pytest.mark.parametrize("command", ["--help", "train --help", "score a a", "predict lead a"])
@pytest.mark.slow
def test_light_commands_load_no_torch(command):
    Path("a").write_text("text")
    assert "torch" not in packages_imported_by(command)


def test_help_loads_no_large_library():
    assert not packages_imported_by("--help") & {"torch", "pydantic", "numpy"}


@pytest.mark.slow
def test_a_pipe_gets_utf8_in_any_locale():
    Path("a.txt").write_text("你好", "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    out = subprocess.check_output([*ZHAIYAO, "predict", "lead", "a.txt"], env=environment)
    assert out.decode().strip() == "你好"


@pytest.mark.slow
def test_a_gbk_console_and_a_closed_pipe():
    Path("文.txt").write_text("你好😀\n" * 50_000, "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "gbk"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ZHAIYAO, "predict", "lead", "文.txt"], env=environment, **pipes) as p:
        assert p.stdout.readline().decode("gbk").startswith("你好")
        p.stdout.close()
        assert (p.stderr.read(), p.wait()) == (b"", 0)
