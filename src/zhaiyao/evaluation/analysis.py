"""From how a model did to all that an `Evaluation` says of it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from zhaiyao.contract import UNK, Ids, LossTotals
from zhaiyao.data.batches import Dataset
from zhaiyao.data.pairs import Pair, evenly_spaced
from zhaiyao.evaluation.evaluator import SystemScores
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.style import style_of
from zhaiyao.metrics.tally import Counts, Floats
from zhaiyao.results import Band, Comparison, Evaluation, Example, Scores
from zhaiyao.text.units import choose_unit

REFERENCES = "references"

_EXAMPLES, _SAMPLES = 3, 4
_BANDS, _FEWEST_IN_BAND = 5, 10
_UNITS = {"characters": "character", "subwords": "subword"}  # all other tokens are words


def assess(
    model: Predictor,
    system: SystemScores,
    pairs: Sequence[Pair],
    seen: int,
    baselines: Mapping[str, Scores],
    others: Mapping[str, SystemScores] | None = None,
    hidden: Collection[int] = (),
) -> Evaluation:
    """Describe how a model did on an exam whose sample is `pairs`, and test it against others.

    The rows whose numbers are `hidden` are scored, and are not among the examples.
    """
    name, translated = model.name, model.task.is_cross_lingual
    shown = np.array([i for i, pair in enumerate(pairs) if pair.number not in hidden], np.int64)
    sources, references = [pair.source for pair in pairs], [pair.targets for pair in pairs]
    (tally, sampled, predictions), others = system, others or {}
    against = {
        key: Comparison(**vars(other.tally.scores(True)), differences=tally.against(other.tally))
        for key, other in others.items()
    }
    firsts = [targets[0] for targets in references]
    texts = {key: each.outputs for key, each in {name: system, **others}.items()}
    texts[REFERENCES], unit = firsts, choose_unit(firsts)
    scores = tally.scores(intervals=True)
    main = sampled.counts[scores.main]
    # A single row's BLEU is too often zero to rank it by.
    counts = sampled.counts.get("chrf", main) if scores.main == "bleu" else main
    by_row = counts.folded(counts.rows)

    def examples(rows: Iterable[int]) -> list[Example]:
        return [
            Example(sources[i], firsts[i], predictions[i], pairs[i].number, by_row[i]) for i in rows
        ]

    return Evaluation(
        **vars(scores),
        name=name,
        baselines={key: scores for key, scores in baselines.items() if key != name},
        seen_in_training=seen,
        against=against,
        styles={key: style_of(each, sources, unit, translated) for key, each in texts.items()},
        by_length=list(_bands(main, sources)),
        # Evenly spaced, so that the examples do not flatter.
        examples=examples(shown[evenly_spaced(len(shown), _EXAMPLES)].tolist()),
        samples={
            key: examples(shown[rows].tolist()) for key, rows in _samples(by_row[shown]).items()
        },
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
    model: Model, lines: Dataset, rows: int, seen: int, measure: LossTotals
) -> Evaluation:
    """Return the perplexity, and how often the next token is the model's first choice."""
    total, tokens, correct = measure
    text, carried = model.settings.text, model.settings.training.carry_state
    return Evaluation(
        rows,
        {"perplexity": math.exp(min(total / tokens, 700)), "accuracy": 100 * correct / tokens},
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
