"""Scoring a network on some validation rows."""

import math
from collections.abc import Collection

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Hashes, Pairs
from zhaiyao.data.preparation import dataset_of
from zhaiyao.evaluation.analysis import assess, assess_language_model
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.inference.neural import Model
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.training.symptoms import symptoms_of
from zhaiyao.training.trainer import ValidationResult


class Validator:
    """`learnt` are the fingerprints of all that is trained on. `hidden` rows are no examples."""

    def __init__(self, pairs: Pairs, codec: Codec, learnt: Hashes, hidden: Collection[int]) -> None:
        settings = codec.settings
        self._dataset, self._seen = dataset_of(pairs, codec), pairs.count_among(learnt)
        # A model that writes only lowercase is not marked down for that while it trains.
        self._evaluator = Evaluator(
            pairs, Scorer.of(None, settings.task, lowercase=settings.text.lowercase)
        )
        self._baselines = self._evaluator.baselines(settings.task)
        self._hidden = hidden

    def validate(self, model: Model, decoding: DecodingSettings) -> ValidationResult | None:
        """Return a model's loss and scores, or None if its loss is not finite."""
        measure = model.backend.measure(self._dataset.batches())
        if not math.isfinite(loss := measure.total / measure.tokens):
            return None
        if model.task.is_seq2seq:
            return self.score(model, loss, decoding)
        rows = len(self._evaluator.pairs)
        scores = assess_language_model(model, self._dataset, rows, self._seen, measure)
        return ValidationResult(loss, scores, [])

    def score(self, model: Model, loss: float, decoding: DecodingSettings) -> ValidationResult:
        """Score the outputs of a model whose loss is known."""
        system, pairs = (
            self._evaluator.evaluate(model, decoding, warn=False),
            self._evaluator.sample,
        )
        scores = assess(model, system, pairs, self._seen, self._baselines, hidden=self._hidden)
        return ValidationResult(loss, scores, symptoms_of(system.outputs, pairs))
