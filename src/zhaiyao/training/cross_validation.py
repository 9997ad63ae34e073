"""K-fold cross-validation, for a run with too few rows to hold any out.

The model is trained on all the rows. Each row is scored by another network, which starts from the
same weights and is trained in the same way on the other folds.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

import torch
from torch import Tensor

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import LossTotals, Network
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import build_dataset
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.inference.jobs import DecodeJob, DecodeResult
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.models.backend import TorchBackend
from zhaiyao.models.building import build_network
from zhaiyao.training.trainer import ValidationResult, train_briefly
from zhaiyao.training.validator import Validator


class CrossValidator(Validator):
    """Scores a model by the networks of its folds. `validate` trains them, and `score` reuses them.

    Args:
        initial_weights: those that the model started from.
        steps: returns the number of steps that it has taken.
    """

    def __init__(
        self,
        rows: TrainingRows,
        codec: Codec,
        initial_weights: Mapping[str, Tensor],
        steps: Callable[[], int],
        device: torch.device,
    ) -> None:
        super().__init__(rows.valid, rows, codec)
        self._leaked_rows = rows.valid.count_among(rows.seen_before.trained_on)
        self._rows, self._codec, self._device = rows, codec, device
        self._initial_weights, self._steps = initial_weights, steps
        self._backends: list[TorchBackend] = []
        self._trained_for = 0  # the model's steps when the folds were trained

    def validate(self, model: Model, decoding: DecodingSettings) -> ValidationResult | None:
        if self._trained_for != self._steps():
            with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
                self._backends = list(map(self._train_without, self._rows.folds))
            self._trained_for = self._steps()
        return super().validate(model, decoding)

    def _train_without(self, fold: list[int]) -> TorchBackend:
        """Train on the other folds, for as many epochs as the model was."""
        pairs, training = self._rows.train.without(fold), self._codec.settings.training
        steps = max(self._steps() * len(pairs) // len(self._rows.train), 1)
        torch.manual_seed(training.seed)
        network = build_network(self._codec).to(self._device)
        network.load_state_dict(self._initial_weights)
        settings = training.model_copy(update={"steps": steps, "epochs": None, "time": None})
        trained = train_briefly(network, build_dataset(pairs, self._codec), settings)
        return TorchBackend(cast(Network, trained), self._device)

    def _total_loss(self, model: Model) -> LossTotals:
        datasets = (
            build_dataset(Pairs.of(self._rows.valid.at(fold)), self._codec)
            for fold in self._rows.folds
        )
        totals = (b.total_loss(d.batches()) for b, d in zip(self._backends, datasets, strict=True))
        return LossTotals._make(map(sum, zip(*totals, strict=True)))

    def _predictor(self, model: Model) -> Predictor:
        numbers = self._rows.valid.numbers
        return _OutOfFold(
            [
                (Model(model.name, backend, model.record), set(numbers[fold].tolist()))
                for backend, fold in zip(self._backends, self._rows.folds, strict=True)
            ]
        )


class _OutOfFold(Predictor):
    """Decodes each row with the model that was not trained on it, given each one's row numbers."""

    def __init__(self, models: Sequence[tuple[Model, set[int]]]) -> None:
        self._models = models

    def decode_batches(
        self, jobs: Sequence[DecodeJob], n: int, settings: DecodingSettings
    ) -> Iterator[dict[int, DecodeResult]]:
        for model, numbers in self._models:
            own = [i for i, job in enumerate(jobs) if job.number in numbers]
            for batch in model.decode_batches([jobs[i] for i in own], n, settings):
                yield {own[i]: result for i, result in batch.items()}
