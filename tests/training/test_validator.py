"""Which rows are validated on, and what is shown of them."""

import openpyxl
import pytest

import zhaiyao
from tests.helpers import held_out
from tests.helpers.tables import save_xlsx


@pytest.mark.slow
def test_the_split_and_the_scored_rows_do_not_move_with_the_budget(pairs, tiny):
    settings = tiny | {"valid_rows": 500}
    budgets = {"time": 1}, {"time": 45, "steps": 1}, {"steps": 1}
    models = [zhaiyao.train(pairs[:300], settings=settings, **budget) for budget in budgets]
    assert held_out(models[0]) == held_out(models[1]) == held_out(models[2])
    assert [model.training.validation.rows for model in models] == [30] * 3


@pytest.mark.slow
def test_the_last_score_and_examples_are_those_of_the_model_as_it_is_saved(pairs, tiny):
    valid = [(f"型号AB{i}907每次{i}2.75mg，共{i}8600元，三天后复查", "复查") for i in range(1, 9)]
    model = zhaiyao.train(pairs[:100], valid=valid, steps=1, settings=tiny)
    last, again = model.training.validation, zhaiyao.evaluate(model, valid)
    assert (last.rougeL, last.examples) == (again.rougeL, again.examples)


@pytest.mark.slow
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
