"""No score or silence misleads."""

import unicodedata

import numpy as np
import openpyxl
import pytest
from test_reading import save_xlsx

import zhaiyao
from zhaiyao.metrics.tally import Tally, mean_of


def validated(model):
    return set(model.seen.held_out.tolist())


def test_too_few_rows_get_no_interval(pairs):
    few, enough = (zhaiyao.evaluate("lead", pairs[:n], against="textrank") for n in (9, 10))
    assert (few.intervals, "to" in few.verdicts[0].split()) == (None, False)
    assert enough.intervals["rougeL"].low < enough.rougeL < enough.intervals["rougeL"].high


def test_an_interval_from_ten_rows_holds_the_true_mean_nineteen_times_in_twenty():
    samples = np.random.default_rng(0).normal(40, 10, (300, 10))
    tallies = (Tally({"rougeL": mean_of(rows)}, "") for rows in samples)
    intervals = [tally.scores(intervals=True).intervals["rougeL"] for tally in tallies]
    assert np.mean([low < 40 < high for low, high in intervals]) > 0.92  # 0.90 if not expanded


def test_the_split_and_the_scored_rows_do_not_move_with_the_budget(pairs, tiny):
    settings = tiny | {"valid_rows": 500}
    budgets = {"time": 1}, {"time": 45, "steps": 1}, {"steps": 1}
    models = [zhaiyao.train(pairs[:300], settings=settings, **budget) for budget in budgets]
    assert validated(models[0]) == validated(models[1]) == validated(models[2])
    assert [model.training.validation.rows for model in models] == [30] * 3


def test_the_last_score_and_examples_are_those_of_the_model_as_it_is_saved(pairs, tiny):
    valid = [(f"型号AB{i}907每次{i}2.75mg，共{i}8600元，三天后复查", "复查") for i in range(1, 9)]
    model = zhaiyao.train(pairs[:100], valid=valid, steps=1, settings=tiny)
    last, again = model.training.validation, zhaiyao.evaluate(model, valid)
    assert (last.rougeL, last.examples) == (again.rougeL, again.examples)


def test_a_model_that_is_started_from_is_validated_on_rows_it_never_learnt(pairs, tiny):
    first = zhaiyao.train(pairs[:100], "a", steps=1, settings=tiny | {"valid_rows": 99})
    second = zhaiyao.train(pairs[:120][::-1], "b", steps=1, start_from="a")
    third = zhaiyao.train(pairs[:120], steps=1, start_from="b", seed=5)
    for model in second, third:
        validation = model.training.validation
        assert (validation.rows, validation.seen_in_training) == (12, 0)
        assert validated(first) < validated(model)


def test_warnings_come_again_after_an_interrupt(model, new_pairs, pairs, tiny, stop_at, caplog):
    def interrupt(event):
        raise KeyboardInterrupt

    texts = [source * (30 if i == 4 else 1) for i, (source, _) in enumerate(new_pairs[:12])]
    options = {"keep": "一个放不下的词", "max_length": 4, "batch_size": 4, "beam": 1}
    zhaiyao.predict(model, texts, "whole.csv", **options)
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.predict(model, texts, "a.csv", on_progress=interrupt, **options)
    zhaiyao.predict(model, texts, "a.csv", **options)
    assert caplog.messages[:2] == caplog.messages[2:]

    caplog.clear()
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(
            pairs[:30], "m", steps=3, settings=tiny | {"max_source": 9}, on_progress=stop_at(1)
        )
    first = caplog.messages.copy()
    zhaiyao.train(pairs[:30], "m", resume=True)
    assert (caplog.messages, "Cut 30 sources" in caplog.text) == (2 * first, True)


def test_hidden_rows_are_named_and_are_no_examples(pairs, tiny, caplog):
    book = openpyxl.load_workbook(save_xlsx("a.xlsx", one=[("正文", "摘要"), *pairs[:60]]))
    for number in range(2, 62, 2):
        book.active.row_dimensions[number].hidden = True
    book.save("a.xlsx")
    trained = zhaiyao.train("a.xlsx", steps=1, settings=tiny).training.validation
    assert "read like the others: rows 2, 4, 6, 8, 10 and 25 more" in caplog.text
    for found in trained, zhaiyao.evaluate("lead", "a.xlsx"):
        shown = [*found.examples, *(row for rows in found.samples.values() for row in rows)]
        assert all(example.row % 2 for example in shown)
    assert len(shown) == 15


def test_fill_takes_its_budget_and_its_task_from_any_setting(save_csv, tiny):
    rows = [(f"第{i}盏灯。", f"Lamp number {i} is out." * (i > 1)) for i in range(20)]
    settings = tiny | {"time": "20m", "steps": 1}
    done = zhaiyao.fill(save_csv("a.csv", rows), "b.csv", preset="translator", settings=settings)
    model = zhaiyao.load(done.model)
    assert (model.settings.training.time, list(done.predictions)) == (1200, [1, 2])
    assert list(zhaiyao.fill("a.csv", "c.csv", start_from=model, steps=1).predictions) == [1, 2]


@pytest.mark.parametrize(
    ("output", "reference"),
    [
        ("きょうはあめがふっています", "きょうはゆきがふっています"),
        ("วันนี้ฝนตกหนักมาก", "วันนี้ฝนตกหนักจัง"),
    ],
)
def test_bleu_counts_the_characters_of_japanese_and_thai(output, reference):
    scores = zhaiyao.bleu([output], [reference])
    assert (50 < scores.bleu < 90, "tok:char" in scores.signature) == (True, True)


def test_texts_that_look_alike_score_alike():
    for text in "ทำน้ำแข็งตอนค่ำ", "がんばってください", "déjà vu à la fenêtre":
        apart = unicodedata.normalize("NFKD", text)
        assert zhaiyao.bleu([text], [apart]).bleu == pytest.approx(100)
        assert zhaiyao.rouge([text], [apart]).rouge2 == 100
