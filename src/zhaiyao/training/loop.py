"""The training loop. Between any two of its moves, all of its state can be saved and restored."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config import TrainingSettings
from zhaiyao.contract import EOS, Network, State, arrays_of, with_arrays
from zhaiyao.data.batches import Dataset, Epochs
from zhaiyao.interrupts import uninterrupted
from zhaiyao.models.devices import random_state, set_random_state
from zhaiyao.results import Evaluation, Finding, OnProgress, TrainingProgress, Validation
from zhaiyao.training.forcing import teacher_forcing
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule

DIVERGED = "not finite"
_MOST_FAILED_STEPS = 20  # in a row


class Verdict(NamedTuple):
    """A network's loss on the validation rows, its scores, and what is wrong with its outputs."""

    loss: float
    scores: Evaluation
    symptoms: list[Finding]


Judge: TypeAlias = Callable[[Network], Verdict | None]
"""Returns None for a network whose loss is not finite."""


class Trainer:
    """Trains a `contract.Network`. See `Optimizer` for `frozen`, and `Schedule` for `afterwards`.

    Attributes:
        losses: that of each step, or NaN where the step was skipped as not finite.
        verdict: on the weights that are kept.
        stopped: why it has ended, if it has.
        working: the seconds spent on steps.
    """

    def __init__(
        self,
        network: nn.Module,
        data: Dataset,
        judge: Judge,
        settings: TrainingSettings,
        frozen: Mapping[Tensor, Tensor],
        afterwards: float = 0,
    ) -> None:
        self._network, self._judge, self._settings = network.train(), judge, settings
        self._device = next(network.parameters()).device
        self._optimizer = Optimizer(network, settings, frozen)
        self._batches = Epochs(data, settings.seed)
        self._carried: State = None
        self._kept: dict[str, Tensor] = {}
        self.schedule = Schedule(settings, data.tokens, data.steps, afterwards)
        self.history: list[Validation] = []
        self.losses: list[float] = []
        self.verdict: Verdict | None = None
        self.stopped: str | None = None
        self.working = 0.0

    def fit(self, on_progress: OnProgress, checkpoint: Callable[[], None]) -> None:
        """Train to the end. An interrupt never lands within a step."""
        self.schedule.start()
        while not self.stopped or self.schedule.unvalidated:
            if self.stopped or self.schedule.validation_due():
                began = time.perf_counter()
                verdict = self._judge(cast(Network, self._optimizer.averaged))
                with uninterrupted():
                    self._note(verdict, time.perf_counter() - began)
                if verdict:
                    on_progress(self.history[-1])
            else:
                with uninterrupted():
                    self._step()
                on_progress(self._progress())
            if not self.stopped and self.schedule.checkpoint_due():
                checkpoint()

    @property
    def weights(self) -> Mapping[str, Tensor]:
        """The weights that it would keep if it ended now."""
        settled = self._settings.keep == "best" or self.stopped
        return self._kept if self._kept and settled else self._optimizer.averaged.state_dict()

    @contextmanager
    def kept_network(self) -> Iterator[Network]:
        """Lend a network in evaluation mode that has the weights to keep."""
        averaged, before = self._optimizer.averaged, self._optimizer.snapshot()
        try:
            averaged.load_state_dict(self._kept)
            yield cast(Network, averaged)
        finally:
            averaged.load_state_dict(before)

    def finished_network(self) -> Network:
        """Return a network with the weights to keep. The trainer's own state stays as it is."""
        with self.kept_network() as network:
            self._network.eval()
            return copy.deepcopy(network)

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs, as tensors and as values that JSON can hold."""
        return {
            "weights": self._network.state_dict(),
            "kept": self._kept,
            "optimizer": self._optimizer.state(),
            "schedule": self.schedule.state(),
            "batches": self._batches.state(),
            "carried": arrays_of(self._carried),
            "random": random_state(self._device),
            "history": list(map(asdict, self.history)),
            "losses": torch.tensor(self.losses),
            "stopped": self.stopped,
            "working": self.working,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved state. One that had not stopped is held to this trainer's budget."""
        if state["kept"]:  # judged anew, so that no text of the user's has to be saved
            self._kept = state["kept"]
            with self.kept_network() as network:
                self.verdict = self._judge(network)
        self._network.load_state_dict(state["weights"])
        self._optimizer.restore(state["optimizer"])
        self._batches.restore(state["batches"])
        if state["carried"]:
            _, like = cast(Network, self._network).start(torch.tensor([[EOS]], device=self._device))
            self._carried = with_arrays(like, (part.to(self._device) for part in state["carried"]))
        self.history = [Validation(**validation) for validation in state["history"]]
        self.losses, self.working = state["losses"].tolist(), state["working"]
        set_random_state(state["random"], self._device)
        self.schedule.restore(state["schedule"])
        self.stopped = state["stopped"] or self.schedule.spent()

    def _step(self) -> None:
        began, schedule = time.perf_counter(), self.schedule
        forcing = teacher_forcing(self._settings, schedule.done or 0)
        loss = cast(Network, self._network).loss(next(self._batches), self._carried, forcing)
        mean = loss.total / loss.tokens
        taken = self._optimizer.update(mean, schedule.learning_rate)
        self._carried = loss.state if self._settings.carry_state else None
        self.losses.append(mean.item() if taken else math.nan)
        schedule.advance(int(loss.tokens))
        self.working += time.perf_counter() - began
        failed = sum(map(math.isnan, self.losses[-_MOST_FAILED_STEPS:]))
        self.stopped = DIVERGED if failed == _MOST_FAILED_STEPS else schedule.spent()

    def _progress(self) -> TrainingProgress:
        schedule = self.schedule
        return TrainingProgress(
            schedule.step,
            schedule.epoch,
            _mean(self.losses[-20:]),
            schedule.tokens / self.working,
            schedule.done,
            schedule.seconds_left,
        )

    def _note(self, verdict: Verdict | None, cost: float) -> None:
        schedule, earlier = self.schedule, self.history
        if not verdict:
            schedule.validated(-math.inf, math.inf, cost)
            self.stopped = DIVERGED
            return
        loss, scores, symptoms = verdict
        best = schedule.validated(scores.merit, loss, cost)
        if best or self._settings.keep == "last":
            self._kept, self.verdict = self._optimizer.snapshot(), verdict
        self.history.append(
            Validation(
                schedule.step,
                schedule.epoch,
                schedule.seconds,
                _mean(self.losses[earlier[-1].step if earlier else 0 :]),
                loss,
                scores.values[scores.main],
                best,
                scores.main,
                scores.accuracy,
                [symptom.kind for symptom in symptoms],
            )
        )
        self.stopped = self.stopped or schedule.spent() or schedule.stalled()


def _mean(losses: list[float]) -> float:
    finite = list(filter(math.isfinite, losses))
    return float(np.mean(finite)) if finite else math.nan
