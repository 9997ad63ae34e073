"""The training loop."""

import copy
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias, cast

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config import TrainingSettings
from zhaiyao.contract import Ids, Network
from zhaiyao.data.batches import Examples
from zhaiyao.results import Evaluation, OnProgress, Training, TrainingProgress, Validation
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule

Judge: TypeAlias = Callable[[Network], tuple[float, Evaluation]]
"""Returns a network's score on the validation rows by the task's metric, and the details."""


def fit(
    network: nn.Module,
    train: Examples,
    valid: Examples,
    judge: Judge,
    settings: TrainingSettings,
    on_progress: OnProgress,
) -> Training:
    """Train a `contract.Network`, and leave it with the weights that scored best."""
    optimizer = Optimizer(network, settings)
    sizes = settings.batch_size, settings.batch_tokens
    schedule = Schedule(settings, len(train), len(train.plan(*sizes)))
    history: list[Validation] = []
    losses: list[float] = []  # since the last validation
    tokens, working, stopped = 0, 0.0, None
    batches = _endless(train, settings)

    network.train()
    while not stopped:
        began, rows = time.perf_counter(), next(batches)
        loss, count = _loss(network, train, rows)
        optimizer.update(loss / count, schedule.learning_rate)
        schedule.advance(len(rows))
        losses.append((loss / count).item())
        tokens, working = tokens + int(count), working + time.perf_counter() - began
        on_progress(
            TrainingProgress(
                schedule.step,
                schedule.epoch,
                float(np.mean(losses[-20:])),
                tokens / working,
                schedule.done,
                schedule.seconds_left,
            )
        )

        stopped = schedule.spent()
        if not (stopped or schedule.validation_due()):
            continue
        began = time.perf_counter()
        valid_loss = _mean_loss(optimizer.averaged, valid, settings)
        score, evaluation = judge(cast(Network, optimizer.averaged))
        schedule.validated(score, valid_loss, time.perf_counter() - began)
        best = all((score, -valid_loss) > (old.score, -old.valid_loss) for old in history)
        if best:
            kept = copy.deepcopy(optimizer.averaged.state_dict()), evaluation
        place = schedule.step, schedule.epoch, schedule.seconds
        history.append(Validation(*place, float(np.mean(losses)), valid_loss, score, best))
        on_progress(history[-1])
        losses = []
        stopped = stopped or schedule.spent() or ("no gain" if schedule.stalled() else None)

    network.eval().load_state_dict(kept[0])
    return Training(
        steps=schedule.step,
        epochs=schedule.epoch,
        seconds=schedule.seconds,
        rows_per_second=schedule.epoch * len(train) / working,
        tokens_per_second=tokens / working,
        stopped=stopped,
        history=history,
        validation=kept[1],
    )


def _endless(examples: Examples, settings: TrainingSettings) -> Iterator[Ids]:
    rng = np.random.default_rng(settings.seed)
    while True:
        yield from examples.plan(settings.batch_size, settings.batch_tokens, rng)


def _loss(network: nn.Module, examples: Examples, rows: Ids) -> tuple[Tensor, Tensor]:
    device = next(network.parameters()).device
    batch = (torch.from_numpy(ids).to(device) for ids in examples.batch(rows))
    return cast(Network, network).loss(*batch)


@torch.inference_mode()
def _mean_loss(network: nn.Module, examples: Examples, settings: TrainingSettings) -> float:
    plan = examples.plan(2 * settings.batch_size, settings.batch_tokens)
    sums, counts = zip(*(_loss(network, examples, rows) for rows in plan), strict=True)
    return float(sum(sums) / sum(counts))
