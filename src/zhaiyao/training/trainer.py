"""The training loop. Between any two of its moves, all of its state can be saved and restored."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias, cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import EOS, Network, arrays_of, with_arrays
from zhaiyao.data.batches import Dataset, Epochs
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.interrupts import uninterrupted
from zhaiyao.models.devices import copy_of, random_state, set_random_state
from zhaiyao.progress import report
from zhaiyao.results import Evaluation, Finding, TrainingProgress, Validation
from zhaiyao.training.gradients import GradientAccumulator
from zhaiyao.training.losses import RECENT, LossHistory
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule
from zhaiyao.training.scheduled_sampling import teacher_forcing

DIVERGED = "not finite"


class ValidationResult(NamedTuple):
    """A network's loss on the validation rows, its scores, and what is wrong with its outputs."""

    loss: float
    scores: Evaluation
    symptoms: list[Finding]


ValidateFunction: TypeAlias = Callable[[Network], ValidationResult | None]
"""Returns None for a network whose loss is not finite."""


class Trainer:
    """Trains a `contract.Network`. See `Optimizer` for `frozen`, and `Schedule` for `afterwards`.

    Attributes:
        verdict: on the weights that are kept.
        stopped: why it has ended, if it has.
        working: the seconds spent on steps.
    """

    def __init__(
        self,
        network: nn.Module,
        data: Dataset,
        judge: ValidateFunction,
        settings: TrainingSettings,
        frozen: Mapping[Tensor, Tensor],
        process_group: ProcessGroup,
        afterwards: float = 0,
    ) -> None:
        self._network, self._judge, self._settings = network.train(), judge, settings
        self._device, self._process_group = next(network.parameters()).device, process_group
        self._gradients = GradientAccumulator(network, settings, process_group)
        self._optimizer = Optimizer(network, settings, frozen)
        self._batches, self._losses = Epochs(data, settings.seed), LossHistory()
        self._kept: dict[str, Tensor] = {}
        steps = math.ceil(data.steps / settings.accumulate)
        self.schedule = Schedule(settings, data.tokens, steps, afterwards, process_group.clock)
        self.history: list[Validation] = []
        self.verdict: ValidationResult | None = None
        self.stopped: str | None = None
        self.working = 0.0

    def fit(self, checkpoint: Callable[[], None]) -> None:
        """Train to the end. An interrupt never lands within a step.

        A team has one clock, one loss and one verdict, so all of its processes decide alike.
        """
        with self._process_group.deferred_interrupts() as stop_if_told:
            self.schedule.start()
            while not self.stopped or self.schedule.unvalidated:
                if self.stopped or self.schedule.validation_due():
                    self._validate()
                else:
                    with uninterrupted():
                        self._step()
                    report(self._progress())
                stop_if_told()
                if not self.stopped and self.schedule.checkpoint_due():
                    self._losses.read()
                    checkpoint()

    @property
    def losses(self) -> list[float]:
        """That of each step, or NaN where the step was skipped as not finite."""
        return self._losses.read()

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
            return cast(Network, copy_of(cast(nn.Module, network)))

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs, as tensors and as values that JSON can hold."""
        return {
            "weights": self._network.state_dict(),
            "kept": self._kept,
            "optimizer": self._optimizer.state(),
            "schedule": self.schedule.state(),
            "batches": self._batches.state(),
            "carried": arrays_of(
                self._gradients.carried if self._process_group.size == 1 else None
            ),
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
        if state["carried"] and self._process_group.size == 1:
            _, like = cast(Network, self._network).start(torch.tensor([[EOS]], device=self._device))
            parts = (part.to(self._device) for part in state["carried"])
            self._gradients.carried = with_arrays(like, parts)
        self.history = [Validation(**validation) for validation in state["history"]]
        self._losses, self.working = LossHistory(state["losses"].tolist()), state["working"]
        set_random_state(state["random"], self._device)
        self.schedule.restore(state["schedule"])
        self.stopped = state["stopped"] or self.schedule.spent()

    def _step(self) -> None:
        began, schedule, settings = time.perf_counter(), self.schedule, self._settings
        if (
            self._process_group.size > 1
        ):  # each drops other units, and has no state of its own to save
            torch.manual_seed(hash((settings.seed, schedule.step, self._process_group.rank)))
        batches = [next(self._batches) for _ in range(settings.accumulate)]
        loss, tokens = self._gradients.backward(
            batches, teacher_forcing(settings, schedule.done or 0)
        )
        self._losses.add(self._optimizer.update(loss, schedule.learning_rate))
        self._process_group.sync_clock()
        schedule.advance(tokens)
        self.working += time.perf_counter() - began
        self.stopped = DIVERGED if self._losses.diverged else schedule.spent()

    def _validate(self) -> None:
        waited = time.perf_counter()
        self._losses.read()  # a GPU finishes its steps
        self.working += time.perf_counter() - waited
        began = self._process_group.clock()
        verdict = self._judge(cast(Network, self._optimizer.averaged))
        self._process_group.sync_clock()
        with uninterrupted():
            self._note(verdict, self._process_group.clock() - began)
        if verdict:
            report(self.history[-1])

    def _progress(self) -> TrainingProgress:
        schedule = self.schedule
        return TrainingProgress(
            schedule.step,
            schedule.epoch,
            self._losses.mean(-RECENT),
            schedule.tokens / self.working,
            schedule.done,
            schedule.seconds_left,
        )

    def _note(self, verdict: ValidationResult | None, cost: float) -> None:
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
                self._losses.mean(earlier[-1].step if earlier else 0),
                loss,
                scores.values[scores.main],
                best,
                scores.main,
                scores.accuracy,
                [symptom.kind for symptom in symptoms],
            )
        )
        self.stopped = self.stopped or schedule.spent() or schedule.stalled()
