"""Building an `Evaluation`: scores, significance tests, breakdowns by length, and examples."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from zhaiyao.contract import Ids
from zhaiyao.data.pairs import Pair, evenly_spaced
from zhaiyao.evaluation.evaluator import SystemScores
from zhaiyao.evaluation.overlap import overlap
from zhaiyao.evaluation.symptoms import find_symptoms
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.statistics import Floats, SufficientStatistics
from zhaiyao.metrics.style import style_of
from zhaiyao.results import Band, Comparison, Difference, Evaluation, Example
from zhaiyao.results.labels import REFERENCES
from zhaiyao.text.units import choose_unit

_NUM_EXAMPLES, _NUM_SAMPLES = 3, 4
_MAX_BANDS, _MIN_BAND_ROWS = 5, 10


def build_evaluation(
    model: Predictor,
    system: SystemScores,
    pairs: Sequence[Pair],
    seen: int,
    baselines: Mapping[str, SystemScores],
    others: Mapping[str, SystemScores] | None = None,
    hidden: Collection[int] = (),
) -> Evaluation:
    """Return the evaluation of a sequence-to-sequence model.

    Args:
        model: the model that was evaluated.
        system: its result from an `Evaluator`.
        pairs: that evaluator's `sample`.
        seen: the number of rows whose source is in the model's training data.
        baselines: the baselines' results on the same rows, by name.
        others: the results of other models to test it against, by name.
        hidden: the numbers of rows that are scored, but never shown as examples.
    """
    others = others or {}
    scores = system.statistics.scores(intervals=True)
    sources = [pair.source for pair in pairs]
    references = [pair.targets[0] for pair in pairs]
    texts = {name: result.outputs for name, result in {model.name: system, **others}.items()}
    unit = choose_unit(references)
    precision, recall, _ = overlap(system.outputs, references)

    by_key = system.sample_statistics.by_key
    # A single row's BLEU is too often zero to rank it by.
    ranking = by_key["chrf" if scores.main == "bleu" and "chrf" in by_key else scores.main]
    row_scores = ranking.score_each(ranking.rows)
    shown = np.array([i for i, pair in enumerate(pairs) if pair.number not in hidden], np.int64)

    def examples(indices: Ids) -> list[Example]:
        return [
            Example(
                source=sources[i],
                reference=references[i],
                prediction=system.outputs[i],
                row=pairs[i].number,
                score=row_scores[i],
            )
            for i in indices.tolist()
        ]

    return Evaluation(
        **vars(scores),
        name=model.name,
        baselines={
            name: result.statistics.scores()
            for name, result in baselines.items()
            if name != model.name
        },
        gap_to_baseline=_gap_to_baseline(model.name, system, baselines, scores.main),
        precision=100 * float(precision.mean()),
        recall=100 * float(recall.mean()),
        symptoms=[finding.kind for finding in find_symptoms(system.outputs, pairs)],
        seen_in_training=seen,
        against={
            name: Comparison(
                **vars(other.statistics.scores(intervals=True)),
                differences=system.statistics.compare(other.statistics),
            )
            for name, other in others.items()
        },
        styles={
            name: style_of(outputs, sources, unit, model.task.is_cross_lingual)
            for name, outputs in (texts | {REFERENCES: references}).items()
        },
        by_length=list(_length_bands(by_key[scores.main], sources)),
        # Evenly spaced, so that the examples do not flatter.
        examples=examples(shown[evenly_spaced(len(shown), _NUM_EXAMPLES)]),
        samples={key: examples(shown[rows]) for key, rows in _samples(row_scores[shown]).items()},
    )


def _gap_to_baseline(
    name: str, system: SystemScores, baselines: Mapping[str, SystemScores], key: str
) -> Difference | None:
    """Test one score against the first baseline's, unless the model is that baseline."""
    first, baseline = next(iter(baselines.items()))
    if first == name:
        return None
    ours, theirs = (
        replace(result.statistics, by_key={key: result.statistics.by_key[key]})
        for result in (system, baseline)
    )
    return ours.compare(theirs)[key]


def _length_bands(statistics: SufficientStatistics, sources: Sequence[str]) -> Iterator[Band]:
    """Sort the rows by source length, and yield the score of each of a few equal groups."""
    lengths = np.array(list(map(len, sources)))
    num_bands = min(_MAX_BANDS, max(len(lengths) // _MIN_BAND_ROWS, 1))
    for rows in np.array_split(lengths.argsort(kind="stable"), num_bands):
        yield Band(
            shortest=int(lengths[rows[0]]),
            longest=int(lengths[rows[-1]]),
            rows=len(rows),
            score=statistics.score(statistics.rows[rows].sum(0)),
        )


def _samples(scores: Floats) -> dict[str, Ids]:
    """Return the indices of the best rows, the worst, and a random few of the others."""
    order, count = np.argsort(-scores, kind="stable"), min(_NUM_SAMPLES, len(scores) // 3)
    others = np.random.default_rng(0).permutation(order[count : len(order) - count])
    return {"best": order[:count], "worst": order[::-1][:count], "random": others[:_NUM_SAMPLES]}
