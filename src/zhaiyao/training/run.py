"""One run, from prepared data to a trained model: build the network, train it, tune and score."""

import json
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.contract import Network
from zhaiyao.data.codec import codec_to_json
from zhaiyao.data.preparation import PreparedData
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.errors import InputError, log
from zhaiyao.evaluation.verdict import judge
from zhaiyao.i18n import _, join_list, join_sentences
from zhaiyao.inference.neural import Model
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import build_network
from zhaiyao.progress import also_reporting
from zhaiyao.results import RunSummary, Training
from zhaiyao.store.model_folder import ModelRecord
from zhaiyao.training.adaptation import adapt
from zhaiyao.training.calibration import calibrate
from zhaiyao.training.cross_validation import CrossValidator
from zhaiyao.training.diagnosis import Diagnoser
from zhaiyao.training.initialization import init_embeddings, init_from_model
from zhaiyao.training.trainer import Trainer, ValidationResult
from zhaiyao.training.tuning import MIN_TUNING_ROWS, TUNING_COST, tune_decoding
from zhaiyao.training.validator import Validator


class Run:
    """A model and its trainer. It starts from scratch, an `earlier` model, or a saved `state`.

    A new run first adapts to any `unlabelled` texts. Every rank trains, and rank 0 alone validates.
    """

    def __init__(
        self,
        name: str,
        rows: TrainingRows,
        prepared: PreparedData,
        device: torch.device,
        process_group: ProcessGroup,
        earlier: Model | None = None,
        state: Mapping[str, Any] | None = None,
        unlabelled: Sequence[str] = (),
    ) -> None:
        codec, settings = prepared.codec, prepared.codec.settings
        self._rows, self._device, self._process_group = rows, device, process_group
        self._rows_per_epoch = prepared.train.rows
        self.truncations = prepared.truncations
        if process_group.world_size > 1:
            description = json.dumps([rows.checksum, settings, codec_to_json(codec)], default=str)
            process_group.require_same(description, "rows or settings")

        torch.manual_seed(settings.training.seed)
        network = build_network(codec, fetch=not (earlier or state)).to(device)
        record = ModelRecord(codec, rows.columns, rows.seen_after)
        self.model = Model(name, TorchBackend(network, device), record)
        if earlier:
            init_from_model(network, codec, earlier)
        if unlabelled and process_group.is_main:
            adapt(network, codec, rows.train, unlabelled)
        # The ids that have a word vector, for each embedding.
        self._vector_ids = state["covered"] if state else init_embeddings(network, prepared.vectors)
        if process_group.world_size > 1:
            network.load_state_dict(
                process_group.broadcast(
                    lambda: {key: value.cpu() for key, value in network.state_dict().items()}
                )
            )

        self._initial_weights: Mapping[str, torch.Tensor] = {}  # which each fold starts from
        if rows.folds:
            self._initial_weights = state["initial"] if state else deepcopy(network.state_dict())
            resumed_at = state["schedule"]["step"] if state else 0
            self._validator: Validator = CrossValidator(
                rows,
                codec,
                self._initial_weights,
                steps=lambda: self.trainer.schedule.step or resumed_at,
                device=device,
            )
        else:
            self._validator = Validator(rows.valid_subset, rows, codec)
        self._wants_tuning = settings.decoding.tune and len(rows.valid_subset) >= MIN_TUNING_ROWS
        self.trainer = Trainer(
            network,
            prepared.train,
            validate=lambda ema: process_group.broadcast(partial(self._validate, ema)),
            settings=settings.training,
            frozen_rows={
                embedding.tokens: ids.to(device)
                for embedding, ids in zip(network.embeddings, self._vector_ids, strict=False)
                if settings.model.freeze_vectors
            },
            process_group=process_group,
            tuning_cost=TUNING_COST if self._wants_tuning else 0,
            folds=len(rows.folds),
        )
        if state:
            self.trainer.load_state_dict(state)

    def state_dict(self) -> dict[str, Any]:
        return self.trainer.state_dict() | {
            "covered": self._vector_ids,
            "initial": self._initial_weights,
        }

    def train(self, checkpoint: Callable[[], None]) -> None:
        """Train to the end, and give `model` the kept weights and its `training` record.

        `checkpoint` is called whenever it is time to save.
        """
        trainer, schedule = self.trainer, self.trainer.schedule
        diagnoser = Diagnoser(self.model.settings, self._rows, trainer)
        with also_reporting(diagnoser.warn_while_training):
            trainer.fit(checkpoint)
        if not trainer.validation:
            cause = str(diagnoser.diagnose()[0])
            raise InputError(join_sentences(_("Training gave no usable weights."), cause))
        assert trainer.stopped
        self.model.backend = TorchBackend(trainer.kept_network(), self._device)
        symptoms = trainer.validation.symptoms
        tunes = self._wants_tuning and schedule.has_time_for_tuning
        if tunes:
            trainer.validation = self._tune_decoding(trainer.validation.loss)
        self._process_group.sync_clock()
        seconds = schedule.seconds
        used_subset = self._rows.valid_subset is not self._rows.valid
        is_constrained = self.model.decoding.whole_codes or self.model.decoding.faithful
        if used_subset:  # the final score is of all the rows, whatever the budget was
            self._validator = Validator(self._rows.valid, self._rows, self.model.codec)
        if used_subset or (is_constrained and not tunes and not self._rows.folds):
            trainer.validation = self._score(trainer.validation)
        if self.model.task.condenses:
            trainer.validation = self._calibrate(trainer.validation)
        if self.model.decoding.faithful:  # which hides what is wrong with the network
            trainer.validation = trainer.validation._replace(symptoms=symptoms)
        scores, diagnosis = trainer.validation.scores, diagnoser.diagnose()
        summary = replace(
            self.summary(),
            seconds=seconds,
            validation=scores,
            problems=[finding.kind for finding in diagnosis],
        )
        self.model.training = Training(
            **vars(summary),
            rows_per_second=schedule.epoch * self._rows_per_epoch / trainer.train_seconds,
            tokens_per_second=schedule.tokens / trainer.train_seconds,
            diagnosis=diagnosis,
            verdict=judge(scores, summary, self._rows.findings),
            folds=len(self._rows.folds),
        )

    def summary(self) -> RunSummary:
        """Return the record of the run so far."""
        trainer, schedule = self.trainer, self.trainer.schedule
        return self.model.training or RunSummary(
            steps=schedule.step,
            epochs=schedule.epoch,
            seconds=schedule.seconds,
            rows=len(self._rows.train),
            stopped=trainer.stopped,
            losses=trainer.losses,
            history=trainer.history,
        )

    def _validate(self, network: Network) -> ValidationResult | None:
        model = Model(self.model.name, TorchBackend(network, self._device), self.model.record)
        if self._rows.folds:  # the only validation
            return self._validator.validate(model, model.decoding)
        # Early on, most outputs would be rejected and searched for again, which is slow.
        plain = model.decoding.changed(whole_codes=False, faithful=False)
        return self._validator.validate(model, plain)

    def _score(self, last: ValidationResult) -> ValidationResult:
        """Score the validation rows as the model will decode them."""
        validate = partial(self._validator.validate, self.model, self.model.decoding)
        return self._process_group.broadcast(validate) or last

    def _calibrate(self, result: ValidationResult) -> ValidationResult:
        """Give the model its calibration and its `min_confidence`, and return its result."""
        before, network = self.model.decoding, self.model.settings.model
        from_scratch = not (network.has_source_features or len(self._rows.seen_before.sources))
        calibration, threshold = calibrate(
            result.outputs, self._validator.sample, before, from_scratch
        )
        layer = Layer("validation", {"min_confidence": threshold})
        settings = apply_layers(self.model.settings, layer)
        self.model.set_codec(replace(self.model.codec, settings=settings, calibration=calibration))
        if threshold == before.min_confidence:
            return result
        log.info(
            _(
                "Below a confidence of {threshold:.2f}, it gives clauses of the source instead.",
                threshold=threshold,
            )
        )
        return self._score(result)

    def _tune_decoding(self, loss: float) -> ValidationResult:
        """Give the model the decoding settings that validate best, and return their result."""
        default = self.model.decoding
        score = partial(self._validator.score, self.model, loss)
        best, result = self._process_group.broadcast(lambda: tune_decoding(default, score))
        settings = apply_layers(self.model.settings, Layer("validation", {"decoding": dict(best)}))
        self.model.set_codec(replace(self.model.codec, settings=settings))
        if changes := [f"{key}={value}" for key, value in best if value != getattr(default, key)]:
            log.info(_("It decodes best with {settings}.", settings=join_list(changes)))
        return result
