"""A model's outputs, their alignment to the source, and tokens."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from zhaiyao.results.reasons import describe_reason


class Prediction(str):
    """A generated text, with attributes that say whether it needs a closer look.

    Attributes:
        confidence: from a trained model. A summarizer's is calibrated: it is the ROUGE-L, from 0 to
            1, to expect. Any other is the geometric mean of its tokens' probabilities.
        not_in_source: its quantities and codes that the source lacks.
        truncated: whether decoding stopped at the length limit.
        extracted: whether it is clauses of the source, in place of a network's rejected outputs.
        reasons: why a person should check it, as codes that are the same in every language.
    """

    confidence: float | None
    not_in_source: list[str]
    truncated: bool
    extracted: bool
    reasons: list[str]

    def __new__(
        cls,
        text: str = "",
        confidence: float | None = None,
        truncated: bool = False,
        extracted: bool = False,
    ) -> Self:
        prediction = super().__new__(cls, text)
        prediction.confidence, prediction.not_in_source = confidence, []
        prediction.truncated, prediction.extracted, prediction.reasons = truncated, extracted, []
        return prediction

    @property
    def review(self) -> list[str]:
        """The `reasons`, in the user's language."""
        return list(map(describe_reason, self.reasons))


class Link(NamedTuple):
    """A span `source[start:end]`, and the weight with which a `Part` is aligned to it."""

    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Part:
    """A token of an output, or the space between two, with its alignment to the source.

    `not_in_source` marks a piece of a quantity or code that the source lacks. `links` are in the
    source's order.
    """

    text: str
    copied: bool = False
    not_in_source: bool = False
    links: list[Link] = field(default_factory=list)


@dataclass(frozen=True)
class Token:
    """A token. `known` is false if it is out of vocabulary (OOV)."""

    text: str
    known: bool
