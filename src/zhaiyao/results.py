"""What the library returns and reports. Plain data: only `cli/` prints."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import count_of

FEW_ROWS = 50


@dataclass(frozen=True)
class Rouge:
    """Mean F1 over the rows, from 0 to 100, and how it was counted."""

    rows: int
    rouge1: float
    rouge2: float
    rougeL: float
    rougeLsum: float
    signature: str


@dataclass(frozen=True)
class Example:
    """One row, with what a model made of it."""

    source: str
    reference: str
    prediction: str


@dataclass(frozen=True)
class Evaluation(Rouge):
    """A model's scores on some rows, beside the `lead` baseline's."""

    name: str
    baselines: dict[str, Rouge]
    seen_in_training: int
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
        for name, baseline in self.baselines.items():
            if baseline.rougeL >= self.rougeL:
                notes.append(
                    f"The model is no better than {name}, which needs no training. "
                    "More rows or a longer training may help."
                )
        return notes


@dataclass(frozen=True)
class Validation:
    """One check during training, and one line of `history.jsonl`. Losses are nats per token."""

    step: int
    epoch: float
    seconds: float
    train_loss: float
    valid_loss: float
    score: float
    best: bool


@dataclass(frozen=True)
class Training:
    """How a run went.

    `stopped` is "time", "epochs", "steps" or "no gain". The rates leave validation out, and count
    target tokens. `validation` scores the weights that were kept.
    """

    steps: int
    epochs: float
    seconds: float
    rows_per_second: float
    tokens_per_second: float
    stopped: str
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
