import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import zhaiyao
from tests.helpers import page_of
from zhaiyao import InputError
from zhaiyao.evaluation.comparability import Contender, find_incomparable

pytestmark = pytest.mark.slow

OLD = Path(__file__).parents[1] / "saved_models/1-characters"


@pytest.fixture(scope="module")
def models(tmp_path_factory, pairs, tiny):
    """Two runs that differ in one setting, and one that had other rows and far fewer steps."""
    root, settings = tmp_path_factory.mktemp("runs"), tiny | {"valid_rows": 12}
    zhaiyao.train(pairs[:100], root / "a", steps=12, settings=settings | {"dropout": 0.1})
    zhaiyao.train(pairs[:100], root / "b|<i>", steps=12, settings=settings | {"dropout": 0.3})
    zhaiyao.train(pairs[100:200], root / "short", steps=2, settings=settings)
    return root / "a", root / "b|<i>", root / "short"


def kinds(compared):
    return {finding.kind for finding in compared.warnings} - {"collapsed"}  # tiny models may have


def test_it_shows_what_differs_and_tests_against_the_first(models, new_pairs):
    a, b, _ = models
    compared = zhaiyao.compare(a, b, data=new_pairs[:30])
    assert compared.settings["model.dropout"] == ["0.1", "0.3"]
    assert "model.embedding" not in compared.settings
    assert [len(model.run.losses) for model in compared.models] == [12, 12]
    assert not kinds(compared)
    alone = zhaiyao.evaluate(b, new_pairs[:30], against=a)
    assert compared.models[1].scores.intervals == alone.intervals
    assert compared.models[1].differences == alone.against[str(a)].differences
    example = compared.examples[1]
    assert example.predictions[1] == zhaiyao.load(b).predict([example.source])[0]


def test_it_warns_of_other_rows_other_steps_and_seen_rows(models, pairs):
    a, _, short = models
    assert kinds(zhaiyao.compare([a, short])) == {"steps", "other rows"}
    assert "trained on" in kinds(zhaiyao.compare(a, short, data=pairs[:12]))
    cautions = " ".join(zhaiyao.evaluate(short, pairs[300:312], against=a).cautions)
    assert "was trained for 2 steps" in cautions


def test_a_collapsed_run_does_not_win(model, new_pairs):
    compared = zhaiyao.compare("lead", model, data=new_pairs[:30])
    assert compared.warnings == []
    assert compared.paired_tests[0].endswith("p = 0.001, which is unlikely by chance.")
    warnings = list(find_incomparable([Contender("m", model, None, symptoms=["loops"])]))
    assert str(warnings[0]).startswith("m has collapsed: many outputs repeat themselves.")
    assert "no fair test" in replace(compared, warnings=warnings).paired_tests[0]


def test_the_command_writes_a_report_tables_and_a_chart(run, models, new_pairs, save_csv):
    table = save_csv("test.csv", [("text", "summary"), *new_pairs[:12]])
    files = "--report", "r.html", "--out", "r.csv", "--chart", "r.svg"
    found = json.loads(run("compare", *models, "--data", table, "--json", *files).out)
    assert "examples" not in found
    rows = list(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))
    assert [row["steps"] for row in rows] == ["12", "12", "2"]
    assert float(rows[1]["p"]) == round(found["models"][1]["differences"]["rougeL"]["p"], 3)
    assert "different rows" in rows[0]["warnings"]
    curves = ElementTree.parse("r.svg").findall("{*}polyline")
    assert [len(curve.get("points").split()) for curve in curves[::2]] == [12, 12, 2]
    page = page_of("r.html")
    assert len(page.get_element_by_id("outputs").findall("dl")) == 8
    assert not page.xpath("//i")

    outcome = run("compare", *models[:2], "--out", "r.md")
    assert "model.dropout" in outcome.out
    assert "b\\|\\<i\\> | 0.3 |" in Path("r.md").read_text()
    assert "--overwrite" in run("compare", *models, "--out", "r.md").err


def test_an_older_or_damaged_folder_shows_what_it_has(models):
    shutil.copytree(models[0], "copy")
    shutil.copy(models[2] / "training.json", "copy")  # another model's
    old, copy = (model.run for model in zhaiyao.compare(OLD, "copy", chart="c.svg").models)
    assert (old.steps, old.losses) == (old.history[-1].step, [])
    assert (copy.steps, copy.losses) == (12, [])
    Path("copy/history.jsonl").write_text("[1")
    assert zhaiyao.compare(OLD, "copy").models[1].run is None


def test_language_models_are_compared_by_perplexity(pairs):
    lines = [text for text, _ in pairs[:160]]
    small = {"embedding": 8, "decoder": 8, "valid_rows": 8, "carry_state": False}
    a, b = (zhaiyao.train(lines[:100], task="lm", steps=n, settings=small) for n in (3, 5))
    first, second = zhaiyao.compare(a, b, data=lines[100:]).models
    assert first.scores.perplexity == pytest.approx(zhaiyao.evaluate(a, lines[100:]).perplexity)
    low, high = second.differences["perplexity"].interval
    assert low < second.scores.perplexity - first.scores.perplexity < high
    with pytest.raises(InputError, match="only with other language models"):
        zhaiyao.compare(a, "lead")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lead"], "at least two"),
        (["lead", "textrank", "--out", "x.doc"], "must end in .csv"),
        (["lead", "textrank", "--chart", "x.png"], "must end in .svg"),
        (["lead", "textrank", "--metric", "bleu"], "need --data"),
    ],
)
def test_mistakes_are_named(run, words, message):
    outcome = run("compare", *words)
    assert (outcome.status, message in outcome.err) == (2, True)
