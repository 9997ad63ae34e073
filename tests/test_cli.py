import io
import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import zhaiyao

TINY = ["--set", "embedding=8", "--set", "model.encoder=8", "--set", "decoder=8", "--steps", "2"]
ZHAIYAO = [sys.executable, "-m", "zhaiyao"]


def test_from_a_workbook_to_summaries_in_a_workbook(run):
    status, out, err = run("demo", "--out", "演示", "--time", "0.5s")
    assert (status, "synthetic" in err, "ROUGE-L" in out) == (0, True, True)
    assert run("split", "演示/sample.xlsx", "--out", "parts", "--ratio", 0.99).status == 0

    status, out, err = run("train", "parts/test.xlsx", "--out", "runs/a", *TINY)
    assert status == 0
    assert "正文 -> 摘要" in err
    assert all(word in out for word in ("prediction", "runs/a", "lead (first"))

    result = json.loads(run("evaluate", "runs/a", "parts/test.xlsx", "--json").out)
    assert (result["rows"], result["seen_in_training"]) == (30, 30)
    assert {"rouge1", "rouge2", "rougeL", "rougeLsum", "signature", "baselines"} < result.keys()

    assert run("predict", "runs/a", "parts/test.xlsx", "--out", "done.xlsx").out == ""
    header, *rows = openpyxl.load_workbook("done.xlsx").active.values
    assert header == ("编号", "类别", "正文", "摘要", "prediction")
    assert zhaiyao.rouge([r[4] for r in rows], [r[3] for r in rows]).rougeL == result["rougeL"]


def test_line_aligned_training(run, pairs):
    for side, name in enumerate(["src.txt", "tgt.txt"]):
        Path(name).write_text("\n".join(pair[side] for pair in pairs[:9]), "utf-8")
    files = ["--target-file", "tgt.txt", "--valid", "src.txt", "--valid-target-file", "tgt.txt"]
    status, _, err = run("train", "src.txt", *files, "--out", "m", *TINY)
    assert (status, "Training on 9 rows" in err) == (0, True)


def test_predict_prints_a_line_for_each_row(run, folder, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("甲\n\n乙\n".encode())))
    assert run("predict", folder, "-").out.splitlines() == model.predict(["甲", "", "乙"])
    out = run("predict", folder, "--text", "怠速抖动", "--n-best", 2).out
    assert out == "\t".join(model.predict_n_best(["怠速抖动"], 2)[0]) + "\n"


def test_a_model_remembers_its_columns(run, folder, model, save_csv):
    path = save_csv("a.csv", [["正文", "记录"], ["别的", "轿车最近怠速抖动"]])
    assert run("predict", folder, path).out.strip() == model.predict(["轿车最近怠速抖动"])[0]


def test_text_stays_text_on_the_terminal(run):
    text = "-<s> [unk] [/b] :smile: \x1b[31m"
    assert run("predict", "lead", "--text", text).out == text.replace("\x1b", " ") + "\n"
    rows = [{"text": f"{text}{i}", "summary": "[/b]"} for i in range(4)]
    Path("[red].json").write_text(json.dumps(rows))
    status, out, err = run("train", "[red].json", "--out", "[bold]", *TINY)
    assert (status, "\x1b" in out) == (0, False)
    assert "<s> [unk] [/b] :smile:" in out
    assert "[bold]" in out
    assert "[red].json" in err


def test_score(run):
    Path("out.txt").write_text("我爱北京\n\n", "gbk")
    Path("ref.txt").write_text("我爱上海\n你好\n", "gbk")
    result = json.loads(run("score", "out.txt", "ref.txt", "--json", "--encoding", "gbk").out)
    assert (result["rows"], result["rouge1"]) == (2, 25)
    out = run("score", "ref.txt", "ref.txt", "ref.txt", "--unit", "word", "--encoding", "gbk").out
    assert all(part in out for part in ("100.00", "unit:word", "refs:2"))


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
        ("predict lead a.csv --sheet 一月", "no workbook"),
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


def test_ctrl_c_exits_with_130(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("zhaiyao.training.optimizer.Optimizer.update", interrupt)
    assert run("demo", "--out", "m").status == 130
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["--help", "train --help", "score a a", "predict lead a"])
def test_light_commands_load_no_torch(command):
    Path("a").write_text("text")
    arguments = [sys.executable, "-X", "importtime", *ZHAIYAO[1:], *command.split()]
    imports = subprocess.run(arguments, capture_output=True, check=True).stderr
    assert b"cyclopts" in imports
    assert b"torch" not in imports


def test_a_pipe_gets_utf8_in_any_locale():
    Path("a.txt").write_text("你好", "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    out = subprocess.check_output([*ZHAIYAO, "predict", "lead", "a.txt"], env=environment)
    assert out.decode().strip() == "你好"


def test_a_gbk_console_and_a_closed_pipe():
    Path("文.txt").write_text("你好😀\n" * 50_000, "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "gbk"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ZHAIYAO, "predict", "lead", "文.txt"], env=environment, **pipes) as p:
        assert p.stdout.readline().decode("gbk").startswith("你好")
        p.stdout.close()
        assert (p.stderr.read(), p.wait()) == (b"", 0)
