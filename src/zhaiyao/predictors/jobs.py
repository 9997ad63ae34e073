"""A row's work, and what comes of it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from zhaiyao.config import DecodingSettings
from zhaiyao.results import Prediction
from zhaiyao.text.demands import Demands

ROWS_AT_ONCE = 4096  # are held as tokens, and sorted into batches of like length


class Job(NamedTuple):
    """A text to work on, its row's number in the user's file, and that row's own demands."""

    number: int
    text: str
    demands: Demands = Demands()


class Written(NamedTuple):
    """A job's outputs, best first."""

    outputs: list[Prediction]
    tokens: int = 0  # of its text, before any cut
    at_limit: bool = False  # the best output is as long as it may be


Found: TypeAlias = list[list[Prediction]]
"""The outputs of some rows, in order."""

Write: TypeAlias = Callable[[Sequence[Job], int, DecodingSettings], Iterator[dict[int, Written]]]
"""As `Predictor.write`."""
