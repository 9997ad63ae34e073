import json

import pytest

import zhaiyao


@pytest.mark.slow
def test_evaluate_against_others(run, folder, new_pairs, save_csv):
    path = save_csv("a.csv", [("正文", "摘要"), *new_pairs[:40]])
    command = "evaluate", folder, path, "--against", "textrank", "--against", folder
    result = json.loads(run(*command, "--json").out)
    (name, textrank), (_, itself) = result["against"].items()
    low, high = textrank["intervals"]["rougeL"]
    assert low < textrank["rougeL"] < high
    assert result["intervals"].keys() == textrank["intervals"].keys()
    assert textrank["rougeL"] == result["baselines"][name]["rougeL"]
    assert textrank["differences"]["rougeL"]["gap"] == result["rougeL"] - textrank["rougeL"]
    assert (
        textrank["differences"]["rougeL"]["p"] < 0.01,
        itself["differences"]["rouge1"]["p"],
    ) == (True, 1)
    assert result["styles"]["references"]["length"] > 10
    assert all(
        words in run(*command).out for words in ("95% interval", "unlikely by chance", "novel")
    )


def test_evaluating_lead_gives_the_baseline_that_models_are_shown_beside(model, new_pairs):
    lead = zhaiyao.evaluate("lead", new_pairs[:9])
    assert zhaiyao.evaluate(model, new_pairs[:9]).baselines[lead.name].rougeL == lead.rougeL


def test_evaluate_counts_rows_that_were_trained_on(model, pairs, new_pairs):
    result = zhaiyao.evaluate(model, pairs[:3] + new_pairs[:5])
    assert result.seen_in_training == 3
    assert any("3 of these 8 rows" in caution for caution in result.cautions)


def test_evaluate_pools_several_references():
    rows = [{"text": "a b c d", "one": "a b c", "two": "a x y z"}]
    result = zhaiyao.evaluate("lead", rows, target=["one", "two"], max_length=2)
    assert result.rouge1 == zhaiyao.rouge(["a b"], [["a b c", "a x y z"]]).rouge1
    assert zhaiyao.evaluate("lead", [("a b c d", ["a b c", "a x y z"])], max_length=2) == result


def test_too_few_rows_get_no_interval(pairs):
    few, enough = (zhaiyao.evaluate("lead", pairs[:n], against="textrank") for n in (9, 10))
    assert (few.intervals, "to" in few.paired_tests[0].split()) == (None, False)
    assert enough.intervals["rougeL"].low < enough.rougeL < enough.intervals["rougeL"].high
