"""From line-aligned text files to scores."""

from pathlib import Path

from zhaiyao.data.files import read_aligned
from zhaiyao.errors import InputError
from zhaiyao.metrics.rouge import Breaks, RougeUnit
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.results import Scores


def score(
    hypotheses: str | Path,
    *references: str | Path,
    metric: MetricNames = None,
    unit: RougeUnit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    lowercase: bool = False,
    k: int | None = None,
    distinct: bool = False,
    encoding: str | None = None,
) -> Scores:
    """Return the scores of a file of outputs, one a line, against one or more of references."""
    scorer = Scorer.of(
        metric,
        unit=unit,
        stem=stem,
        sentences=sentences,
        lowercase=lowercase,
        k=k,
        distinct=distinct,
    )
    if not references:
        raise InputError("Name at least one file of references after the hypotheses.")
    outputs, *wanted = read_aligned([Path(path) for path in (hypotheses, *references)], encoding)
    if not outputs:
        raise InputError(f"There are no lines in {hypotheses}.")
    return scorer.tally(outputs, list(zip(*wanted, strict=True))).scores(intervals=True)
