"""The training loop. Its whole state can be saved after any step or validation."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import EOS, Network, flatten_arrays, unflatten_arrays
from zhaiyao.data.batches import BatchIterator, Dataset
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.interrupts import uninterrupted
from zhaiyao.models.devices import copy_network, random_state, set_random_state
from zhaiyao.progress import report
from zhaiyao.results import Evaluation, Finding, Prediction, TrainingProgress, Validation
from zhaiyao.training.gradients import GradientAccumulator
from zhaiyao.training.losses import RECENT_STEPS, LossHistory
from zhaiyao.training.optimizer import Optimizer
from zhaiyao.training.schedule import Schedule

DIVERGED = "not finite"


class ValidationResult(NamedTuple):
    """A network's loss on the validation rows, its scores, and what is wrong with its outputs."""

    loss: float
    scores: Evaluation
    symptoms: list[Finding]
    outputs: Sequence[Prediction] = ()  # for the evaluator's sample of the rows


class Trainer:
    """Trains a `contract.Network` until its budget is used up, it stops early, or it diverges.

    It validates the EMA of the weights, and keeps a snapshot of the EMA from the best or the last
    validation, as the setting `keep` says.

    Args:
        validate: scores a network in evaluation mode. Returns None if its loss is not finite.
        frozen_rows: see `Optimizer`.
        tuning_cost, folds: see `Schedule`.

    Attributes:
        history: a record of each validation.
        validation: the result for the kept weights.
        stopped: why training has ended, or None if it has not.
        train_seconds: the time spent on steps, without validation and saving.
    """

    def __init__(
        self,
        network: nn.Module,
        dataset: Dataset,
        validate: Callable[[Network], ValidationResult | None],
        settings: TrainingSettings,
        frozen_rows: Mapping[Tensor, Tensor],
        process_group: ProcessGroup,
        tuning_cost: float = 0,
        folds: int = 0,
    ) -> None:
        self._network = network.train()
        self._device = next(network.parameters()).device
        self._validate, self._settings, self._process_group = validate, settings, process_group
        self._gradients = GradientAccumulator(network, settings, process_group)
        self._optimizer = Optimizer(network, settings, frozen_rows)
        self._batches, self._losses = BatchIterator(dataset, settings.seed), LossHistory()
        self._kept_weights: dict[str, Tensor] = {}
        self.schedule = Schedule(
            settings,
            tokens_per_epoch=dataset.tokens,
            steps_per_epoch=math.ceil(dataset.steps / settings.accumulate),
            tuning_cost=tuning_cost,
            clock=process_group.clock,
            folds=folds,
        )
        self.history: list[Validation] = []
        self.validation: ValidationResult | None = None
        self.stopped: str | None = None
        self.train_seconds = 0.0

    def fit(self, save_checkpoint: Callable[[], None]) -> None:
        """Train to the end, and validate after the last step. An interrupt waits for its step.

        All ranks share the clock, the loss and the validation results, so they decide alike.
        """
        with self._process_group.deferred_interrupts() as raise_if_interrupted:
            self.schedule.start()
            while not self.stopped or self.schedule.steps_since_validation:
                if self.stopped or self.schedule.validation_due():
                    self._run_validation()
                else:
                    with uninterrupted():
                        self._step()
                    report(self._progress())
                raise_if_interrupted()
                if not self.stopped and self.schedule.checkpoint_due():
                    self._losses.read()
                    save_checkpoint()
        self._network.eval()  # which frees a pretrained encoder's cache of the training rows

    def fit_without_validation(self) -> nn.Module:
        """Train to the end of the budget, with no checkpoints or events, and return the EMA."""
        while not self.stopped:
            self._step()
        return self._optimizer.ema

    def _step(self) -> None:
        """Update the weights once, from as many batches as gradient accumulation takes."""
        started, schedule, settings = time.perf_counter(), self.schedule, self._settings
        if self._process_group.world_size > 1:
            # Each rank gets its own dropout masks, yet has no random state of its own to save.
            torch.manual_seed(hash((settings.seed, schedule.step, self._process_group.rank)))
        batches = [next(self._batches) for _ in range(settings.accumulate)]
        loss, tokens = self._gradients.backward(batches, schedule.teacher_forcing)
        self._losses.add(self._optimizer.step(loss, schedule.learning_rate))
        self._process_group.sync_clock()
        schedule.advance(tokens)
        self.train_seconds += time.perf_counter() - started
        self.stopped = DIVERGED if self._losses.diverged else schedule.exhausted_budget()

    def _run_validation(self) -> None:
        started = time.perf_counter()
        self._losses.read()  # waits for a GPU's queued steps, which count as training time
        self.train_seconds += time.perf_counter() - started
        started = self._process_group.clock()
        result = self._validate(cast(Network, self._optimizer.ema))
        self._process_group.sync_clock()
        with uninterrupted():
            self._record_validation(result, seconds=self._process_group.clock() - started)
        if result:
            report(self.history[-1])

    def _record_validation(self, result: ValidationResult | None, seconds: float) -> None:
        """Add a result to the history, and decide whether to keep the weights and to stop."""
        schedule = self.schedule
        if not result:
            schedule.record_validation(-math.inf, math.inf, seconds)
            self.stopped = DIVERGED
            return
        is_best = schedule.record_validation(result.scores.signed_score, result.loss, seconds)
        if is_best or self._settings.keep == "last":
            self._kept_weights, self.validation = self._optimizer.ema_snapshot(), result
        self.history.append(
            Validation(
                step=schedule.step,
                epoch=schedule.epoch,
                seconds=schedule.seconds,
                train_loss=self._losses.mean(start=self.history[-1].step if self.history else 0),
                valid_loss=result.loss,
                score=result.scores.values[result.scores.main],
                best=is_best,
                metric=result.scores.main,
                accuracy=result.scores.accuracy,
                symptoms=[symptom.kind for symptom in result.symptoms],
                too_few_rows=result.scores.too_few_rows,
            )
        )
        self.stopped = self.stopped or schedule.exhausted_budget() or schedule.early_stop()

    def _progress(self) -> TrainingProgress:
        return TrainingProgress(
            step=self.schedule.step,
            epoch=self.schedule.epoch,
            loss=self._losses.mean(start=-RECENT_STEPS),
            tokens_per_second=self.schedule.tokens / self.train_seconds,
            done=self.schedule.progress,
            seconds_left=self.schedule.seconds_left,
        )

    @property
    def losses(self) -> list[float]:
        """The loss of each step, or NaN where the step was skipped as not finite."""
        return self._losses.read()

    @property
    def weights(self) -> Mapping[str, Tensor]:
        """The state dict to save as the model if training ended now."""
        if self._kept_weights and (self._settings.keep == "best" or self.stopped):
            return self._kept_weights
        return self._optimizer.ema.state_dict()

    def kept_network(self) -> Network:
        """Return a copy of the network, in evaluation mode, with the kept weights."""
        network = copy_network(self._optimizer.ema)
        network.load_state_dict(self._kept_weights)
        return cast(Network, network)

    def state_dict(self) -> dict[str, Any]:
        """Return all that resuming needs, as tensors and as values that JSON can hold."""
        return {
            "weights": self._network.state_dict(),
            "kept": self._kept_weights,
            "optimizer": self._optimizer.state_dict(),
            "schedule": self.schedule.state_dict(),
            "batches": self._batches.state_dict(),
            "carried": flatten_arrays(self._gradients.hidden)
            if self._process_group.world_size == 1
            else [],
            "random": random_state(self._device),
            "history": list(map(asdict, self.history)),
            "losses": torch.tensor(self.losses),
            "stopped": self.stopped,
            "working": self.train_seconds,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from a saved state. If it had not stopped, this trainer's budget applies."""
        if state["kept"]:  # validated again, so that a checkpoint needs none of the user's text
            self._kept_weights = state["kept"]
            self.validation = self._validate(self.kept_network())
        self._network.load_state_dict(state["weights"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._batches.load_state_dict(state["batches"])
        if state["carried"] and self._process_group.world_size == 1:
            empty_source = torch.tensor([[EOS]], device=self._device)
            _, template = cast(Network, self._network).start(empty_source)
            tensors = (tensor.to(self._device) for tensor in state["carried"])
            self._gradients.hidden = unflatten_arrays(template, tensors)
        self.history = [Validation(**validation) for validation in state["history"]]
        self._losses = LossHistory(state["losses"].tolist())
        self.train_seconds = state["working"]
        set_random_state(state["random"], self._device)
        self.schedule.load_state_dict(state["schedule"])
        self.stopped = state["stopped"] or self.schedule.exhausted_budget()


def train_briefly(network: nn.Module, dataset: Dataset, settings: TrainingSettings) -> nn.Module:
    """Train in this process alone, with no validation, and return the EMA of the network."""
    trainer = Trainer(network, dataset, lambda _: None, settings, {}, ProcessGroup())
    return trainer.fit_without_validation()
