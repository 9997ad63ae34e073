"""Outputs and their references, as every metric takes them."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from zhaiyao.errors import InputError

References: TypeAlias = Iterable[str | Sequence[str]]
"""For each row, one text or a list of them."""


def aligned(hypotheses: Iterable[str], references: References) -> tuple[list[str], list[list[str]]]:
    """Return the outputs and a list of references for each, after checking that they pair up."""
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise InputError("Give lists of texts, with one item for each row: [a], [b].")
    outputs = list(hypotheses)
    wanted = [[row] if isinstance(row, str) else list(row) for row in references]
    if len(outputs) != len(wanted) or not outputs:
        raise InputError(
            f"There are {len(outputs):,} hypotheses and references for {len(wanted):,} rows. "
            "Give as many of one as of the other, and at least one."
        )
    return outputs, wanted
