"""The flags of the commands that compute metrics."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from zhaiyao.i18n import N_
from zhaiyao.metrics.scoring import METRICS

_METRIC_HELP = (
    N_("By default ROUGE, or for a translator BLEU and chrF. Repeat it for more of these:")
    + f"\n{', '.join(METRICS)}"
)


@Parameter(name="*", group=Group(N_("Scoring"), sort_key=3))
@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    metric: Annotated[list[str] | None, Parameter(help=_METRIC_HELP)] = None
    unit: Annotated[
        Literal["char", "word", "jieba"] | None,
        Parameter(
            help=N_(
                "The unit of n-grams. By default char for Chinese, else word. jieba: Chinese words."
            )
        ),
    ] = None
    distinct: Annotated[
        bool,
        Parameter(
            help=N_("Count each n-gram once, as the `rouge` package and many Chinese papers do.")
        ),
    ] = False
    stem: Annotated[bool, Parameter(help=N_("Reduce English words to their stems."))] = False
    sentences: Annotated[
        Literal["punctuation", "lines"],
        Parameter(
            help=N_(
                "Where ROUGE-Lsum splits sentences: at line breaks alone, or at punctuation too."
            )
        ),
    ] = "punctuation"
    lowercase: Annotated[bool, Parameter(help=N_("Ignore letter case."))] = False
    k: Annotated[int | None, Parameter(help=N_("The longest n-gram of bleu-k. By default 2."))] = (
        None
    )
