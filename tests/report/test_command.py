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
    assert run(*words).status == 0
    assert Path("m-again/model.safetensors").read_bytes() == first


@pytest.mark.slow
def test_a_resumed_run_shows_both_of_its_commands(run, pairs, tiny, save_csv):
    save_csv("t.csv", [("text", "summary"), *pairs[:40]])
    zhaiyao.train("t.csv", "m", steps=2, settings=tiny)
    zhaiyao.train("t.csv", "m", steps=4, resume=True)
    commands = page_of("m/report.html").find(".//pre").text.splitlines()
    assert [run(*shlex.split(command)[1:]).status for command in commands] == [0, 0]
    first, again = (Path(name, "model.safetensors").read_bytes() for name in ("m", "m-again"))
    assert again == first


def test_the_command_of_evaluate_works_as_printed(run, pairs, save_csv):
    save_csv("t.csv", [("text", "summary"), *pairs[:4]])
    zhaiyao.evaluate("lead", "t.csv", against="textrank", report="r.html", ban="-x")
    assert run(*shlex.split(page_of("r.html").find(".//pre").text)[1:]).status == 0
    assert (
        page_of("r-again.html").find(".//table").text_content()
        == page_of("r.html").find(".//table").text_content()
    )


@pytest.mark.slow
def test_the_report_of_fill_shows_a_fill_command_that_does_the_same(run, pairs, tiny, save_csv):
    save_csv("a b.csv", [("甲", "乙"), *pairs[:20], (pairs[20][0], "")])
    options = {"source": "甲", "target": 2, "steps": 1, "settings": tiny, "confidence": True}
    zhaiyao.fill("a b.csv", "done.csv", model="m", **options)
    first = Path("done.csv").read_bytes()
    program, *words = shlex.split(page_of("m/report.html").find(".//pre").text)
    assert (program, *words[:2]) == ("zhaiyao", "fill", "a b.csv")
    outcome = run(*words)
    assert outcome.status == 0, outcome.err
    assert Path("done-again.csv").read_bytes() == first
