"""The results of `score` and `evaluate`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from zhaiyao.errors import count_of
from zhaiyao.results.display import Displayed
from zhaiyao.results.labels import SCORE_NAMES, score_name

FEW_ROWS = 50
_MIN_SCORED_ROWS = 10

_MAIN_SCORES = "perplexity", "bleu", "rougeL", "chrf", "bleu_k"
_SIGNIFICANCE_LEVEL = 0.05


class Interval(NamedTuple):
    """A 95% bootstrap confidence interval: how a score may vary on other rows of the same kind."""

    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's, on the same rows.

    `interval` is from the paired bootstrap, and None for too few rows. `p` is the p-value from
    approximate randomization: the chance of so large a gap between equally good models.
    """

    gap: float
    interval: Interval | None
    p: float


@dataclass(frozen=True)
class Style:
    """Descriptive statistics of some texts.

    Attributes:
        unit: "char" or "word".
        length: the mean length, in that unit.
        repetition: the percentage of trigrams that repeat within their text.
        novelty: the percentage of bigrams that are not in their text's source.
        not_in_source: the percentage of texts with a number or code that their source lacks.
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
    def signed_score(self) -> float:
        """The main score, signed so that higher is better."""
        return -self.values[self.main] if self.main == "perplexity" else self.values[self.main]


@dataclass(frozen=True, kw_only=True)
class Comparison(Scores):
    """Another model's scores on the same rows, and how far the evaluated model is ahead."""

    differences: dict[str, Difference]


@dataclass(frozen=True)
class Example:
    """One row and a model's output. `score` is the row's main score, with chrF in place of BLEU."""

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

    `seen_in_training` counts the rows whose source is in the training data, and `unknown_tokens`
    a language model's out-of-vocabulary (OOV) tokens. `styles` describes each model's outputs and
    the references, by name. `samples` has the "best", the "worst" and some "random" rows.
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
    def too_few_rows(self) -> bool:
        """Whether the scores mean so little that a training run does not show them."""
        return self.rows < _MIN_SCORED_ROWS and not self.tokens

    @property
    def verdicts(self) -> list[str]:
        """A sentence for each model in `against`, on whether the gap is significant."""
        gaps = ((name, other.differences[self.main]) for name, other in self.against.items())
        return [
            f"Against {name}: {score_name(self.main)} {difference.gap:+.2f}"
            + (" ({:+.2f} to {:+.2f})".format(*difference.interval) if difference.interval else "")
            + f", p = {difference.p:.3f}, which "
            + (
                "may be chance."
                if difference.p >= _SIGNIFICANCE_LEVEL
                else "is unlikely by chance."
            )
            for name, difference in gaps
        ]

    @property
    def beaten_by(self) -> str | None:
        """The name of a baseline that is at least as good."""
        return next(
            (name for name, b in self.baselines.items() if b.signed_score >= self.signed_score),
            None,
        )

    @property
    def cautions(self) -> list[str]:
        """The `doubts`, and a warning if a baseline is as good as the model."""
        if not self.beaten_by:
            return self.doubts
        return [
            *self.doubts,
            f"The model is no better than {self.beaten_by}, which needs no training. "
            "More rows or a longer training may help.",
        ]

    @property
    def doubts(self) -> list[str]:
        """Reasons not to trust the scores: few rows, overlap with the training data, OOV tokens."""
        notes = []
        if self.rows < FEW_ROWS:
            notes.append(
                f"This score rests on {count_of(self.rows, 'row')}, too few to trust: "
                "other rows could move it by many points."
            )
        if self.seen_in_training:
            notes.append(
                f"The training data contains the source of {self.seen_in_training:,} of these "
                f"{count_of(self.rows, 'row')}, so the score may be higher than on new text."
            )
        if self.unknown_tokens:
            notes.append(
                f"The vocabulary lacks {self.unknown_tokens:,} of the {self.tokens:,} tokens. They "
                "count as one unknown token, so compare only models of the same vocabulary."
            )
        return notes
