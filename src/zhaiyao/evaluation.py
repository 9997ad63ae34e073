"""How good a model is: its outputs beside a baseline's, or a language model's perplexity."""

import math
from collections.abc import Sequence

import numpy as np

from zhaiyao.config import Task
from zhaiyao.contract import UNK, Measure
from zhaiyao.data.batches import Dataset
from zhaiyao.data.pairs import Pair
from zhaiyao.data.splitting import evenly_spaced
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.lead import Lead
from zhaiyao.predictors.neural import Model
from zhaiyao.results import Evaluation, Example, Scores

_EXAMPLES = 3
_UNITS = {"characters": "character", "subwords": "subword"}  # all other tokens are words


def lead_for(pairs: Sequence[Pair]) -> Lead:
    """Return the baseline for some rows: the start of each source, as long as a usual target."""
    return Lead.like([target for pair in pairs for target in pair.targets])


def baselines_for(pairs: Sequence[Pair], task: Task, scorer: Scorer) -> dict[str, Scores]:
    """Return what can be scored on some rows with no training, by name."""
    sources, references = [pair.source for pair in pairs], [pair.targets for pair in pairs]
    if task == "translate":
        return {"the source, unchanged": scorer(sources, references)}
    lead = lead_for(pairs)
    return {lead.name: scorer(lead.predict(sources), references)}


def assess(
    model: Predictor, predictions: Sequence[str], pairs: Sequence[Pair], scorer: Scorer, seen: int
) -> Evaluation:
    """Score one prediction for each pair, and the baseline on the same pairs."""
    baselines = baselines_for(pairs, model.task, scorer)
    baselines.pop(model.name, None)
    # Evenly spaced, so that the examples do not flatter.
    shown = evenly_spaced(len(pairs), _EXAMPLES)
    return Evaluation(
        **vars(scorer(predictions, [pair.targets for pair in pairs])),
        name=model.name,
        baselines=baselines,
        seen_in_training=seen,
        examples=[Example(pairs[i].source, pairs[i].targets[0], predictions[i]) for i in shown],
    )


def assess_language_model(
    model: Model, lines: Dataset, rows: int, seen: int, measure: Measure
) -> Evaluation:
    """Return the perplexity, and how often the next token is the model's first choice."""
    total, tokens, correct = measure
    text, carried = model.settings.text, model.settings.training.carry_state
    return Evaluation(
        rows,
        perplexity=math.exp(min(total / tokens, 700)),
        accuracy=100 * correct / tokens,
        tokens=tokens,
        signature=(
            f"perplexity|unit:{_UNITS.get(text.tokens, 'word')}"
            f"|vocabulary:{len(model.codec.vocabulary.writable_tokens) + text.marks}"
            f"|line-ends:{'yes' if text.marks else 'no'}|state:{'carried' if carried else 'line'}"
        ),
        name=model.name,
        baselines={},
        seen_in_training=seen,
        unknown_tokens=sum(int(np.sum(batch.targets == UNK)) for batch in lines.batches()),
        examples=[],
    )
