"""The results of `score` and `evaluate`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from zhaiyao.errors import count_of
from zhaiyao.i18n import _
from zhaiyao.results.display import Displayed
from zhaiyao.results.labels import SCORE_NAMES, score_name, system_name
from zhaiyao.results.verdict import Verdict

FEW_ROWS = 50
MIN_SCORED_ROWS = 10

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

    def describe(self, name: str, other: str, metric: str, comparable: bool = True) -> str:
        """Return a sentence on the gap of one model against another, and what it shows."""
        spans_zero = self.interval is not None and self.interval.low <= 0 <= self.interval.high
        if self.p >= _SIGNIFICANCE_LEVEL or spans_zero:
            meaning = _("which may be chance")
        elif comparable:
            meaning = _("which is unlikely by chance")
        else:
            meaning = _("but this is no fair test: see the warnings")
        gap = f"{self.gap:+.2f}"
        if self.interval:
            gap = _("{gap} ({low:+.2f} to {high:+.2f})", gap=gap, **self.interval._asdict())
        return _(
            "{name} against {other}: {metric} {gap}, p = {p:.3f}, {meaning}.",
            name=system_name(name),
            other=system_name(other),
            metric=score_name(metric),
            gap=gap,
            p=self.p,
            meaning=meaning,
        )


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

    `precision` and `recall` are ROUGE-L's, against each row's first reference. `gap_to_baseline` is
    the main score's against the first baseline. `symptoms` are the kinds of collapse that the
    outputs show, and `incomparable` says why a model in `against` is not a fair rival. Only the
    result of `evaluate` has a `verdict`: a training run has its own.
    """

    name: str
    baselines: dict[str, Scores]
    seen_in_training: int
    unknown_tokens: int | None = None
    precision: float | None = None
    recall: float | None = None
    gap_to_baseline: Difference | None = None
    symptoms: list[str] = field(default_factory=list)
    incomparable: list[str] = field(default_factory=list)
    verdict: Verdict | None = None
    against: dict[str, Comparison] = field(default_factory=dict)
    styles: dict[str, Style] = field(default_factory=dict)
    by_length: list[Band] = field(default_factory=list, repr=False)
    examples: list[Example] = field(repr=False)
    samples: dict[str, list[Example]] = field(default_factory=dict, repr=False)

    @property
    def too_few_rows(self) -> bool:
        """Whether the scores mean so little that a training run does not show them."""
        return self.rows < MIN_SCORED_ROWS and not self.tokens

    @property
    def precision_and_recall(self) -> str:
        """A sentence on both, or nothing for a language model."""
        if self.precision is None:
            return ""
        return _(
            "Precision {precision:.0f}: that share of an output is in its reference. Recall "
            "{recall:.0f}: that share of a reference is in the output.",
            precision=self.precision,
            recall=self.recall,
        )

    @property
    def paired_tests(self) -> list[str]:
        """A sentence for each model in `against`, on whether the gap is significant."""
        return [
            other.differences[self.main].describe(
                self.name, name, self.main, comparable=not self.incomparable
            )
            for name, other in self.against.items()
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
        """Every reason not to trust the scores or the model, including those of the verdict."""
        notes = []
        if self.rows < FEW_ROWS:
            notes.append(
                _(
                    "This score rests on {rows}, too few to trust: other rows could move it by "
                    "many points.",
                    rows=count_of(self.rows, "row"),
                )
            )
        if self.seen_in_training:
            notes.append(
                _(
                    "The training data contains the source of {seen:,} of these {rows}, so the "
                    "score may be higher than on new text.",
                    seen=self.seen_in_training,
                    rows=count_of(self.rows, "row"),
                )
            )
        notes += self.other_cautions
        if self.beaten_by:
            notes.append(
                _(
                    "The model is no better than {baseline}, which needs no training. More rows "
                    "or a longer training may help.",
                    baseline=system_name(self.beaten_by),
                )
            )
        return notes

    @property
    def other_cautions(self) -> list[str]:
        """The cautions that the verdict leaves out, which are about comparing models."""
        if not self.unknown_tokens:
            return self.incomparable
        return [
            _(
                "The vocabulary lacks {unknown:,} of the {tokens:,} tokens. They count as one "
                "unknown token, so compare only models of the same vocabulary.",
                unknown=self.unknown_tokens,
                tokens=self.tokens,
            )
        ]
