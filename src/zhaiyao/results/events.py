"""What a callback is sent while the work goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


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
class RowProgress:
    """Sent after each batch of predictions."""

    done: int
    total: int


@dataclass(frozen=True)
class DataProgress:
    """Sent while many rows are made ready. `stage` is a word such as "Reading" or "Tokenizing"."""

    stage: str
    done: int
    total: int


Event: TypeAlias = TrainingProgress | Validation | RowProgress | DataProgress
OnProgress: TypeAlias = Callable[[Event], None]


def ignore_progress(event: Event) -> None:
    """The default callback."""
