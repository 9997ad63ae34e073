"""The commands, from their arguments to what they print."""

import io
import json
import sys
from pathlib import Path

import openpyxl
import pytest

import zhaiyao

TINY = ["--set", "embedding=8", "--set", "model.encoder=8", "--set", "decoder=8", "--steps", "2"]


@pytest.mark.slow
def test_from_a_workbook_to_summaries_in_a_workbook(run):
    status, out, err = run("demo", "--out", "演示", "--time", "0.5s")
    assert (status, "synthetic" in err, "ROUGE-L" in out) == (0, True, True)
    assert run("split", "演示/sample.xlsx", "--out", "parts", "--ratio", 0.99).status == 0

    status, out, err = run("train", "parts/test.xlsx", "--out", "runs/a", *TINY)
    assert status == 0
    assert "正文 -> 摘要" in err
    assert ("prediction" in out, "Only 3 rows could be scored" in out) == (True, True)

    result = json.loads(run("evaluate", "runs/a", "parts/test.xlsx", "--json").out)
    assert (result["rows"], result["seen_in_training"]) == (30, 30)
    assert {"rouge1", "rouge2", "rougeL", "rougeLsum", "signature", "baselines"} < result.keys()

    assert run("predict", "runs/a", "parts/test.xlsx", "--out", "done.xlsx").out == ""
    header, *rows = openpyxl.load_workbook("done.xlsx").active.values
    assert header == ("编号", "类别", "正文", "摘要", "prediction")
    assert zhaiyao.rouge([r[4] for r in rows], [r[3] for r in rows]).rougeL == result["rougeL"]


@pytest.mark.slow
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
    assert "[bold]" in err
    assert "[red].json" in err


def test_score(run):
    Path("out.txt").write_text("我爱北京\n\n", "gbk")
    Path("ref.txt").write_text("我爱上海\n你好\n", "gbk")
    result = json.loads(run("score", "out.txt", "ref.txt", "--json", "--encoding", "gbk").out)
    assert (result["rows"], result["rouge1"]) == (2, 25)
    out = run("score", "ref.txt", "ref.txt", "ref.txt", "--unit", "word", "--encoding", "gbk").out
    assert all(part in out for part in ("100.00", "unit:word", "refs:2"))
