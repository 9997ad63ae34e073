"""The results that the library returns, and its progress events. Plain data: only `cli/` prints."""

from zhaiyao.results.compared import Compared, ComparedModel, SideBySide
from zhaiyao.results.events import (
    DataProgress,
    Event,
    OnProgress,
    RowProgress,
    TrainingProgress,
    Validation,
    ignore_progress,
)
from zhaiyao.results.filled import Filled, RowCounts
from zhaiyao.results.labels import STOPPED, score_name
from zhaiyao.results.outputs import Link, Part, Prediction, Token
from zhaiyao.results.reasons import Reason, describe_reason
from zhaiyao.results.runs import RunSummary, Training
from zhaiyao.results.scores import (
    FEW_ROWS,
    Band,
    Comparison,
    Difference,
    Evaluation,
    Example,
    Interval,
    Scores,
    Style,
)
from zhaiyao.results.tables import Cache, Checked, Finding, Lengths, Split
from zhaiyao.results.teaching import Labels, Sending, Teaching
from zhaiyao.results.verdict import Verdict

__all__ = [
    "FEW_ROWS",
    "STOPPED",
    "Band",
    "Cache",
    "Checked",
    "Compared",
    "ComparedModel",
    "Comparison",
    "DataProgress",
    "Difference",
    "Evaluation",
    "Event",
    "Example",
    "Filled",
    "Finding",
    "Interval",
    "Labels",
    "Lengths",
    "Link",
    "OnProgress",
    "Part",
    "Prediction",
    "Reason",
    "RowCounts",
    "RowProgress",
    "RunSummary",
    "Scores",
    "Sending",
    "SideBySide",
    "Split",
    "Style",
    "Teaching",
    "Token",
    "Training",
    "TrainingProgress",
    "Validation",
    "Verdict",
    "describe_reason",
    "ignore_progress",
    "score_name",
]
