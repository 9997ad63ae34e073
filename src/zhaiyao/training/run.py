"""One run, from prepared data to a trained model: the network is built, started and judged."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.contract import Network
from zhaiyao.data.codec import describe_codec
from zhaiyao.data.findings import hidden_rows
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import Prepared
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.errors import InputError
from zhaiyao.inference.neural import Model
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import build_network
from zhaiyao.progress import also_reporting
from zhaiyao.results import Event, Training, Validation
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.training import tuning
from zhaiyao.training.diagnosis import RunSummary, diagnose, lasting
from zhaiyao.training.initialization import take_vectors, take_weights
from zhaiyao.training.trainer import Trainer, ValidationResult
from zhaiyao.training.validator import Validator

log = logging.getLogger(__name__)


class Run:
    """A model and its trainer. It starts afresh, from an `earlier` model, or from a saved state."""

    def __init__(
        self,
        name: str,
        rows: TrainingRows,
        prepared: Prepared,
        device: torch.device,
        process_group: ProcessGroup,
        earlier: Model | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        codec, settings = prepared.codec, prepared.codec.settings
        self._rows, self._prepared, self._device, self._process_group = (
            rows,
            prepared,
            device,
            process_group,
        )
        self._validator, self.cuts = self._validator_of(rows.watched), prepared.cuts
        if process_group.size > 1:
            made_of = rows.checksum, settings, describe_codec(codec)
            process_group.require_same(json.dumps(made_of, default=str), "rows or settings")
        torch.manual_seed(settings.training.seed)
        network = build_network(codec, fetch=not (earlier or state)).to(device)
        record = ModelRecord(codec, rows.columns, rows.known_after)
        self.model = Model(name, TorchBackend(network, device), record)

        if earlier:
            take_weights(network, codec, earlier)
        self._covered = state["covered"] if state else take_vectors(network, prepared)
        if process_group.size > 1:
            weights = process_group.broadcast(
                lambda: {k: v.cpu() for k, v in network.state_dict().items()}
            )
            network.load_state_dict(weights)
        covered = zip(network.embeddings, self._covered, strict=False)
        frozen: dict[torch.Tensor, torch.Tensor] = {
            e.tokens: ids.to(device) for e, ids in covered if settings.model.freeze_vectors
        }
        self._tunes = settings.decoding.tune and len(rows.watched) >= tuning.FEWEST_ROWS
        given = prepared.train, self._judge, settings.training, frozen, process_group
        self.trainer = Trainer(network, *given, afterwards=tuning.COST * self._tunes)
        if state:
            self.trainer.restore(state)

    def state(self) -> dict[str, Any]:
        return self.trainer.state() | {"covered": self._covered}

    def train(self, checkpoint: Callable[[], None]) -> None:
        """Train to the end, and leave the model with the weights to keep and with its record."""
        trainer, schedule, told = self.trainer, self.trainer.schedule, set[str]()

        def watch(event: Event) -> None:
            if isinstance(event, Validation) and not trainer.stopped:
                for finding in lasting(self._case()):
                    if finding.kind not in told:
                        log.warning("%s", finding)
                    told.add(finding.kind)

        with also_reporting(watch):
            trainer.fit(checkpoint)
        if not trainer.verdict:
            raise InputError(f"Training gave no usable weights. {diagnose(self._case())[0]}")
        assert trainer.stopped
        if tuned := self._tunes and schedule.affordable:
            trainer.verdict = self._tune(trainer.verdict.loss)
        self._process_group.sync_clock()
        self.model.backend = TorchBackend(trainer.finished_network(), self._device)
        seconds = schedule.seconds
        if self._rows.watched is not self._rows.valid or (
            self.model.decoding.whole_codes and not tuned
        ):
            verdict = self._process_group.broadcast(self._last_verdict)
            trainer.verdict = verdict or trainer.verdict
        self.model.training = Training(
            steps=schedule.step,
            epochs=schedule.epoch,
            seconds=seconds,
            rows_per_second=schedule.epoch * self._prepared.train.rows / trainer.working,
            tokens_per_second=schedule.tokens / trainer.working,
            stopped=trainer.stopped,
            losses=trainer.losses,
            history=trainer.history,
            validation=trainer.verdict.scores,
            diagnosis=diagnose(self._case()),
        )

    def _case(self) -> RunSummary:
        trainer = self.trainer
        return RunSummary(
            self.model.settings,
            self._rows,
            trainer.losses,
            trainer.history,
            trainer.verdict,
            trainer.stopped,
        )

    def _judge(self, network: Network) -> ValidationResult | None:
        return self._process_group.broadcast(partial(self._judge_alone, network))

    def _judge_alone(self, network: Network) -> ValidationResult | None:
        model = Model(
            self.model.name, TorchBackend(network, self._device), ModelRecord(self._prepared.codec)
        )
        # Early on, most outputs would need the slow search for whole quantities.
        return self._validator.validate(model, model.decoding.changed(whole_codes=False))

    def _last_verdict(self) -> ValidationResult | None:
        """Score all the validation rows as the model will decode them, whatever the budget was."""
        rows = self._rows
        validator = (
            self._validator if rows.watched is rows.valid else self._validator_of(rows.valid)
        )
        return validator.validate(self.model, self.model.decoding)

    def _validator_of(self, pairs: Pairs) -> Validator:
        rows = self._rows
        hidden = hidden_rows(f for f in rows.findings if rows.held_out != bool(f.table))
        return Validator(pairs, self._prepared.codec, rows.learnt, hidden)

    def _tune(self, loss: float) -> ValidationResult:
        codec = self.model.codec
        with self.trainer.kept_network() as network:
            model = Model(self.model.name, TorchBackend(network, self._device), ModelRecord(codec))
            tune = partial(
                tuning.tuned, model.decoding, partial(self._validator.score, model, loss)
            )
            decoding, verdict = self._process_group.broadcast(tune)
        self.model.use(
            replace(
                codec,
                settings=apply_layers(
                    codec.settings, Layer("validation", {"decoding": dict(decoding)})
                ),
            )
        )
        if changed := [f"{k}={v}" for k, v in decoding if v != getattr(codec.settings.decoding, k)]:
            log.info("It decodes best with %s.", *changed)
        return verdict
