"""The progress events that the `on_progress` callback receives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class TrainingProgress:
    """Sent after each training step.

    `done` is the fraction of the budget (time, epochs or steps) that is spent. With no budget, it
    and `seconds_left` are None.
    """

    step: int
    epoch: float
    loss: float
    tokens_per_second: float
    done: float | None
    seconds_left: float | None


@dataclass(frozen=True)
class Validation:
    """One validation during training, and one line of `history.jsonl`.

    Losses are in nats per token. `metric` is the key of `score`, such as "rougeL", and `best` says
    whether it set a new best score or loss. Only a language model has an `accuracy`. `symptoms`
    are the kinds of fault that the outputs show, as they often do early in a healthy run.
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
    too_few_rows: bool = False  # for `score` to mean anything


@dataclass(frozen=True)
class RowProgress:
    """Sent after each batch of predictions."""

    done: int
    total: int


@dataclass(frozen=True)
class DataProgress:
    """Sent while many rows are prepared. `stage` is a word like "Reading" or "Tokenizing"."""

    stage: str
    done: int
    total: int


Event: TypeAlias = TrainingProgress | Validation | RowProgress | DataProgress
OnProgress: TypeAlias = Callable[[Event], None]


def ignore_progress(event: Event) -> None:
    """The default callback."""
