"""The result of `fill`."""

from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.results.outputs import Prediction
from zhaiyao.results.runs import Training
from zhaiyao.results.teaching import Teaching


@dataclass(frozen=True)
class RowCounts:
    """How many rows of each kind `fill` found. It learns from the first three, in all its tables.

    Attributes:
        labelled: those with a target.
        edited: those whose prediction a person changed.
        checked: those whose prediction is marked as right.
        unclear: those whose prediction is neither learned from nor replaced. Warnings say why.
        refreshed: those whose earlier guess it replaced.
        new: those that had no prediction, and got one.
    """

    labelled: int
    edited: int
    checked: int
    unclear: int
    refreshed: int
    new: int


@dataclass(frozen=True)
class Filled:
    """The result of `fill`: the table and model folder it wrote, and predictions by row number.

    With no labelled rows to learn from, nothing is trained, and `model` and `training` are None.
    `teaching` is there if a teacher was named.
    """

    out: Path
    model: Path | None
    predictions: dict[int, Prediction] = field(repr=False)
    training: Training | None
    rows: RowCounts
    teaching: Teaching | None = None
