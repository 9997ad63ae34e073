"""What the library returns and reports. Plain data: only `cli/` prints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import count_of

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


@dataclass(frozen=True)
class Scores:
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


@dataclass(frozen=True)
class Example:
    """One row, with what a model made of it."""

    source: str
    reference: str
    prediction: str


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """A model's scores on some rows, beside a baseline's."""

    name: str
    baselines: dict[str, Scores]
    seen_in_training: int
    unknown_tokens: int | None = None
    examples: list[Example] = field(repr=False)

    @property
    def cautions(self) -> list[str]:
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
        for name, baseline in self.baselines.items():
            if baseline.merit >= self.merit:
                notes.append(
                    f"The model is no better than {name}, which needs no training. "
                    "More rows or a longer training may help."
                )
        return notes


@dataclass(frozen=True)
class Validation:
    """One check during training, and one line of `history.jsonl`. Losses are nats per token.

    `metric` is the key of the score. A language model has its accuracy too.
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


@dataclass(frozen=True)
class Training:
    """How a run went.

    `stopped` is "time", "epochs", "steps" or "no gain". The rates leave validation out, and count
    target tokens. `losses` has the loss of each step, and `validation` scores the weights that
    were kept.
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
