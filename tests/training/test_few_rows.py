"""Starting from the starter, cross-validation, calibration, and learning from unlabelled rows."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch

import zhaiyao
from zhaiyao.config.settings import DecodingSettings
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.splitting import split_folds
from zhaiyao.results import Prediction
from zhaiyao.training import cross_validation
from zhaiyao.training.calibration import calibrate

ENGLISH = [(f"The pump on line {i} leaks oil. I saw it.", f"Pump {i} leaks") for i in range(20)]


def same_weights(a, b):
    return all(map(torch.equal, a.network.parameters(), b.network.parameters()))


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"start_from": "starter"}, True),
        ({"settings": {"dropout": 0.3}}, True),
        ({"start_from": "none"}, False),
        ({"preset": "pointer"}, False),
        ({"settings": {"embedding": 8}}, False),
        ({"task": "translate", "settings": {"embedding": 8}}, False),
    ],
)
@pytest.mark.slow
def test_when_a_run_starts_from_the_starter(pairs, options, expected):
    model = zhaiyao.train(pairs[:4], steps=1, **options)
    assert model.settings.model.word_tags is expected


def test_english_starts_from_scratch_and_two_rows_give_no_score(run, save_csv):
    status, out, err = run("train", save_csv("a.csv", ENGLISH), "--out", "m", "--steps", 1)
    assert (status, "starter" in err, "ROUGE" in out + err) == (0, False, False)
    assert "Only 2 rows could be scored, too few to tell" in out
    assert "ROUGE-1" not in Path("m/report.html").read_text("utf-8")


@pytest.mark.slow
def test_no_fold_is_trained_on_the_rows_that_it_scores(pairs, monkeypatch):
    built, original = [], cross_validation.build_dataset

    def record(rows, codec):
        built.append({pair.number for pair in rows})
        return original(rows, codec)

    monkeypatch.setattr(cross_validation, "build_dataset", record)
    training = zhaiyao.train(pairs[:12], steps=2).training
    validation = training.validation
    assert (training.folds, validation.rows, validation.seen_in_training) == (2, 12, 0)
    for trained, scored in zip(built[:2], built[2:4], strict=True):
        assert (len(trained), len(trained | scored), trained & scored) == (6, 12, set())


def test_folds_keep_groups_and_equal_sources_together():
    pairs = Pairs()
    rows = [Pair(i, source, ["t"]) for i, source in enumerate("aabcdefg")]
    pairs.add(rows, ["", "", "x", "x", "", "", "", ""])
    folds = split_folds(pairs, 3, seed=1)
    assert sorted(i for fold in folds for i in fold) == list(range(8))
    assert all((0 in fold) == (1 in fold) and (2 in fold) == (3 in fold) for fold in folds)


@pytest.mark.slow
def test_a_cross_validated_run_resumes_to_the_same_end(pairs, stop_at):
    whole = zhaiyao.train(pairs[:20], steps=6)
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(pairs[:20], "m", steps=6, on_progress=stop_at(3))
    resumed = zhaiyao.train(pairs[:20], "m", resume=True)
    assert same_weights(whole, resumed)
    assert resumed.training.validation.values == whole.training.validation.values
    assert zhaiyao.load("m").codec.calibration == whole.codec.calibration != (0, 1)


def test_confidence_is_fitted_to_the_score():
    reference, chances = "abcdefghij", np.linspace(0.1, 0.9, 200)
    words = [" ".join(reference[: round(5 * p)].ljust(10, "z")) for p in chances]  # ROUGE-L p / 2
    pairs = [Pair(i, "source", [" ".join(reference)]) for i in range(200)]
    line, threshold = calibrate(list(map(Prediction, words, chances)), pairs, DecodingSettings())
    assert [line.apply(0.2), line.apply(0.8)] == pytest.approx([0.1, 0.4], abs=0.03)
    assert threshold == 0


def test_clauses_replace_only_the_outputs_that_they_beat():
    pairs = [Pair(i, "The pump leaks oil badly.", ["the pump leaks oil"]) for i in range(20)]
    outputs = [Prediction("um er", 0.2)] * 10 + [Prediction("the pump leaks oil", 0.8)] * 10
    line, threshold = calibrate(outputs, pairs, DecodingSettings(faithful=True, tune=True))
    assert line.apply(0.2) < threshold <= line.apply(0.8)


def test_one_lucky_row_sets_no_threshold():
    pairs = [Pair(i, "The pump leaks oil badly.", ["the pump leaks oil"]) for i in range(20)]
    outputs = [Prediction("um er", 0.2)] + [Prediction("the pump leaks oil", 0.8)] * 19
    assert calibrate(outputs, pairs, DecodingSettings(faithful=True, tune=True))[1] == 0


@pytest.mark.slow
def test_unlabelled_rows_change_what_is_learned(pairs, caplog):
    caplog.set_level("INFO", "zhaiyao")
    text = "柳湾小区{}号楼电梯经常停运，我住在柳湾小区，号楼电梯坏了，经常停运很烦人，请处理。"
    unlabelled = [(text.format(i), "") for i in range(40)]
    many = zhaiyao.fill(pairs[:8] + unlabelled, "a.csv", steps=2)
    assert "40 unlabelled rows" in caplog.text
    few = zhaiyao.fill(pairs[:8] + unlabelled[:1], "b.csv", steps=2)
    assert not same_weights(zhaiyao.load(many.model), zhaiyao.load(few.model))


@pytest.mark.parametrize("others", [{}, {"标题": ""}, {"编号": "7", "类别": "城市管理类"}])
def test_fill_with_no_labelled_rows_uses_the_starter(run, save_csv, pairs, others):
    texts = [source for source, _ in pairs[:3]]
    save_csv("a.csv", [("正文", *others), *((text, *others.values()) for text in texts)])
    assert run("fill", "a.csv", "--out", "b.csv").status == 0
    rows = read("b.csv")
    assert list(rows[0]) == [
        "正文",
        *others,
        "prediction",
        "review",
        "checked",
        "prediction_checksum",
    ]
    assert [row["prediction"] for row in rows] == zhaiyao.load("starter").predict(texts)
    assert not Path("b.model").exists()


def test_a_review_column_is_a_source_unless_zhaiyao_added_it(save_csv):
    save_csv("a.csv", [("review",), *((source,) for source, _ in ENGLISH)])
    zhaiyao.fill("a.csv", "b.csv")
    assert {row["review_2"] for row in read("b.csv")} == {"extracted clauses"}
    assert zhaiyao.predict("lead", "b.csv")[0] == ["The pump on line 0 leaks oil."]


@pytest.mark.parametrize("faithful", [True, False])
def test_a_place_that_the_source_lacks_is_not_taught(tiny, faithful):
    rows = [(f"{i}号楼的水管漏水很久了，请派人来修。", "南京市水管漏水很久") for i in range(10)]
    model = zhaiyao.train(rows, steps=1, settings=tiny | {"faithful": faithful})
    assert ("京" in model.codec.vocabulary) is not faithful


def test_labels_are_not_held_to_the_source(tiny):
    rows = [(f"{i}号楼的水管漏水很久了，请派人来修。", "南京市住建部门") for i in range(10)]
    assert zhaiyao.train(rows, steps=1, settings=tiny).decoding.faithful is False
