"""Calibrating a summarizer's confidence on rows that it was not trained on."""

from collections.abc import Sequence

import numpy as np

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.data.codec import Calibration
from zhaiyao.data.pairs import Pair
from zhaiyao.evaluation.overlap import overlap
from zhaiyao.inference.extractive import extract_clauses
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.metrics.statistics import Floats
from zhaiyao.results import Prediction
from zhaiyao.results.scores import MIN_SCORED_ROWS

# Imaginary (probability, ROUGE-L) rows, which keep the line sensible when there are few real ones.
_PRIOR = np.array([(0.2, 0.2), (0.8, 0.6)] * 2)
_MIN_SLOPE = 0.1  # so that confidence always ranks the rows as the probability does
_MIN_GAIN = 0.01  # in mean ROUGE-L, for extracted clauses to replace the least confident outputs
_STANDARD_ERRORS = 2  # that are taken off that gain
# A network that scores below this is seldom grammatical, so clauses may score this much lower.
_POOR_SCORE, _FLUENCY_ALLOWANCE = 0.3, 0.05
# So is one trained from scratch on so few rows that it gets no score.
_FEW_ROWS_ALLOWANCE = 0.2


def calibrate(
    outputs: Sequence[Prediction],
    pairs: Sequence[Pair],
    decoding: DecodingSettings,
    from_scratch: bool = False,
) -> tuple[Calibration, float]:
    """Return the least-squares line from probability to ROUGE-L, and the best `min_confidence`.

    `outputs` are an uncalibrated model's, for `pairs`. With `faithful` and `tune`, the least
    confident are replaced by extracted clauses, as far as that raises their score.
    """
    # A short text that is returned unchanged has a confidence of 1, which is no probability.
    rows = [(o, pair) for o, pair in zip(outputs, pairs, strict=True) if (o.confidence or 1) < 1]
    rows.sort(key=lambda row: row[0].confidence or 0)
    probabilities = np.array([output.confidence for output, _ in rows])
    references = [pair.targets[0] for _, pair in rows]
    scores, replaced = overlap([output for output, _ in rows], references).f1, 0
    if rows and decoding.faithful and decoding.tune:
        clauses = [
            extract_clauses(DecodeJob(pair.number, pair.source), decoding, [output])
            for output, pair in rows
        ]
        clause_scores = overlap(clauses, references).f1
        replaced = _rows_to_replace(scores, clause_scores, from_scratch)
        scores[:replaced] = clause_scores[:replaced]

    x, y = np.append(probabilities, _PRIOR[:, 0]), np.append(scores, _PRIOR[:, 1])
    slope = max(np.polyfit(x, y, 1)[0], _MIN_SLOPE)
    line = Calibration(round(float(y.mean() - slope * x.mean()), 4), round(float(slope), 4))
    if not replaced:
        return line, decoding.min_confidence
    threshold = line.apply(probabilities[replaced]) if replaced < len(rows) else 1.0
    return line, round(float(threshold), 4)


def _rows_to_replace(scores: Floats, clause_scores: Floats, from_scratch: bool) -> int:
    """Return how many of the first rows should get clauses in place of the network's outputs."""
    differences = clause_scores - scores
    if from_scratch and len(scores) < MIN_SCORED_ROWS:
        gains = np.cumsum(differences + _FEW_ROWS_ALLOWANCE)
    elif scores.mean() < _POOR_SCORE:
        gains = np.cumsum(differences + _FLUENCY_ALLOWANCE)
    else:  # on a few dozen rows, some threshold always gains by chance
        gains = np.cumsum(differences) - _STANDARD_ERRORS * np.sqrt(np.cumsum(differences**2))
    return int(gains.argmax()) + 1 if gains.max() >= _MIN_GAIN * len(scores) else 0
