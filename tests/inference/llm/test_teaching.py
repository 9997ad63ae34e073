"""A teacher's labels, and the student that learns from them."""

import csv
from pathlib import Path

import pytest

import zhaiyao
from tests.helpers.chat_server import error
from zhaiyao import InputError
from zhaiyao.data.pairs import Pair
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.workflows.distillation.student import train_student
from zhaiyao.workflows.distillation.teaching import Teacher

ROW = "三号楼没有热水，已经3天了，请尽快来修。"
PLACES = [f"{a}{b}小区" for a in "东西南北新老" for b in ("湖", "山", "河", "林", "城", "园", "景")]
FAULTS = "电梯故障", "管道堵塞", "水管漏水", "垃圾堆积"
MESSAGES = [
    f"{place}{FAULTS[i % 4]}，居民多次反映，物业一直拖延，希望有关部门尽快派人处理。"
    for i, place in enumerate(PLACES)
]


def read(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def fill(run, server, save_csv):
    def fill(labelled, *flags):
        rows = [(text, text.split("，")[0] * (i < labelled)) for i, text in enumerate(MESSAGES)]
        save_csv("in.csv", [("正文", "摘要"), *rows])
        teacher = "--teacher", "llm:x", "--llm-url", f"http://me:hunter2@{server.host}/v1"
        return run("fill", "in.csv", "--out", "out.csv", "--steps", 2, *teacher, *flags)

    return fill


def test_no_text_is_chosen_twice_or_is_the_persons():
    texts = ["", MESSAGES[0] + " ", MESSAGES[1], MESSAGES[1], MESSAGES[2]]
    teacher = Teacher.of(zhaiyao.load("lead"), [Pair(9, MESSAGES[0], ["摘要"])])
    jobs = teacher.choose([DecodeJob(i, text) for i, text in enumerate(texts)])
    assert [job.number for job in jobs] == [2, 4]
    assert teacher.sending(jobs) is None


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("三号楼没有热水", None),
        ("三号楼停水30天", "not in source: 30天"),
        ("三号楼（没有热水", "ill-formed"),
        ("这是一条居民留言，" + ROW, "longer than its source"),
        ("", "the reply was empty"),
    ],
)
def test_a_label_that_fails_a_check_is_dropped(server, llm, reply, reason):
    server.respond = lambda request: reply
    labels = Teacher.of(llm()).label([DecodeJob(7, ROW)])
    assert labels.kept == ({} if reason else {7: reply})
    assert [label.reasons for label in labels.dropped.values()] == [[reason]] * bool(reason)


@pytest.mark.slow
def test_fill_marks_the_teachers_rows_and_scores_only_the_persons(fill, server):
    outcome = fill(6, "--teacher-rows", 10)
    rows = read("out.csv")
    taught = [row for row in rows if "written by the teacher" in row["review"]]
    assert [bool(row["prediction"]) for row in rows] == [False] * 6 + [True] * 36
    assert [row["prediction"] for row in taught] == [row["正文"].split("，")[0] for row in taught]
    assert sorted(server.texts) == sorted([*(row["正文"] for row in taught), *MESSAGES[:6]])
    assert len(taught) == 10
    for request in server.requests:
        assert {source for source, _ in request.examples} <= set(MESSAGES[:6]) - {request.text}
    assert "On 6 rows that you labelled" in outcome.err
    assert "100.0 for the teacher" in outcome.err
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)

    again = fill(6, "--teacher-rows", 10, "--resume", "--overwrite")
    assert (again.status, len(server.texts), read("out.csv")) == (0, 16, rows)


@pytest.mark.slow
def test_the_next_round_reuses_the_teachers_labels(fill, run, server, save_csv):
    fill(0, "--teacher-rows", 4, "--lang", "zh")
    rows, first = read("out.csv"), set(server.texts)
    corrected = next(row for row in rows if row["正文"] in first)
    corrected["prediction"] = "物业拖延"
    save_csv("out.csv", [list(rows[0]), *(row.values() for row in rows)])
    teacher = "--teacher", "llm:x", "--llm-url", server.url, "--teacher-rows", 4
    run("fill", "out.csv", "--out", "next.csv", "--steps", 2, *teacher)
    assert len(server.texts) == len(set(server.texts)) == 5
    taught = {row["正文"] for row in read("next.csv") if "teacher" in row["review"]}
    assert taught == set(server.texts) - {corrected["正文"]}
    assert "in 4 rows will be replaced" in run("fill", "next.csv", "--out", "last.csv").err


@pytest.mark.slow
def test_with_no_labelled_rows_the_figure_is_agreement(fill):
    assert "Agreement with the teacher" in fill(0).err
    assert all("written by the teacher" in row["review"] for row in read("out.csv"))
    assert "only agreement" in Path("out.model/report.html").read_text("utf-8")


@pytest.mark.slow
def test_nothing_is_sent_if_the_result_could_not_be_saved(fill, server):
    Path("out.csv").touch()
    assert (fill(6).status, server.requests) == (2, [])


@pytest.mark.slow
def test_a_teacher_with_no_usable_labels(fill, server):
    server.respond = lambda request: ""
    assert "Too few of the teacher's labels" in fill(0).err
    assert not Path("out.csv").exists()
    server.respond = lambda request: error(401) if request.text in MESSAGES[:6] else ""
    outcome = fill(6)
    assert "only yours are trained on" in outcome.err
    assert "could not be scored" in outcome.err
    assert all(row["prediction"] for row in read("out.csv")[6:])


@pytest.mark.slow
def test_a_local_teacher_and_a_student_from_scratch(tiny):
    rows = [
        {"text": f"Pump {i} leaks oil. Please send somebody.", "summary": f"Pump {i}" * (i < 4)}
        for i in range(12)
    ]
    done = zhaiyao.fill(rows, "out.csv", teacher="lead", teacher_rows=5, steps=2, settings=tiny)
    assert (len(done.teaching.labels.kept), len(done.predictions)) == (5, 8)
    assert done.teaching.scores.rows == done.training.validation.rows == 4


@pytest.mark.slow
def test_the_persons_style_wins_over_the_teachers():
    """The teacher has twice the rows. The run has a fixed seed."""
    pairs = [Pair(i, text, [text.split("，")[0]]) for i, text in enumerate(MESSAGES, 1)]
    styled = [pair._replace(targets=[f"关于{pair.targets[0]}的反映"]) for pair in pairs[:12]]
    student = train_student(styled, pairs[12:36])
    outputs = student.predict(MESSAGES[36:])
    assert sum(output.startswith("关于") for output in outputs) > len(outputs) / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"teacher_rows": 5}, "needs --teacher"), ({"instruction": "短"}, "applies only")],
)
def test_a_teachers_options_need_one(options, message):
    with pytest.raises(InputError, match=message):
        zhaiyao.fill(MESSAGES, "out.csv", **options)
