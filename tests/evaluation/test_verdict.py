import json
from dataclasses import asdict, replace

import pytest

import zhaiyao
from tests.helpers import page_of
from zhaiyao.evaluation.verdict import judge
from zhaiyao.i18n import using_language
from zhaiyao.results import Difference, Finding, Interval, RunSummary, Validation, Verdict


@pytest.fixture(scope="module")
def sound(pairs):
    """An evaluation that is clearly ahead of its baseline, with nothing wrong."""
    found = zhaiyao.evaluate("textrank", pairs[:60])
    return replace(
        found,
        values=found.values | {"rougeL": 50.0},
        symptoms=[],
        gap_to_baseline=Difference(10, Interval(6, 14), 0.001),
    )


def run_with(valid_loss=1.0, **changes):
    last = Validation(90, 3, 31, 1.0, valid_loss, 50, True, "rougeL", None, [])
    summary = RunSummary(
        steps=90, epochs=3, seconds=31, rows=180, stopped="time", losses=[1.0] * 90, history=[last]
    )
    return replace(summary, **changes)


@pytest.mark.parametrize(
    ("low", "high", "standing", "words"),
    [
        (6, 14, "better", "clearly better than just taking the start"),
        (-1, 4, "unclear", "not clear that"),
        (-9, -2, "worse", "is worse than"),
    ],
)
def test_the_interval_decides_how_sure_it_is(sound, low, high, standing, words):
    gap = Difference(1, Interval(low, high), 0.5)
    verdict = judge(replace(sound, gap_to_baseline=gap), run_with(), [])
    assert (verdict.standing, verdict.is_good) == (standing, standing == "better")
    assert words in verdict.sentences[0]
    assert f"{low:+.1f} to {high:+.1f}" in verdict.sentences[0]


@pytest.mark.parametrize(
    ("run", "findings", "step", "words"),
    [
        (run_with(), [], "use", "read a few outputs"),
        (run_with(valid_loss=2), [], "label", "label about 200 more rows"),
        (run_with(problems=["still improving"]), [], "train longer", "budget to --time 100s"),
        (run_with(problems=["overfitting"]), [], "label", "memorized"),
        (run_with(problems=["not learning", "loops"]), [], "change settings", "repeat themselves"),
        (run_with(), [Finding("garbled", "", "", [4, 9])], "fix rows", "fix or remove rows 4, 9"),
        (run_with(), [Finding("garbled", "", "", [4], serious=False)], "use", "read a few"),
        (run_with(), [Finding("garbled", "", "", [4], table="b.csv")], "fix rows", "4 of b.csv"),
        (run_with(), [Finding("swapped", "", "")], "fix columns", "swapped"),
    ],
)
def test_the_next_step_follows_the_runs_evidence(sound, run, findings, step, words):
    verdict = judge(sound, run, findings)
    assert verdict.next_step == step
    assert words in str(verdict)
    assert len(verdict.sentences) == 2 + bool(verdict.problems)
    restored = Verdict(**json.loads(json.dumps(asdict(verdict))))
    with using_language("zh", on_page=True):
        assert restored.sentences[-1].startswith("下一步")
        assert "--" not in str(restored)


def test_short_outputs_come_with_precision_and_recall():
    rows = [
        (f"Rain {i} fell all day long here. More.", f"Rain {i} fell all day long")
        for i in range(60)
    ]
    found = zhaiyao.evaluate("lead", rows, max_length=3)
    assert (found.precision, found.recall) == (100, 50)
    assert "much shorter than the references (50% of their length" in str(found.verdict)
    assert "precision 100, recall 50" in str(found.verdict)


def test_few_rows_are_too_few_to_tell(pairs):
    verdict = zhaiyao.evaluate("textrank", pairs[:6]).verdict
    assert "Only 6 rows could be scored, too few to tell" in verdict.sentences[0]
    assert (verdict.next_step, verdict.amount) == ("score more rows", 50)


@pytest.mark.slow
def test_evaluate_and_its_report_open_with_the_verdict_on_seen_rows(run, folder, pairs, save_csv):
    table = save_csv("seen.csv", [("记录", "结论"), *pairs[:60]])
    lines = run("evaluate", folder, table, "--report", "r.html").out.splitlines()
    assert lines[0].startswith("These rows cannot show")
    assert "it has seen 60 of these 60 rows in training" in lines[1]
    assert lines[2] == "Next: score it on rows that it has never seen."
    assert [p.text for p in page_of("r.html").get_element_by_id("verdict")] == lines[:3]
    assert (
        json.loads(run("evaluate", folder, table, "--json").out)["verdict"]["sentences"]
        == lines[:3]
    )


@pytest.mark.slow
def test_a_run_that_is_cut_short_says_so_and_its_advice_works(run, pairs, tiny, save_csv):
    table = save_csv("t.csv", [("text", "summary"), *pairs[:300]])
    settings = [f"--set={key}={value}" for key, value in (tiny | {"valid_rows": 12}).items()]
    words = "train", table, "--out", "m", *settings
    verdict = run(*words, "--steps", 6).out.splitlines()[:3]
    assert "still improving when its budget ended" in verdict[1]
    assert verdict[2].endswith("budget to --steps 20.")
    text = page_of("m/report.html").text_content()
    assert "still learning when it stopped" in text
    assert "show no fault" not in text
    assert run(*words, "--resume", "--steps", 20).status == 0
    assert zhaiyao.compare("m", "lead").models[0].run.steps == 20
