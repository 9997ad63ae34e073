"""From line-aligned text files to scores."""

from pathlib import Path

from zhaiyao.data.files import read_aligned
from zhaiyao.errors import InputError
from zhaiyao.metrics.rouge import Breaks, rouge
from zhaiyao.results import Rouge
from zhaiyao.text.units import Unit


def score(
    hypotheses: str | Path,
    *references: str | Path,
    unit: Unit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    encoding: str | None = None,
) -> Rouge:
    """Return the ROUGE of a file of outputs, one a line, against one or more of references."""
    if not references:
        raise InputError("Name at least one file of references after the hypotheses.")
    outputs, *wanted = read_aligned([Path(path) for path in (hypotheses, *references)], encoding)
    if not outputs:
        raise InputError(f"There are no lines in {hypotheses}.")
    return rouge(outputs, zip(*wanted, strict=True), unit=unit, stem=stem, sentences=sentences)
