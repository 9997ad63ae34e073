"""Scores, and all else that an evaluation says."""

from dataclasses import dataclass, field
from typing import NamedTuple

from zhaiyao.errors import count_of
from zhaiyao.results.display import Displayed
from zhaiyao.results.labels import SCORE_NAMES, score_name

FEW_ROWS = 50

_MAIN_SCORES = "perplexity", "bleu", "rougeL", "chrf", "bleu_k"
_SIGNIFICANT = 0.05


class Interval(NamedTuple):
    """Where a score would fall 95 times in 100, on other rows of the same kind."""

    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One model's score less another's. `p` is the chance of so large a gap between equals.

    Too few rows give no interval.
    """

    gap: float
    interval: Interval | None
    p: float


@dataclass(frozen=True)
class Style:
    """Some texts' mean length in `unit`, and three percentages.

    Those are of trigrams that repeat within a text, of bigrams that its source lacks, and of texts
    with a number or code that their source lacks.
    """

    unit: str
    length: float
    repetition: float
    novelty: float
    not_in_source: float


@dataclass(frozen=True)
class Scores(Displayed):
    """The scores of some rows, and how they were computed.

    Each score is also an attribute: `rouge1`, `rouge2`, `rougeL`, `rougeLsum`, `bleu`, `chrf`,
    `bleu_k`, `perplexity` and `accuracy`. One that was not computed is None.

    Attributes:
        rows: the number of rows that were scored.
        values: the scores by key. All but perplexity run from 0 to 100.
        tokens: the number of tokens that a language model was scored on.
        signature: the options that the scores depend on, in sacreBLEU's style.
        intervals: the 95% bootstrap confidence interval of each score.
    """

    rows: int
    values: dict[str, float]
    tokens: int | None = None
    signature: str = ""
    intervals: dict[str, Interval] | None = None

    def __getattr__(self, key: str) -> float | None:
        if key not in SCORE_NAMES and key not in vars(self).get("values", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute {key!r}")
        return self.values.get(key)

    @property
    def main(self) -> str:
        """The key of the score that models are compared by."""
        return next(key for key in (*_MAIN_SCORES, *self.values) if key in self.values)

    @property
    def merit(self) -> float:
        """The main score, signed so that higher is better."""
        return self.values[self.main] * (-1 if self.main == "perplexity" else 1)


@dataclass(frozen=True, kw_only=True)
class Comparison(Scores):
    """Another model's scores on the same rows, and how far the first is ahead in each."""

    differences: dict[str, Difference]


@dataclass(frozen=True)
class Example:
    """One row, with what a model made of it. `score` is its own ROUGE-L or chrF, if either."""

    source: str
    reference: str
    prediction: str
    row: int
    score: float


@dataclass(frozen=True)
class Band:
    """The main score of the rows whose sources have about the same number of characters."""

    shortest: int
    longest: int
    rows: int
    score: float


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """A model's scores on some rows, beside those of baselines and of other models.

    `styles` describes each model's outputs and the references, by name. `samples` has the "best",
    the "worst" and some "random" rows.
    """

    name: str
    baselines: dict[str, Scores]
    seen_in_training: int
    unknown_tokens: int | None = None
    against: dict[str, Comparison] = field(default_factory=dict)
    styles: dict[str, Style] = field(default_factory=dict)
    by_length: list[Band] = field(default_factory=list, repr=False)
    examples: list[Example] = field(repr=False)
    samples: dict[str, list[Example]] = field(default_factory=dict, repr=False)

    @property
    def verdicts(self) -> list[str]:
        """For each model that it was tested against, whether the gap is real."""
        gaps = ((name, other.differences[self.main]) for name, other in self.against.items())
        return [
            f"Against {name}: {score_name(self.main)} {found.gap:+.2f}"
            + (" ({:+.2f} to {:+.2f})".format(*found.interval) if found.interval else "")
            + f", p = {found.p:.3f}, which "
            + ("may be chance." if found.p >= _SIGNIFICANT else "is unlikely by chance.")
            for name, found in gaps
        ]

    @property
    def beaten_by(self) -> str | None:
        """The name of a baseline that is at least as good."""
        return next((name for name, b in self.baselines.items() if b.merit >= self.merit), None)

    @property
    def cautions(self) -> list[str]:
        """The doubts, and whether a baseline is as good."""
        beaten = (
            f"The model is no better than {self.beaten_by}, which needs no training. "
            "More rows or a longer training may help."
        )
        return self.doubts + [beaten] * bool(self.beaten_by)

    @property
    def doubts(self) -> list[str]:
        """What a reader should know before trusting these scores."""
        notes = []
        if self.rows < FEW_ROWS:
            notes.append(
                f"This score rests on {count_of(self.rows, 'row')}, too few to trust: "
                "other rows could move it by many points."
            )
        if self.seen_in_training:
            notes.append(
                f"The training data holds the source of {self.seen_in_training:,} of these "
                f"{count_of(self.rows, 'row')}, so the score may be higher than on new text."
            )
        if self.unknown_tokens:
            notes.append(
                f"The vocabulary lacks {self.unknown_tokens:,} of the {self.tokens:,} tokens. They "
                "count as one unknown token, so compare only models of the same vocabulary."
            )
        return notes
