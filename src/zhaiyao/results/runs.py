"""The result of `train`."""

from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.errors import count_of
from zhaiyao.results.display import Displayed
from zhaiyao.results.events import Validation
from zhaiyao.results.scores import Evaluation
from zhaiyao.results.tables import Finding


@dataclass(frozen=True)
class Training(Displayed):
    """The summary of a training run.

    Attributes:
        rows_per_second: the training throughput, without the time spent on validation.
        tokens_per_second: the same in target tokens.
        stopped: why it ended: "time", "epochs", "steps", "no gain" or "not finite".
        losses: the training loss of each step.
        history: every validation, in order.
        validation: the evaluation of the weights that were kept.
        diagnosis: what went wrong. It is empty if the run was healthy.
        examples: the path of the report that shows example rows, if one was written.
        folds: the number of folds, if `validation` is by cross-validation.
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
    examples: Path | None = None
    folds: int = 0

    @property
    def why_unscored(self) -> str | None:
        """Why the scores are not shown, if too few rows were validated on."""
        if not self.validation.too_few_rows:
            return None
        return (
            f"No score is given, since it would rest on {count_of(self.validation.rows, 'row')}. "
            "Read the outputs, or label more rows."
        )
