"""The cache of large corpora. Here a file counts as large from its first byte."""

import os
import re
import stat
import sys
from pathlib import Path

import pytest

import zhaiyao
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.i18n import using_language
from zhaiyao.results import DataProgress


@pytest.fixture
def large(monkeypatch):
    def large():
        monkeypatch.setattr("zhaiyao.io.files.MAX_IN_MEMORY", 1)
        monkeypatch.setattr("zhaiyao.io.text_files.MAX_IN_MEMORY", 1)
        monkeypatch.setattr("zhaiyao.io.disk_arrays.MAX_IN_MEMORY", 1)
        monkeypatch.setattr("zhaiyao.tables.table.CHUNK_BYTES", 9000)
        monkeypatch.setattr("zhaiyao.io.disk_arrays.CHUNK_BYTES", 9000)

    return large


@pytest.fixture
def table(save_csv, pairs):
    return save_csv("a.csv", [("正文", "摘要"), *pairs[:150], ("没有摘要", "")])


@pytest.fixture
def train(table, tiny):
    """Return a run's losses, and the stages that it went through first."""

    def train(out=None, settings=(), data=table, steps=3, **options):
        events, settings = [], tiny | dict(settings)
        model = zhaiyao.train(
            data, out, steps=steps, settings=settings, on_progress=events.append, **options
        )
        stages = {event.stage for event in events if isinstance(event, DataProgress)}
        return model.training.losses, stages & {"Tokenizing", "Encoding"}

    return train


def kinds(folder):
    return sorted(path.name.partition("-")[0] for path in folder.iterdir())


@pytest.mark.slow
def test_a_second_run_takes_the_same_batches_and_warnings_from_it(
    train, large, cache_folder, caplog
):
    cut = {"max_source": 50}
    expected, _ = train(settings=cut)
    assert not cache_folder.exists()
    warnings = caplog.messages.copy()
    assert len(warnings) == 2  # the empty row and the cuts
    large()
    assert train(settings=cut) == (expected, {"Tokenizing", "Encoding"})
    assert train(settings=cut) == (expected, set())
    assert caplog.messages == 3 * warnings


@pytest.mark.slow
def test_a_note_says_where_the_text_is_cached_and_how_to_clear_it(
    train, large, cache_folder, caplog
):
    caplog.set_level("INFO")
    train()
    assert "--clear" not in caplog.text
    large()
    train()
    assert re.search(rf"cache in {re.escape(str(cache_folder))}.*cache --clear", caplog.text)


@pytest.mark.slow
def test_the_data_and_the_settings_are_its_key(train, table, large, cache_folder):
    large()
    train()
    assert not train(settings={"learning_rate": 0.001, "training.batch_size": 8})[1]
    Path("noise.txt").write_text("患者", "utf-8")
    for change in {"tokens": "jieba"}, {"min_rows": 3}, {"seed": 1}, {"noise": "noise.txt"}:
        assert train(settings=change)[1]
    Path("noise.txt").write_text("车主", "utf-8")
    assert train(settings={"noise": "noise.txt"})[1]
    assert kinds(cache_folder).count("rows") == 1

    assert train(source="摘要", target="正文")[1]
    before = table.stat()
    table.write_bytes(table.read_bytes().replace("车".encode(), "船".encode(), 1))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert train()[1]


@pytest.mark.slow
def test_a_resumed_run_uses_the_cache(train, large, cache_folder):
    large()
    train("m")
    assert not train("m", steps=5, resume=True)[1]
    assert kinds(cache_folder) == ["ids", "rows", "split", "tokens"]


@pytest.mark.slow
def test_a_damaged_entry_is_made_again(train, large, cache_folder):
    large()
    expected = train()
    (ids,), (rows,) = cache_folder.glob("ids-*/sources"), cache_folder.glob("rows-*/about.json")
    ids.write_bytes(ids.read_bytes()[:-2])
    rows.write_text("{")
    assert train() == expected


@pytest.mark.skipif(sys.platform == "win32", reason="the folder is in the user's own profile")
@pytest.mark.slow
def test_only_its_owner_can_look_into_it(train, large, cache_folder):
    large()
    train()
    assert {stat.S_IMODE(p.stat().st_mode) for p in (cache_folder, *cache_folder.iterdir())} == {
        0o700
    }


@pytest.mark.slow
def test_the_cache_is_bounded_in_size_and_in_age(train, large, cache_folder, monkeypatch):
    large()
    expected, size = train()[0], zhaiyao.cache().size
    monkeypatch.setenv("ZHAIYAO_CACHE_GB", str(1.2 * size / 1e9))
    for seed in range(3):
        train(seed=seed)
        assert 0 < sum(file.stat().st_size for file in cache_folder.glob("*/*")) <= 1.2 * size
    assert not train(seed=2)[1]
    for about in cache_folder.glob("*/about.json"):
        os.utime(about, (0, about.stat().st_mtime - 31 * 86_400))
    assert zhaiyao.cache().size == 0
    for limit in "0", "1e-9":
        monkeypatch.setenv("ZHAIYAO_CACHE_GB", limit)
        assert (train()[0], kinds(cache_folder)) == (expected, [])


@pytest.mark.slow
def test_the_command_shows_it_and_clears_nothing_else(run, train, large, cache_folder):
    large()
    train()
    (cache_folder / "mine").mkdir()
    assert str(cache_folder) in run("cache").out
    assert len(kinds(cache_folder)) == 5
    assert (run("cache", "--clear").status, kinds(cache_folder)) == (0, ["mine"])


@pytest.mark.slow
def test_bad_rows_leave_nothing_and_a_bad_folder_stops_nothing(train, large, monkeypatch, caplog):
    large()
    with pytest.raises(zhaiyao.InputError, match="no column"):
        train(source="none")
    assert kinds(zhaiyao.cache().folder) == []
    monkeypatch.setenv("ZHAIYAO_CACHE", "a.csv/cache")
    assert len(train()[0]) == 3
    assert caplog.text.count("Cannot keep a cache") == 1


def test_findings_from_it_are_in_the_language_and_wording_of_the_reader(large, save_csv):
    def remedy(*wording):
        with using_language(*wording):
            loaded = DataOptions.from_arguments({"data": swapped}).read(Task.SUMMARIZE)
        assert loaded.key
        return next(f.remedy for f in loaded.rows.findings if f.kind == "swapped")

    swapped = save_csv("b.csv", [("source", "target"), ("短", "很长很长的一段话")])
    large()
    assert remedy("en").startswith("Name them with --source")
    assert remedy("en", True) == "Choose the text and summary columns."
    assert remedy("zh", True) == "请选择原文列和摘要列。"


def test_several_files_are_joined_again_if_one_changes(table, large, save_csv, pairs):
    def last_pair(pair):
        files = [table, save_csv("b.csv", [("正文", "摘要"), pair])]
        loaded = DataOptions.from_arguments({"data": files}).read(Task.SUMMARIZE)
        assert (bool(loaded.key), len(loaded.rows.pairs)) == (True, 151)
        last = list(loaded.rows.pairs)[-1]
        return last.source, *last.targets

    large()
    chosen = [pairs[200], pairs[201], pairs[200]]
    assert list(map(last_pair, chosen)) == chosen
