"""Real processes under torchrun, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch

import zhaiyao
from zhaiyao.distributed.torch_group import _explained
from zhaiyao.store.checkpoint import CHECKPOINT, read_checkpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")

SMALL = "--set embedding=8 --set decoder=8 --set valid_rows=8".split()
STEADY = "--set dropout=0 --set token_dropout=0 --set sampled_softmax=0".split()
_started = []


def torchrun(*arguments, options=("--standalone", "--nproc-per-node", 2), folder=None):
    words = "-m", "torch.distributed.run", "--local-addr=127.0.0.1", *options, "-m", "zhaiyao"
    process = subprocess.Popen(
        [sys.executable, *map(str, (*words, *arguments))],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        cwd=folder,
    )
    _started.append(process)
    return process


def two_nodes(*arguments, restarts=0):
    """Each has a folder of its own, as if on a machine of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = f"--nnodes 2 --master-addr 127.0.0.1 --master-port {port} --max-restarts {restarts}"
    for name in "01":
        Path(name).mkdir(exist_ok=True)
    return [
        torchrun(*arguments, options=[*shared.split(), "--node-rank", n], folder=n) for n in "01"
    ]


def finish(process):
    out, err = process.communicate(timeout=240)
    return process.returncode, out, err


def workers(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return sorted(int(pid) for task in tasks for pid in task.read_text().split())


def wait_for(path, process):
    while not Path(path).exists():
        assert process.poll() is None, finish(process)
        time.sleep(0.05)


def weights(folder):
    return safetensors.torch.load_file(Path(folder, "model.safetensors"))


def history(folder):
    return [json.loads(line) for line in Path(folder, "history.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def nothing_left_running():
    yield
    while _started:
        with _started.pop() as process:
            for pid in workers(process):
                os.kill(pid, signal.SIGKILL)
            process.kill()


@pytest.fixture
def table(save_csv, pairs):
    """With 8 held out, the last batch of 32 has one row, and so one process has none."""
    return save_csv("a.csv", [("正文", "摘要"), *pairs[:105]])


@pytest.mark.parametrize("task", ["summarize", "lm"])
def test_two_processes_equal_one(run, table, task):
    command = "train", table, "--task", task, "--source", 1, "--steps", 8, *SMALL, *STEADY
    command += "--set", "accumulate=2"
    status, out, err = finish(torchrun(*command, "--out", "two"))
    assert (status, err.count("Training on"), out.count("8 rows, ")) == (0, 1, 1), err
    assert run(*command, "--out", "one").status == 0
    torch.testing.assert_close(weights("two"), weights("one"), rtol=1e-3, atol=2e-4)
    assert history("two")[-1]["train_loss"] == pytest.approx(history("one")[-1]["train_loss"], 1e-5)


def test_two_nodes_agree_on_the_time_and_only_the_first_writes(table):
    nodes = two_nodes("train", table, "--out", "m", "--time", "4s", *SMALL, "--set", "patience=0")
    (first, _, err), (second, out, _) = map(finish, nodes)
    assert (first, second, out, list(Path("1").iterdir())) == (0, 0, "", []), err
    assert zhaiyao.load("0/m").predict(["车主反映怠速抖动。"])[0]


def test_all_stop_early_together(table):
    stuck = "--set learning_rate=1e-9 --set patience=1 --steps 9999".split()
    status, _, err = finish(torchrun("train", table, "--out", "m", *SMALL, *stuck))
    assert (status, "more training would not help" in err) == (0, True), err


def test_nodes_with_different_rows_are_refused(save_csv, pairs):
    for name, rows in ("0", pairs[:40]), ("1", pairs[1:41]):
        Path(name).mkdir()
        save_csv(f"{name}/a.csv", [("正文", "摘要"), *rows])
    for status, _, err in map(finish, two_nodes("train", "a.csv", "--out", "m", *SMALL)):
        assert (status, "different rows or settings" in err) == (1, True), err


def test_kills_and_interrupts_lose_nothing(table):
    command = "train", table, "--steps", 120, *SMALL, "--set", "patience=0", "--out"
    often = "--set", "checkpoint_every=0.2"
    assert finish(torchrun(*command, "whole"))[0] == 0

    nodes = two_nodes(*command, "m", *often, restarts=2)
    wait_for(f"0/m/{CHECKPOINT}", nodes[0])
    os.kill(workers(nodes[1])[0], signal.SIGKILL)
    (first, _, err), (second, _, _) = map(finish, nodes)
    assert (first, second, "Going on after step" in err) == (0, 0, True), err
    torch.testing.assert_close(weights("0/m"), weights("whole"), rtol=0, atol=0)

    process = torchrun(*command, "m", *often)
    wait_for(f"m/{CHECKPOINT}", process)
    os.kill(workers(process)[-1], signal.SIGINT)  # the one that does not write
    err = finish(process)[2]
    assert ("Interrupted." in err, "Another process" in err) == (True, False), err
    assert read_checkpoint(Path("m"))["state"]["schedule"]["step"] < 120
    assert finish(torchrun(*command, "m", "--resume"))[0] == 0
    torch.testing.assert_close(weights("m"), weights("whole"), rtol=0, atol=0)


def test_a_restart_never_takes_up_another_run(table, tiny):
    zhaiyao.train(table, "m", steps=1, settings=tiny)
    options = "--standalone", "--nproc-per-node", 2, "--max-restarts", 1
    status, _, err = finish(torchrun("train", table, "--out", "m", "--steps", 2, options=options))
    assert (status, err.count("holds a model"), history("m")[-1]["step"]) == (1, 2, 1), err


def test_shared_predictions_keep_their_order(run, folder, save_csv, new_pairs):
    rows = [(i, source * (i % 7 > 0)) for i, (source, _) in enumerate(new_pairs)]
    table = save_csv("a.csv", [("id", "记录"), *rows])
    nodes = two_nodes("predict", folder, table, "--out", "b.csv", "--confidence", "--n-best", 2)
    assert [finish(node)[0] for node in nodes] == [0, 0]
    run("predict", folder, table, "--out", "b.csv", "--confidence", "--n-best", 2)
    assert Path("0/b.csv").read_bytes() == Path("b.csv").read_bytes()
    assert not list(Path("1").iterdir())


def test_other_commands_are_not_run_several_times(run, monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    assert "Leave out torchrun" in run("evaluate", "lead", "a.csv").err


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        ("Connection closed by peer [127.0.0.1]:1", zhaiyao.InputError, "has ended"),
        ("Timed out waiting 1800000ms for recv", zhaiyao.InputError, "did not answer in time"),
        ("code: -98, name: EADDRINUSE", zhaiyao.InputError, "port is taken"),
        ("Unable to find address for: eth9", zhaiyao.InputError, "GLOO_SOCKET_IFNAME"),
        ("CUDA error: an illegal memory access", RuntimeError, "^CUDA error"),
    ],
)
def test_each_failure_is_told_as_what_it_is(error, kind, message):
    with pytest.raises(kind, match=message), _explained():
        raise RuntimeError(error)
