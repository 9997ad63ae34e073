from pathlib import Path

import openpyxl
import pytest

import zhaiyao
from zhaiyao import InputError


@pytest.fixture
def rows(pairs):
    return [(i // 4, source, target if i % 5 else None) for i, (source, target) in enumerate(pairs)]


@pytest.mark.slow
def test_the_rows_without_a_summary_get_one(run, rows, pairs):
    book = openpyxl.Workbook()
    for row in [
        ("病历号", "正文", "摘要"),
        *rows[:600],
        (999, None, None),
        (0, rows[0][1], "#N/A"),
    ]:
        book.active.append(row)
    book.save("a.xlsx")
    status, out, err = run("fill", "a.xlsx", "--out", "b.xlsx", "--steps", 120, "--group", "病历号")
    assert (status, "ROUGE-L" in out, "121 rows to fill in" in err) == (0, True, True)
    assert "Skipped 1 row" in err
    header, *done, no_text, failed_lookup = openpyxl.load_workbook("b.xlsx").active.values
    assert (header[3], no_text[3], failed_lookup[3]) == ("prediction", None, done[0][3])
    assert [row[:3] for row in done] == rows[:600]
    assert all(bool(row[2]) != bool(row[3]) for row in done)
    hidden = [target for _, target in pairs[:600:5]]
    assert zhaiyao.rouge([row[3] for row in done[::5]], hidden).rougeL > 80
    assert zhaiyao.load("b.model").predict([rows[0][1]]) == [done[0][3]]


@pytest.mark.slow
def test_a_group_stays_on_one_side(pairs, tiny):
    rows = [{"car": i % 2, "text": s, "summary": t} for i, (s, t) in enumerate(pairs[:40])]
    rows.append({"text": "怠速抖动"})
    options = {"steps": 1, "settings": tiny | {"valid_rows": 99}}
    alone = zhaiyao.fill(rows, "a.csv", **options)
    grouped = zhaiyao.fill(rows, "b.csv", group="car", **options)
    assert (alone.training.validation.rows, grouped.training.validation.rows) == (4, 20)
    assert list(grouped.predictions) == [41]


@pytest.mark.slow
def test_fill_resumes_with_its_first_budget(rows, tiny, stop_at):
    rows = [row[1:] for row in rows[:40]]
    with pytest.raises(KeyboardInterrupt, match=r"saved in a\.model"):
        zhaiyao.fill(rows, "a.csv", settings=tiny, on_progress=stop_at(2))
    assert (Path("a.csv").exists(), zhaiyao.load("a.model").settings.training.time) == (False, 240)
    assert len(zhaiyao.fill(rows, "a.csv", resume=True, steps=4).predictions) == 8


def test_what_would_fail_is_refused_before_training(pairs):
    Path("taken.csv").write_text("mine")
    for data, out, message in [
        (pairs, "a.csv", "none to fill in"),
        ([(source, "") for source, _ in pairs], "taken.csv", "--overwrite"),
        ([*pairs, ("甲", "")], "taken.csv", "--overwrite"),
    ]:
        with pytest.raises(InputError, match=message):
            zhaiyao.fill(data, out)
    with pytest.raises(InputError, match="No row"):
        zhaiyao.fill([(source, "") for source, _ in pairs], "a.csv", start_from="none")
    assert [path.name for path in Path().iterdir()] == ["taken.csv"]


def test_fill_takes_its_budget_and_its_task_from_any_setting(save_csv, tiny):
    rows = [(f"第{i}盏灯。", f"Lamp number {i} is out." if i > 1 else "") for i in range(20)]
    settings = tiny | {"time": "20m", "steps": 1}
    done = zhaiyao.fill(save_csv("a.csv", rows), "b.csv", preset="translator", settings=settings)
    model = zhaiyao.load(done.model)
    assert (model.settings.training.time, list(done.predictions)) == (1200, [1, 2])
    assert list(zhaiyao.fill("a.csv", "c.csv", start_from=model, steps=1).predictions) == [1, 2]
