"""Real processes under torchrun, on loopback."""

import json
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch

import zhaiyao
from tests.helpers.torchrun import ONE_NODE, finish
from zhaiyao.store.checkpoint import read_checkpoint

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        sys.platform != "linux", reason="uses Linux's loopback interface and signals"
    ),
]

SMALL = "--set embedding=8 --set decoder=8 --set valid_rows=8".split()
DETERMINISTIC = "--set dropout=0 --set token_dropout=0 --set sampled_softmax=0".split()
SIGNAL_AT_STEP = Path(__file__).with_name("signal_at_step.py")


def weights(folder):
    return safetensors.torch.load_file(Path(folder, "model.safetensors"))


def history(folder):
    return [json.loads(line) for line in Path(folder, "history.jsonl").read_text().splitlines()]


@pytest.fixture
def table(save_csv, pairs):
    """With 8 held out, the last batch of 32 has one row, and so one process has none."""
    return save_csv("a.csv", [("正文", "摘要"), *pairs[:105]])


@pytest.mark.parametrize("task", ["summarize", "lm"])
def test_two_processes_equal_one(torchrun, run, table, task):
    command = "train", table, "--task", task, "--source", 1, "--steps", 8, *SMALL, *DETERMINISTIC
    command += "--set", "accumulate=2"
    status, _, err = finish(torchrun.start(*command, "--out", "two"))
    assert (status, err.count("Training on"), err.count("Saved the model")) == (0, 1, 1), err
    assert run(*command, "--out", "one").status == 0
    torch.testing.assert_close(weights("two"), weights("one"), rtol=1e-3, atol=2e-4)
    assert history("two")[-1]["train_loss"] == pytest.approx(history("one")[-1]["train_loss"], 1e-5)


def test_two_nodes_agree_on_the_time_and_only_rank_0_writes(torchrun, table):
    nodes = torchrun.two_nodes(
        "train", table, "--out", "m", "--time", "4s", *SMALL, "--set", "patience=0"
    )
    (first, _, err), (second, out, _) = map(finish, nodes)
    assert (first, second, out, list(Path("1").iterdir())) == (0, 0, "", []), err
    assert zhaiyao.load("0/m").predict(["车主反映怠速抖动。"])[0]


def test_all_stop_early_together(torchrun, table):
    stuck = "--set learning_rate=1e-9 --set patience=1 --steps 9999".split()
    status, _, err = finish(torchrun.start("train", table, "--out", "m", *SMALL, *stuck))
    assert (status, "more training would not help" in err) == (0, True), err


def test_nodes_with_different_rows_are_refused(torchrun, save_csv, pairs):
    for name, rows in ("0", pairs[:40]), ("1", pairs[1:41]):
        Path(name).mkdir()
        save_csv(f"{name}/a.csv", [("正文", "摘要"), *rows])
    for status, _, err in map(finish, torchrun.two_nodes("train", "a.csv", "--out", "m", *SMALL)):
        assert (status, "different rows or settings" in err) == (1, True), err


def test_kills_and_interrupts_lose_nothing(torchrun, table):
    command = "train", table, "--steps", 50, *SMALL, "--set", "patience=0", "--out"
    every_step = "--set", "checkpoint_every=0.000001"
    assert finish(torchrun.start(*command, "whole"))[0] == 0

    killing = SIGNAL_AT_STEP, "SIGKILL", 10
    nodes = torchrun.two_nodes(*command, "m", *every_step, restarts=2, program=killing)
    (first, _, err), (second, _, _) = map(finish, nodes)
    assert (first, second) == (0, 0), err
    assert "Resuming after step 9 " in err
    torch.testing.assert_close(weights("0/m"), weights("whole"), rtol=0, atol=0)

    _, _, err = finish(torchrun.start(*command, "m", program=(SIGNAL_AT_STEP, "SIGINT", 10)))
    assert ("Interrupted." in err, "Another process" in err) == (True, False), err
    # Rank 0 may hear of it only in the next step.
    assert read_checkpoint(Path("m"))["state"]["schedule"]["step"] in (10, 11)
    assert finish(torchrun.start(*command, "m", "--resume"))[0] == 0
    torch.testing.assert_close(weights("m"), weights("whole"), rtol=0, atol=0)


def test_a_restart_never_resumes_another_run(torchrun, table, tiny):
    zhaiyao.train(table, "m", steps=1, settings=tiny)
    options = *ONE_NODE, "--max-restarts", 1
    status, _, err = finish(
        torchrun.start("train", table, "--out", "m", "--steps", 2, options=options)
    )
    assert (status, err.count("already contains a model"), history("m")[-1]["step"]) == (1, 2, 1), (
        err
    )


def test_sharded_predictions_keep_their_order(torchrun, run, folder, save_csv, new_pairs):
    rows = [(i, source if i % 7 else "") for i, (source, _) in enumerate(new_pairs)]
    table = save_csv("a.csv", [("id", "记录"), *rows])
    nodes = torchrun.two_nodes(
        "predict", folder, table, "--out", "b.csv", "--confidence", "--n-best", 2
    )
    assert [finish(node)[0] for node in nodes] == [0, 0]
    run("predict", folder, table, "--out", "b.csv", "--confidence", "--n-best", 2)
    assert Path("0/b.csv").read_bytes() == Path("b.csv").read_bytes()
    assert not list(Path("1").iterdir())
