"""How good a model is: its outputs beside a baseline's, or a language model's perplexity."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from zhaiyao.config import Task
from zhaiyao.contract import UNK, Ids, Measure
from zhaiyao.data.batches import Dataset
from zhaiyao.data.pairs import Pair
from zhaiyao.data.splitting import evenly_spaced
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.metrics.style import style_of
from zhaiyao.metrics.tally import Counts, Floats
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.extractive import Extractive, Lead, TextRank
from zhaiyao.predictors.neural import Model
from zhaiyao.results import Band, Comparison, Evaluation, Example, Scores
from zhaiyao.text.units import choose_unit

REFERENCES = "references"

_EXAMPLES, _SAMPLES = 3, 4
_BANDS, _FEWEST_IN_BAND = 5, 10
_UNITS = {"characters": "character", "subwords": "subword"}  # all other tokens are words


def as_long_as_targets(kind: type[Extractive], pairs: Sequence[Pair]) -> Extractive:
    """Return a baseline for some rows, whose outputs are as long as a usual target."""
    return kind.like([target for pair in pairs for target in pair.targets])


def baselines_for(pairs: Sequence[Pair], task: Task, scorer: Scorer) -> dict[str, Scores]:
    """Return what can be scored on some rows with no training, by name."""
    sources, references = [pair.source for pair in pairs], [pair.targets for pair in pairs]
    if task == "translate":
        return {"the source, unchanged": scorer(sources, references)}
    models = (as_long_as_targets(kind, pairs) for kind in (Lead, TextRank))
    return {model.name: scorer(model.predict(sources), references) for model in models}


def assess(
    model: Predictor,
    predictions: Sequence[str],
    pairs: Sequence[Pair],
    scorer: Scorer,
    seen: int,
    baselines: Mapping[str, Scores],
    others: Mapping[str, Sequence[str]] | None = None,
) -> Evaluation:
    """Score one prediction for each pair, and test them against those of `others`, by name."""
    sources, references = [pair.source for pair in pairs], [pair.targets for pair in pairs]
    tally, against = scorer.tally(predictions, references), {}
    for name, outputs in (others or {}).items():
        theirs = scorer.tally(outputs, references)
        against[name] = Comparison(**vars(theirs.scores(True)), differences=tally.against(theirs))
    firsts = [targets[0] for targets in references]
    texts, unit = (
        {model.name: predictions, **(others or {}), REFERENCES: firsts},
        choose_unit(firsts),
    )
    scores = tally.scores(intervals=True)
    # A single row's BLEU is too often zero to rank it by.
    counts = tally.counts.get("chrf" if scores.main == "bleu" else "", tally.counts[scores.main])
    by_row = counts.folded(counts.rows)

    def examples(rows: Iterable[int]) -> list[Example]:
        return [
            Example(sources[i], firsts[i], predictions[i], pairs[i].number, by_row[i]) for i in rows
        ]

    return Evaluation(
        **vars(scores),
        name=model.name,
        baselines={name: scores for name, scores in baselines.items() if name != model.name},
        seen_in_training=seen,
        against=against,
        styles={name: style_of(each, sources, unit) for name, each in texts.items()},
        by_length=list(_bands(tally.counts[scores.main], sources)),
        # Evenly spaced, so that the examples do not flatter.
        examples=examples(evenly_spaced(len(pairs), _EXAMPLES)),
        samples={name: examples(rows.tolist()) for name, rows in _samples(by_row).items()},
    )


def _bands(counts: Counts, sources: Sequence[str]) -> Iterator[Band]:
    lengths = np.array(list(map(len, sources)))
    bands = min(_BANDS, max(len(lengths) // _FEWEST_IN_BAND, 1))
    for rows in np.array_split(lengths.argsort(kind="stable"), bands):
        score = counts.fold(counts.rows[rows].sum(0))
        yield Band(int(lengths[rows[0]]), int(lengths[rows[-1]]), len(rows), score)


def _samples(scores: Floats) -> dict[str, Ids]:
    """Return the places of the best rows, the worst, and some of the others."""
    order, count = np.argsort(-scores, kind="stable"), min(_SAMPLES, len(scores) // 3)
    others = np.random.default_rng(0).permutation(order[count : len(order) - count])
    return {"best": order[:count], "worst": order[::-1][:count], "random": others[:_SAMPLES]}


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
