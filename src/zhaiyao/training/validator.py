"""Scoring a model on the validation rows."""

import math
from collections.abc import Sequence
from typing import cast

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.contract import LossTotals
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.preparation import build_dataset
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.evaluation.analysis import build_evaluation
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.evaluation.perplexity import build_lm_evaluation
from zhaiyao.evaluation.symptoms import find_symptoms
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.results import Prediction
from zhaiyao.training.trainer import ValidationResult


class Validator:
    """Scores models on `pairs`, which are some or all of the validation set of `rows`."""

    def __init__(self, pairs: Pairs, rows: TrainingRows, codec: Codec) -> None:
        self._dataset = build_dataset(pairs, codec)
        self._leaked_rows = pairs.count_among(rows.trained_on)
        # A model that generates only lowercase is not penalized for that while it trains.
        scorer = Scorer.of(None, codec.settings.task, lowercase=codec.settings.text.lowercase)
        self._evaluator = Evaluator(pairs, scorer)
        self._baselines = self._evaluator.baseline_systems(codec.settings.task)
        self._hidden_rows = rows.hidden  # which are not shown as examples

    def validate(self, model: Model, decoding: DecodingSettings) -> ValidationResult | None:
        """Return a model's loss and scores, or None if its loss is not finite."""
        totals = self._total_loss(model)
        loss = totals.total / totals.tokens
        if not math.isfinite(loss):
            return None
        if model.task.is_seq2seq:
            return self.score(model, loss, decoding)
        scores = build_lm_evaluation(
            model, self._dataset, len(self._evaluator.pairs), self._leaked_rows, totals
        )
        return ValidationResult(loss, scores, symptoms=[])

    def score(self, model: Model, loss: float, decoding: DecodingSettings) -> ValidationResult:
        """Decode the rows and score the outputs, for a model whose loss is already known."""
        system = self._evaluator.evaluate(self._predictor(model), decoding, warn=False)
        scores = build_evaluation(
            model,
            system,
            self._evaluator.sample,
            self._leaked_rows,
            self._baselines,
            hidden=self._hidden_rows,
        )
        symptoms = list(find_symptoms(system.outputs, self.sample)) if scores.symptoms else []
        return ValidationResult(loss, scores, symptoms, cast(Sequence[Prediction], system.outputs))

    @property
    def sample(self) -> list[Pair]:
        """The rows that a result's `outputs` belong to."""
        return self._evaluator.sample

    def _total_loss(self, model: Model) -> LossTotals:
        return model.backend.total_loss(self._dataset.batches())

    def _predictor(self, model: Model) -> Predictor:
        """Return what decodes the rows for a model."""
        return model
