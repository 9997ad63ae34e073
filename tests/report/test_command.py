import shlex
from pathlib import Path

import pytest

import zhaiyao
from tests.helpers import page_of


@pytest.mark.slow
def test_the_reports_command_gives_the_same_weights(run, pairs, save_csv):
    save_csv("a b.csv", [("甲", "乙"), *pairs[:60]])
    settings = {"model": {"embedding": 8, "dropout_on": ["layers"]}, "valid_rows": 8}
    zhaiyao.train("a b.csv", "m", source="甲", target=2, steps=3, seed=0, settings=settings)
    first = Path("m/model.safetensors").read_bytes()
    _, *words = shlex.split(page_of("m/report.html").find(".//pre").text)
    assert run(*words, "--overwrite").status == 0
    assert Path("m/model.safetensors").read_bytes() == first


@pytest.mark.slow
def test_the_report_of_fill_shows_a_fill_command_that_does_the_same(run, pairs, tiny, save_csv):
    save_csv("a b.csv", [("甲", "乙"), *pairs[:20], (pairs[20][0], "")])
    options = {"source": "甲", "target": 2, "steps": 1, "settings": tiny, "confidence": True}
    zhaiyao.fill("a b.csv", "done.csv", model="m", **options)
    first = Path("done.csv").read_bytes()
    Path("done.csv").unlink()
    program, *words = shlex.split(page_of("m/report.html").find(".//pre").text)
    assert (program, *words[:2]) == ("zhaiyao", "fill", "a b.csv")
    outcome = run(*words, "--overwrite")
    assert outcome.status == 0, outcome.err
    assert Path("done.csv").read_bytes() == first
