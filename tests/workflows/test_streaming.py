"""Predicting and evaluating a chunk of rows at a time."""

import io
import sys
import tempfile
import tracemalloc
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao.inference.extractive import Lead
from zhaiyao.results import RowProgress
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table


@pytest.fixture
def small_chunks(monkeypatch):
    def small_chunks(rows=16):
        monkeypatch.setattr("zhaiyao.io.files.MAX_IN_MEMORY", 1000)
        monkeypatch.setattr("zhaiyao.io.text_files.MAX_IN_MEMORY", 1000)
        monkeypatch.setattr("zhaiyao.io.disk_arrays.MAX_IN_MEMORY", 1000)
        monkeypatch.setattr("zhaiyao.io.files._READ_BYTES", 20_000)
        monkeypatch.setattr("zhaiyao.tables.table._HEAD_ROWS", 50)
        monkeypatch.setattr("zhaiyao.inference.journal._SECONDS_BETWEEN_WRITES", 0)
        monkeypatch.setattr("zhaiyao.workflows.predict.DECODE_CHUNK_ROWS", rows)
        monkeypatch.setattr("zhaiyao.evaluation.evaluator.DECODE_CHUNK_ROWS", rows)

    return small_chunks


def save(name, pairs):
    if name.endswith(".txt"):
        Path(name).write_text("".join(f"{source}\n" for source, _ in pairs), "utf-8")
    else:
        write_table(Table("", ["正文", "摘要"], list(map(list, pairs))), Path(name))
    return name


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "txt"])
def test_chunking_changes_no_output_and_no_warning(run, folder, new_pairs, small_chunks, suffix):
    rows = [
        (source * (1, 0, 9)[i % 3], target) for i, (source, target) in enumerate(new_pairs[:41])
    ]
    command = "predict", folder, save(f"a.{suffix}", rows), "--confidence", "--n-best", 2
    expected, printed = run(*command, "--out", f"b.{suffix}"), run(*command)
    written = Path(f"b.{suffix}").read_bytes()
    assert expected.err.count("Cut ") == 1
    small_chunks()
    assert run(*command, "--out", f"b.{suffix}", "--overwrite") == expected
    assert (Path(f"b.{suffix}").read_bytes(), run(*command)) == (written, printed)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "txt"])
def test_memory_does_not_grow_with_the_rows(run, pairs, small_chunks, suffix):
    small_chunks(100)

    run("predict", "lead", save("first.csv", pairs[:9]), "--out", "imports.csv")

    def peak(times):
        name = save(f"{times}.{suffix}", pairs * times)
        return peak_of(lambda: run("predict", "lead", name, "--out", f"out-{name}"))

    assert peak(2) > peak(6) / 1.1
    assert len(read_table(f"out-6.{suffix}", ReadOptions()).rows) == 6 * len(pairs)


def test_an_interrupted_table_resumes_in_the_middle(new_pairs, small_chunks):
    small_chunks()
    worked, name = [], save("a.csv", new_pairs)

    class Counted(Lead):
        def decode_batches(self, jobs, n, settings):
            for i, job in reversed(list(enumerate(jobs))):
                worked.append(job.number)
                yield {i: next(super().decode_batches([job], n, settings))[0]}

    def interrupt(event):
        if isinstance(event, RowProgress) and event.done in (40, 100):
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            zhaiyao.predict(Counted(), name, "b.csv", on_progress=interrupt)
    assert zhaiyao.predict(Counted(), name, "b.csv") == zhaiyao.predict("lead", name)
    assert sorted(worked) == list(range(2, 202))


def test_a_fault_in_the_last_row_is_found_before_any_work(run, new_pairs, small_chunks):
    small_chunks()
    with Path(save("a.csv", new_pairs)).open("ab") as file:
        file.write(b"a,b,c")
    outcome = run("predict", "lead", "a.csv")
    assert (outcome.status, outcome.out, "row 202: 3 fields" in outcome.err) == (2, "", True)


def test_a_file_that_changes_meanwhile_is_refused(new_pairs, small_chunks):
    small_chunks()
    table = read_table(save("a.csv", new_pairs), ReadOptions())
    save("a.csv", new_pairs[1:])
    with pytest.raises(zhaiyao.InputError, match="has changed"):
        list(table.rows)


def test_a_long_pipe_leaves_no_copy(run, new_pairs, small_chunks, monkeypatch, tmp_path):
    small_chunks()
    data = Path(save("a.txt", new_pairs)).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run("predict", "lead", "-").out == run("predict", "lead", "a.txt").out
    assert list(Path().iterdir()) == [Path("a.txt")]


@pytest.mark.slow
@pytest.mark.parametrize("metric", [["rouge"], ["bleu", "chrf", "bleu-k"]])
def test_chunking_changes_no_evaluation(new_pairs, small_chunks, monkeypatch, metric):
    def evaluated():
        return zhaiyao.evaluate("lead", save("a.csv", new_pairs), against="textrank", metric=metric)

    expected = evaluated()
    small_chunks()
    assert evaluated() == expected
    monkeypatch.setattr("zhaiyao.evaluation.evaluator._SAMPLE", 150)
    found = evaluated()
    assert (found.rows, sum(band.rows for band in found.by_length)) == (200, 150)
    assert (found.values, found.against) == (expected.values, expected.against)
