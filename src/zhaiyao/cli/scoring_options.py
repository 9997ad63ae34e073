"""The flags of the commands that compute metrics."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from zhaiyao.metrics.scoring import METRICS

_METRIC_HELP = (
    f"One of {', '.join(METRICS)}; repeat it for more. By default ROUGE, or for a translator BLEU "
    "and chrF."
)


@Parameter(name="*", group=Group("Scoring", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    metric: Annotated[list[str] | None, Parameter(help=_METRIC_HELP)] = None
    unit: Literal["char", "word", "jieba"] | None = None
    """The unit of n-grams. By default char for Chinese, else word. jieba: Chinese words."""
    distinct: bool = False
    """Count each n-gram once, as the `rouge` package and many Chinese papers do."""
    stem: bool = False
    """Reduce English words to their stems."""
    sentences: Literal["punctuation", "lines"] = "punctuation"
    """Where ROUGE-Lsum splits sentences: at line breaks alone, or at punctuation too."""
    lowercase: bool = False
    """Ignore letter case."""
    k: int | None = None
    """The longest n-gram of bleu-k. By default 2."""
