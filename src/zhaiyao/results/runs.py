"""The result of `train`, and the part of it that a model folder keeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.results.display import Displayed
from zhaiyao.results.events import Validation
from zhaiyao.results.scores import Evaluation, Scores
from zhaiyao.results.tables import Finding
from zhaiyao.results.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """How a training run went, with none of the user's text.

    A folder from an older release gives only what its validations show: the rest is None or empty.

    Attributes:
        rows: the number of training rows.
        stopped: why it ended: "time", "epochs", "steps", "no gain" or "not finite".
        losses: the training loss of each step.
        history: every validation, in order.
        validation: the scores of the weights that were kept.
        problems: the `kind` of each finding of the diagnosis.
    """

    steps: int
    epochs: float
    seconds: float
    rows: int | None = None
    stopped: str | None = None
    losses: list[float] = field(default_factory=list, repr=False)
    history: list[Validation]
    validation: Scores | None = None
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Training(RunSummary, Displayed):
    """The record of a training run that has just ended.

    Attributes:
        rows_per_second: the training throughput, without the time spent on validation.
        tokens_per_second: the same in target tokens.
        diagnosis: what went wrong. It is empty if the run was healthy.
        verdict: whether the model is good enough, and the next step.
        examples: the path of the report that shows example rows, if one was written.
        folds: the number of folds, if `validation` is by cross-validation.
    """

    stopped: str = field()  # no default, unlike in `RunSummary`
    validation: Evaluation = field()
    rows_per_second: float
    tokens_per_second: float
    diagnosis: list[Finding]
    verdict: Verdict
    examples: Path | None = None
    folds: int = 0


def final_loss(losses: Sequence[float]) -> float:
    """Return the mean loss of the last fifth of the steps, or NaN if none was finite."""
    last = [loss for loss in losses[len(losses) * 4 // 5 :] if math.isfinite(loss)]
    return sum(last) / len(last) if last else math.nan
