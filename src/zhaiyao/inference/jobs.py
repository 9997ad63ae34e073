"""A row's work, and what comes of it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.results import Prediction
from zhaiyao.text.constraints import Constraints

ROWS_AT_ONCE = 4096  # are held as tokens, and sorted into batches of like length


class Job(NamedTuple):
    """A text to work on, its row's number in the user's file, and that row's own demands."""

    number: int
    text: str
    constraints: Constraints = Constraints()

    def with_terms_of(self, settings: DecodingSettings) -> "Job":
        """Add to the row's own demands those on every row."""
        if not (settings.keep or settings.ban):
            return self
        return self._replace(
            constraints=Constraints((*settings.keep, *self.constraints.keep), settings.ban)
        )


class DecodeResult(NamedTuple):
    """A job's outputs, best first."""

    outputs: list[Prediction]
    tokens: int = 0  # of its text, before any cut


Outputs: TypeAlias = list[list[Prediction]]
"""The outputs of some rows, in order."""

Write: TypeAlias = Callable[
    [Sequence[Job], int, DecodingSettings], Iterator[dict[int, DecodeResult]]
]
"""As `Predictor.write`."""
