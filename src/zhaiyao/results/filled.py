"""The result of `fill`."""

from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.results.outputs import Prediction
from zhaiyao.results.runs import Training


@dataclass(frozen=True)
class Filled:
    """The result of `fill`: the table and model folder it wrote, and predictions by row number.

    With no labelled rows to learn from, the starter predicts, and `model` and `training` are None.
    """

    out: Path
    model: Path | None
    predictions: dict[int, Prediction] = field(repr=False)
    training: Training | None
