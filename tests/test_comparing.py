"""Intervals, paired tests, styles, and the variants of ROUGE."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge import Rouge

import zhaiyao
from zhaiyao.config.tasks import Task
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.style import style_of
from zhaiyao.metrics.tally import Tally, mean_of
from zhaiyao.results import Style


def tally(values):
    return Tally({"rougeL": mean_of(values)}, "")


def test_an_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(1).normal(50, 10, 400)
    low, high = tally(values).scores(intervals=True).intervals["rougeL"]
    assert (low, high) == pytest.approx(
        values.mean() + values.std() * np.array([-1, 1]) / 10.2, abs=0.15
    )


def test_the_paired_test_finds_a_small_steady_gap_and_seldom_a_false_one():
    rng = np.random.default_rng(2)
    rows = rng.normal(50, 20, 60)
    found = tally(rows + rng.normal(1, 1, 60)).against(tally(rows))["rougeL"]
    assert found.p < 0.01
    assert 0.5 < found.interval.low < found.gap < found.interval.high < 1.5
    chances = [
        tally(rows + rng.normal(0, 5, 60)).against(tally(rows))["rougeL"].p for _ in range(60)
    ]
    assert np.mean(np.array(chances) < 0.05) < 0.12


@pytest.mark.parametrize("task", ["summarize", "translate"])
def test_identical_systems_give_p_of_1(task, pairs):
    same = Scorer.of(None, Task(task)).tally(
        [s for s, _ in pairs[:20]], [[t] for _, t in pairs[:20]]
    )
    assert {(d.gap, d.interval, d.p) for d in same.against(same).values()} == {(0, (0, 0), 1)}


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


def test_style():
    found = style_of(["甲乙甲乙甲", "丙7丁"], ["甲乙", "丙丁"], "char")
    assert found == Style("char", 4, 25, pytest.approx(400 / 6), 50)


def test_chinese_words():
    found = zhaiyao.rouge(["我爱北京"], ["我爱上海"], unit="jieba")
    assert (found.rouge1, "unit:jieba" in found.signature) == (pytest.approx(200 / 3), True)


words = st.lists(st.sampled_from("abcde"), min_size=2, max_size=12).map(" ".join)


@given(words, words)
def test_the_distinct_variant_is_the_rouge_packages(hypothesis, reference):
    found, (theirs,) = (
        zhaiyao.rouge([hypothesis], [reference], distinct=True),
        Rouge().get_scores(hypothesis, reference),
    )
    assert list(found.values.values()) == pytest.approx(
        [100 * s["f"] for s in theirs.values()], abs=1e-4
    )
    assert found.signature.endswith("ngrams:distinct")
