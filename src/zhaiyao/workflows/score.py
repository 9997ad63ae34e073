"""`score`: score line-aligned files of outputs and references."""

from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.files import InputFile
from zhaiyao.io.text_files import TextFile, count_aligned
from zhaiyao.metrics.inputs import Breaks, RougeUnit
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
    """Return the scores of a file of outputs, one per line, against one or more of references."""
    scorer = Scorer.from_arguments(locals())
    if not references:
        raise InputError(_("Name at least one file of references after the hypotheses."))
    texts = [TextFile(InputFile(Path(path)), encoding) for path in (hypotheses, *references)]
    if not count_aligned(texts):
        raise InputError(_("There are no lines in {hypotheses}.", hypotheses=hypotheses))
    outputs, *wanted = (list(text.lines()) for text in texts)
    return scorer.statistics(outputs, list(zip(*wanted, strict=True))).scores(intervals=True)
