"""Scoring a network on some validation rows."""

import math
from collections.abc import Collection

from zhaiyao.config import DecodingSettings
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Hashes, Pairs
from zhaiyao.data.preparation import dataset_of
from zhaiyao.evaluation.assessing import assess, assess_language_model
from zhaiyao.evaluation.exam import Exam
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.predictors.neural import Model
from zhaiyao.training.loop import Verdict
from zhaiyao.training.symptoms import symptoms_of


class Validator:
    """`learnt` are the fingerprints of all that is trained on. `hidden` rows are no examples."""

    def __init__(self, pairs: Pairs, codec: Codec, learnt: Hashes, hidden: Collection[int]) -> None:
        settings = codec.settings
        self._dataset, self._seen = dataset_of(pairs, codec), pairs.count_among(learnt)
        # A model that writes only lowercase is not marked down for that while it trains.
        self._exam = Exam(pairs, Scorer.of(None, settings.task, lowercase=settings.text.lowercase))
        self._baselines = {} if settings.task == "lm" else self._exam.baselines(settings.task)
        self._hidden = hidden

    def validate(self, model: Model, decoding: DecodingSettings) -> Verdict | None:
        """Return a model's loss and scores, or None if its loss is not finite."""
        measure = model.backend.measure(self._dataset.batches())
        if not math.isfinite(loss := measure.total / measure.tokens):
            return None
        if model.task != "lm":
            return self.score(model, loss, decoding)
        rows = len(self._exam.pairs)
        scores = assess_language_model(model, self._dataset, rows, self._seen, measure)
        return Verdict(loss, scores, [])

    def score(self, model: Model, loss: float, decoding: DecodingSettings) -> Verdict:
        """Score the outputs of a model whose loss is known."""
        system, pairs = self._exam.sit(model, decoding, warn=False), self._exam.sample
        scores = assess(model, system, pairs, self._seen, self._baselines, hidden=self._hidden)
        return Verdict(loss, scores, symptoms_of(system.outputs, pairs))
