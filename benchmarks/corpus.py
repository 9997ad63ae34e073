"""A large synthetic corpus: Chinese characters of a natural spread, with no meaning."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zhaiyao.io.streams import Stream
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table

CHARACTERS = 10_000
_PART = 10_000


def write_corpus(path: Path, rows: int) -> None:
    if path.suffix == ".txt":
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{source}\n" for source, _ in pairs(rows))
    else:
        write_table(Table("", ["正文", "摘要"], Stream(lambda: pairs(rows), rows)), path)


def pairs(rows: int) -> Iterator[list[str]]:
    """Yield sources of 80 to 140 characters, each with a target of 12 to 24 taken from it."""
    rng = np.random.default_rng(0)
    alphabet = np.array([*map(ord, "，。"), *range(0x4E00, 0x4E00 + CHARACTERS)], "<u4")
    odds = np.append([3e-3, 1.5e-3], 1 / np.arange(30, 30 + CHARACTERS) ** 1.7)
    for start in range(0, rows, _PART):
        count = min(_PART, rows - start)
        text = rng.choice(alphabet, 140 * count, p=odds / odds.sum()).tobytes().decode("utf-32-le")
        shapes = rng.integers([80, 12, 0], [141, 25, 10], (count, 3)).tolist()
        for i, (length, kept, first) in enumerate(shapes):
            source = text[140 * i : 140 * i + length]
            yield [source, source[first : first + kept]]
