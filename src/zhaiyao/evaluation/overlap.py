"""ROUGE-L's precision, recall and F1 for each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from zhaiyao.metrics.statistics import Floats
from zhaiyao.text.units import choose_unit, split_units


class Overlap(NamedTuple):
    """Arrays [rows] of values from 0 to 1."""

    precision: Floats
    recall: Floats
    f1: Floats


def overlap(outputs: Sequence[str], references: Sequence[str]) -> Overlap:
    """Return each output's longest common subsequence with its reference, over their lengths."""
    unit = choose_unit(references)
    rows = [
        (split_units(output, unit), split_units(reference, unit))
        for output, reference in zip(outputs, references, strict=True)
    ]
    counts = [(LCSseq.similarity(a, b), len(a), len(b)) for a, b in rows]
    common, output_lengths, reference_lengths = np.array(counts, float).reshape(-1, 3).T
    return Overlap(
        precision=common / output_lengths.clip(1),
        recall=common / reference_lengths.clip(1),
        f1=2 * common / (output_lengths + reference_lengths).clip(1),
    )
