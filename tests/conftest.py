import csv
import os
import signal
import socket
import threading
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from hypothesis import settings

import zhaiyao
from tests.helpers.torchrun import Torchrun
from zhaiyao.cli.main import main
from zhaiyao.tables.sample import sample_table

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["ZHAIYAO_LANG"] = "en"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home") / "cache"
    monkeypatch.setenv("ZHAIYAO_CACHE", str(folder))
    monkeypatch.delenv("ZHAIYAO_CACHE_GB", raising=False)
    return folder


@pytest.fixture
def run(capsys):
    """Run a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def pairs():
    return [(row[2], row[3]) for row in sample_table(1200, seed=1).rows]


@pytest.fixture(scope="session")
def new_pairs():
    return [(row[2], row[3]) for row in sample_table(200, seed=2).rows]


@pytest.fixture(scope="session")
def tiny():
    """Settings for tests that need a run and not a good model."""
    return {"embedding": 8, "encoder": 8, "decoder": 8, "valid_rows": 8}


@pytest.fixture(scope="session")
def folder(tmp_path_factory, pairs):
    """The default network, which has learnt the sample from scratch."""
    path = tmp_path_factory.mktemp("trained") / "model"
    rows = [{"记录": source, "结论": target} for source, target in pairs]
    zhaiyao.train(rows, path, source="记录", target="结论", steps=200, start_from="none")
    return path


@pytest.fixture(scope="session")
def model(folder):
    return zhaiyao.load(folder, "cpu")


@pytest.fixture(scope="session")
def raw_model(pairs, tiny):
    """A model after a single step, whose outputs are never replaced by extracted clauses."""
    return zhaiyao.train(pairs[:100], steps=1, settings=tiny | {"faithful": False}, device="cpu")


@pytest.fixture(scope="session")
def serving():
    """Run the application in a thread, on a free port, and give its address."""
    # Imported here, so that the GPU tests run without the server's dependencies.
    import uvicorn

    from zhaiyao.server.app import create_app

    @contextmanager
    def serving(model, **options):
        config = uvicorn.Config(create_app(model, **options), log_config=None)
        server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()

    return serving


@pytest.fixture(scope="session")
def address(serving, model):
    with serving(model) as address:
        yield address


@pytest.fixture
def torchrun():
    with Torchrun() as launcher:
        yield launcher


@pytest.fixture
def stop_at():
    """Make a progress callback that sends this process a signal after some step."""

    def stop_at(step, number=signal.SIGINT):
        def on_progress(event):
            if getattr(event, "step", None) == step:
                signal.raise_signal(number)

        return on_progress

    return stop_at


@pytest.fixture
def save_csv(tmp_path):
    def save(name, rows, encoding="utf-8", **dialect):
        with (tmp_path / name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
        return tmp_path / name

    return save
