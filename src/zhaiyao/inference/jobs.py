"""The input and the result of decoding one row."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self, TypeAlias

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.results import Prediction
from zhaiyao.text.constraints import Constraints

DECODE_CHUNK_ROWS = (
    4096  # rows that are tokenized together, and sorted into batches of similar length
)


class DecodeJob(NamedTuple):
    """One row to decode: its number in the user's file, its source text and its constraints."""

    number: int
    text: str
    constraints: Constraints = Constraints()

    @property
    def evidence(self) -> str:
        """All that an output may take names from: the source, and the terms that it must keep."""
        return "\n".join([self.text, *self.constraints.keep])

    def with_global_constraints(self, settings: DecodingSettings) -> Self:
        """Return the job with the `keep` and `ban` terms that the settings put on every row."""
        if not (settings.keep or settings.ban):
            return self
        return self._replace(
            constraints=Constraints((*settings.keep, *self.constraints.keep), settings.ban)
        )


class DecodeResult(NamedTuple):
    """The outputs for one job, best first."""

    outputs: list[Prediction]
    source_tokens: int = 0  # the length of the source, before any truncation


Outputs: TypeAlias = list[list[Prediction]]
"""The n best outputs of each row, in the order of the rows."""

DecodeFunction: TypeAlias = Callable[
    [Sequence[DecodeJob], int, DecodingSettings], Iterator[dict[int, DecodeResult]]
]
"""A function with the signature of `Predictor.decode_batches`."""
