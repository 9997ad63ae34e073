"""Scoring a language model: its perplexity and its next-token accuracy."""

import math
from collections.abc import Sequence

import numpy as np

from zhaiyao.contract import UNK, LossTotals
from zhaiyao.data.batches import Dataset
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import build_dataset
from zhaiyao.inference.neural import Model
from zhaiyao.metrics.statistics import CorpusStatistics, Floats, SufficientStatistics
from zhaiyao.results import Evaluation

_UNITS = {"characters": "character", "subwords": "subword"}  # all other tokens are words
_NUM_PARTS, _MIN_PART_ROWS = 30, 5


def build_lm_evaluation(
    model: Model, lines: Dataset, rows: int, seen: int, measure: LossTotals
) -> Evaluation:
    """Return a language model's perplexity, next-token accuracy and count of OOV tokens.

    `lines` is the encoded test set of `rows` rows, of which `seen` are in the training data.
    `measure` is the model's summed loss on it.
    """
    statistics = _statistics(model, [measure], rows)
    return Evaluation(
        rows,
        statistics.values,
        tokens=measure.tokens,
        signature=statistics.signature,
        name=model.name,
        baselines={},
        seen_in_training=seen,
        unknown_tokens=sum(int(np.sum(batch.targets == UNK)) for batch in lines.batches()),
        examples=[],
    )


def perplexity_statistics(model: Model, lines: Pairs) -> CorpusStatistics:
    """Score a text in consecutive parts, which the bootstrap and the paired tests then resample.

    A model that carries its state from line to line starts afresh in each part.
    """
    count = min(max(len(lines) // _MIN_PART_ROWS, 1), _NUM_PARTS)
    parts = (Pairs.of(lines.at(i.tolist())) for i in np.array_split(np.arange(len(lines)), count))
    totals = [model.backend.total_loss(build_dataset(p, model.codec).batches()) for p in parts]
    return _statistics(model, totals, len(lines))


def _statistics(model: Model, parts: Sequence[LossTotals], rows: int) -> CorpusStatistics:
    totals = np.array(parts, float)
    text, carried = model.settings.text, model.settings.training.carry_state
    return CorpusStatistics(
        {
            "perplexity": SufficientStatistics(totals, _perplexity),
            "accuracy": SufficientStatistics(totals, _accuracy),
        },
        signature=(
            f"perplexity|unit:{_UNITS.get(text.tokens, 'word')}"
            f"|vocabulary:{len(model.codec.vocabulary.output_tokens) + text.marks}"
            f"|line-ends:{'yes' if text.marks else 'no'}|state:{'carried' if carried else 'line'}"
        ),
        num_rows=rows,
    )


def _perplexity(sums: Floats) -> float:
    loss, tokens, _ = sums
    return math.exp(min(loss / tokens, 700))  # the cap keeps exp from overflowing


def _accuracy(sums: Floats) -> float:
    _, tokens, correct = sums
    return float(100 * correct / tokens)
