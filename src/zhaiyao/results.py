"""What the library returns and reports. Plain data: only `cli/` prints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import zhaiyao
from zhaiyao.errors import count_of, name_rows

FEW_ROWS = 50

SCORE_NAMES = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "bleu": "BLEU",
    "chrf": "chrF",
    "bleu_k": "BLEU-k",
    "perplexity": "perplexity",
    "accuracy": "accuracy",
}
_MAIN_SCORES = "perplexity", "bleu", "rougeL", "chrf", "bleu_k"
_SIGNIFICANT = 0.05

STOPPED = {
    "time": "the time is up",
    "epochs": "the epochs are done",
    "steps": "the steps are done",
    "no gain": "more training would not help",
    "not finite": "the loss is no longer finite",
}


class _Displayed:
    def _repr_html_(self) -> str:
        """A notebook shows it as tables and charts."""
        return zhaiyao.as_html(self)  # type: ignore[arg-type]


class Prediction(str):
    """An output: a text, with two signs of whether to read it closely.

    Attributes:
        confidence: the geometric mean of its tokens' probabilities, if a network wrote it.
        not_in_source: its numbers and codes that the source lacks, in lowercase.
    """

    confidence: float | None
    not_in_source: list[str]

    def __new__(cls, text: str = "", confidence: float | None = None) -> Self:
        prediction = super().__new__(cls, text)
        prediction.confidence, prediction.not_in_source = confidence, []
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


class Interval(NamedTuple):
    """Where a score would fall 95 times in 100, on other rows of the same kind."""

    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """One model's score less another's. `p` is the chance of so large a gap between equals."""

    gap: float
    interval: Interval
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
class Scores(_Displayed):
    """The scores of some rows, and how they were counted. Those not asked for are None.

    All but perplexity run from 0 to 100. `tokens` is how many a language model was scored on.
    """

    rows: int
    rouge1: float | None = None
    rouge2: float | None = None
    rougeL: float | None = None
    rougeLsum: float | None = None
    bleu: float | None = None
    chrf: float | None = None
    bleu_k: float | None = None
    perplexity: float | None = None
    accuracy: float | None = None
    tokens: int | None = None
    signature: str = ""
    intervals: dict[str, Interval] | None = None

    @property
    def values(self) -> dict[str, float]:
        """The scores that there are."""
        return {key: value for key in SCORE_NAMES if (value := getattr(self, key)) is not None}

    @property
    def main(self) -> str:
        """The key of the score that models are compared by."""
        return next(key for key in _MAIN_SCORES if key in self.values)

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
            f"Against {name}: {SCORE_NAMES[self.main]} {found.gap:+.2f} "
            f"({found.interval.low:+.2f} to {found.interval.high:+.2f}), p = {found.p:.3f}, which "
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


@dataclass(frozen=True)
class Finding:
    """Something wrong with the data or with a run, and what to do about it.

    `rows` are numbers in the user's file. `table` names that file if it is the validation one.
    """

    kind: str
    message: str
    remedy: str
    rows: list[int] = field(default_factory=list, repr=False)
    serious: bool = True
    table: str | None = None

    def __str__(self) -> str:
        rows = f": {name_rows(self.rows)}." if self.rows else "."
        return f"{self.message.removesuffix('.')}{rows} {self.remedy}"


@dataclass(frozen=True)
class Lengths:
    """How long some texts are, in the unit "char" or "word": the extremes and four percentiles."""

    unit: str
    least: int
    p10: int
    median: int
    p90: int
    p99: int
    most: int


@dataclass(frozen=True, kw_only=True)
class Checked(_Displayed):
    """What `check` found. `rows` counts the usable ones, and `source` and `target` are columns.

    `copyable` is the percentage of the targets' characters or words that their sources hold.
    """

    rows: int
    valid_rows: int | None
    source: list[str]
    target: list[str]
    lengths: dict[str, Lengths]
    copyable: float | None
    baselines: dict[str, Scores]
    findings: list[Finding]


@dataclass(frozen=True)
class Validation:
    """One check during training, and one line of `history.jsonl`. Losses are nats per token.

    `metric` is the key of the score. A language model has its accuracy too. `symptoms` are the
    kinds of fault that its outputs show, as they often do early in a healthy run.
    """

    step: int
    epoch: float
    seconds: float
    train_loss: float
    valid_loss: float
    score: float
    best: bool
    metric: str
    accuracy: float | None
    symptoms: list[str]


@dataclass(frozen=True)
class Training(_Displayed):
    """How a run went.

    `stopped` is "time", "epochs", "steps", "no gain" or "not finite". The rates leave validation
    out, and count target tokens. `losses` has the loss of each step, `validation` scores the
    weights that were kept, and `diagnosis` is empty if the run was healthy.
    """

    steps: int
    epochs: float
    seconds: float
    rows_per_second: float
    tokens_per_second: float
    stopped: str
    losses: list[float] = field(repr=False)
    history: list[Validation]
    validation: Evaluation
    diagnosis: list[Finding]


@dataclass(frozen=True)
class Filled:
    """What `fill` wrote: the table, the model's folder, and a prediction for some row numbers."""

    out: Path
    model: Path
    predictions: dict[int, Prediction] = field(repr=False)
    training: Training


@dataclass(frozen=True)
class TrainingProgress:
    """Sent after each step. With no budget, `done` and `seconds_left` are None."""

    step: int
    epoch: float
    loss: float
    tokens_per_second: float
    done: float | None
    seconds_left: float | None


@dataclass(frozen=True)
class RowProgress:
    """Sent after each batch of predictions."""

    done: int
    total: int


@dataclass(frozen=True)
class Token:
    """A token, and whether the vocabulary has it."""

    text: str
    known: bool


@dataclass(frozen=True)
class Split:
    """The two files that `split` wrote."""

    train: Path
    train_rows: int
    test: Path
    test_rows: int


Event: TypeAlias = TrainingProgress | Validation | RowProgress
OnProgress: TypeAlias = Callable[[Event], None]


def ignore_progress(event: Event) -> None:
    """The default callback."""
