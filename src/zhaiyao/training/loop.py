"""The training loop."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias, cast

import numpy as np
from torch import Tensor, nn

from zhaiyao.config import TrainingSettings
from zhaiyao.contract import Batch, Network
from zhaiyao.data.batches import Dataset
from zhaiyao.results import Evaluation, OnProgress, Training, TrainingProgress, Validation
from zhaiyao.training.forcing import teacher_forcing
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule

Judge: TypeAlias = Callable[[Network], tuple[float, Evaluation]]
"""Returns a network's loss on the validation rows, and its scores by the task's metrics."""


def fit(
    network: nn.Module,
    data: Dataset,
    judge: Judge,
    settings: TrainingSettings,
    on_progress: OnProgress,
    frozen: Mapping[Tensor, Tensor],
) -> Training:
    """Train a `contract.Network`, and leave it with the weights to keep. See `Optimizer` too."""
    optimizer = Optimizer(network, settings, frozen)
    schedule = Schedule(settings, data.tokens, data.steps)
    history: list[Validation] = []
    losses: list[float] = []
    tokens, working, stopped, state = 0, 0.0, None, None
    batches, record = _endless(data, settings.seed), None

    network.train()
    while not stopped:
        began, forcing = time.perf_counter(), teacher_forcing(settings, schedule.done or 0)
        total, count, _, state = cast(Network, network).loss(next(batches), state, forcing)
        optimizer.update(total / count, schedule.learning_rate)
        schedule.advance(int(count))
        losses.append((total / count).item())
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
        valid_loss, scores = judge(cast(Network, optimizer.averaged))
        schedule.validated(scores.merit, valid_loss, time.perf_counter() - began)
        best = record is None or (scores.merit, -valid_loss) > record
        if best:
            record = scores.merit, -valid_loss
        if best or settings.keep == "last":
            kept = copy.deepcopy(optimizer.averaged.state_dict()), scores
        history.append(
            Validation(
                schedule.step,
                schedule.epoch,
                schedule.seconds,
                float(np.mean(losses[history[-1].step if history else 0 :])),
                valid_loss,
                scores.values[scores.main],
                best,
                scores.main,
                scores.accuracy,
            )
        )
        on_progress(history[-1])
        stopped = stopped or schedule.spent() or ("no gain" if schedule.stalled() else None)

    network.eval().load_state_dict(kept[0])
    return Training(
        steps=schedule.step,
        epochs=schedule.epoch,
        seconds=schedule.seconds,
        rows_per_second=schedule.epoch * data.rows / working,
        tokens_per_second=tokens / working,
        stopped=stopped,
        losses=losses,
        history=history,
        validation=kept[1],
    )


def _endless(data: Dataset, seed: int) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    while True:
        yield from data.batches(rng)
