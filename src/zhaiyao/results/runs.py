"""How training went."""

from dataclasses import dataclass, field
from pathlib import Path

from zhaiyao.results.display import Displayed
from zhaiyao.results.events import Validation
from zhaiyao.results.outputs import Prediction
from zhaiyao.results.scores import Evaluation
from zhaiyao.results.tables import Finding


@dataclass(frozen=True)
class Training(Displayed):
    """How a run went.

    `stopped` is "time", "epochs", "steps", "no gain" or "not finite". The rates leave validation
    out, and count target tokens. `losses` has the loss of each step, `validation` scores the
    weights that were kept, and `diagnosis` is empty if the run was healthy. `examples` is the
    report that shows rows, if one was written.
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


@dataclass(frozen=True)
class Filled:
    """What `fill` wrote: the table, the model's folder, and a prediction for some row numbers."""

    out: Path
    model: Path
    predictions: dict[int, Prediction] = field(repr=False)
    training: Training
