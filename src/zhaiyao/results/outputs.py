"""What a model writes, and the tokens that it reads."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self


class Prediction(str):
    """An output: a text, with signs of whether to read it closely.

    Attributes:
        confidence: the geometric mean of its tokens' probabilities, from a trained model.
        not_in_source: its quantities and codes that the source lacks.
        truncated: whether the limit on length ended it.
    """

    confidence: float | None
    not_in_source: list[str]
    truncated: bool

    def __new__(
        cls, text: str = "", confidence: float | None = None, truncated: bool = False
    ) -> Self:
        prediction = super().__new__(cls, text)
        prediction.confidence, prediction.not_in_source = confidence, []
        prediction.truncated = truncated
        return prediction


class Link(NamedTuple):
    """The characters of a source from `start` up to `end`, and how much a part drew on them."""

    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Part:
    """A token of an output, or the space between two. Its links are in the source's order."""

    text: str
    copied: bool = False
    not_in_source: bool = False
    links: list[Link] = field(default_factory=list)


@dataclass(frozen=True)
class Token:
    """A token, and whether the vocabulary has it."""

    text: str
    known: bool
