"""Recovering from running out of memory, in training, validation and decoding alike."""

import re
from collections.abc import Callable
from typing import TypeVar

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_sentences

Result = TypeVar("Result")

# Only CUDA has an exception class for it. The CPU, MPS and ONNX Runtime say so in the message.
_OUT_OF_MEMORY = re.compile(
    "out ?of ?memory|MemoryError|not enough memory|(?:can't|failed to) allocate|bad.alloc"
    "|Invalid buffer size",
    re.IGNORECASE,
)


def halve_on_out_of_memory(work: Callable[[int], Result], rows: int, remedy: str) -> Result:
    """Return `work(rows)`, halving `rows` and trying again each time that memory runs out.

    Args:
        work: does all of a batch, in micro-batches of at most the given number of rows.
        rows: the size of micro-batch to try first.
        remedy: what the error advises if even one row does not fit.
    """
    while True:
        try:
            return work(rows)
        except Exception as error:
            if not _OUT_OF_MEMORY.search(f"{type(error).__name__}: {error}"):
                raise
        if rows <= 1:
            raise InputError(
                join_sentences(_("Out of memory, even for one row at a time."), remedy)
            )
        rows = (rows + 1) // 2
