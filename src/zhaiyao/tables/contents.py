"""What a table's columns hold: how long their texts are, and which draws on which."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from statistics import mean

from zhaiyao.tables.cells import Cell, joined_text
from zhaiyao.tables.headers import is_number
from zhaiyao.tables.names import OUTPUT_NAME, name_key
from zhaiyao.tables.table import Table
from zhaiyao.text.overlap import own_overlap

_MEASURED, _COMPARED = 1000, 60  # rows
_MOST_COMPARED = 8  # columns
_CLEAR_LEAD = 1.5  # times the runner-up
_LEAST_OVERLAP = 0.12
_SHORTEST_SUMMARY = 4  # characters


class Contents:
    """Looks at a table's first rows, once it is asked to."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def nested(self) -> set[int]:
        """The columns whose fields are columns too."""
        return {field.parent for field in self._table.fields}

    @cached_property
    def lengths(self) -> dict[int, float]:
        """The mean length of each column of the user's own texts: not numbers, nor predictions."""
        lengths: dict[int, float] = {}
        for column, name in enumerate(self._table.names):
            if column not in self.nested and not OUTPUT_NAME.fullmatch(name_key(name)):
                every = (self._text(row, [column]) for row in self._rows)
                texts = list(islice(filter(None, every), _MEASURED))
                if not all(map(is_number, texts)):
                    lengths[column] = mean(map(len, texts))
        return lengths

    def source_among(
        self, columns: Sequence[int], others: Sequence[int], in_order: bool = False
    ) -> list[int]:
        """Return the column that is clearly the longest, or else that one of `others` draws on.

        Of two columns `in_order`, the first is taken where nothing else decides.
        """
        longest = sorted(columns, key=lambda i: -self.lengths.get(i, 0))[:_MOST_COMPARED]
        lengths = [self.lengths.get(i, 0) for i in longest]
        if len(longest) > 1 and lengths[0] > _CLEAR_LEAD * lengths[1] + 4:
            # A long reply may stand beside the text that a title is drawn from.
            rest = [i for i in others if i not in longest[:2]]
            if self.drawn_from(longest[:1], rest) or not self.drawn_from(longest[1:2], rest):
                long = [i for i in longest[:2] if self.lengths[i] > 0.2 * lengths[0]]
                return _clear_best({i: self._best_overlap(i, rest) for i in long}) or longest[:1]
        if in_order and len(columns) == 2:
            return [columns[0]]
        return _clear_best({i: self._best_overlap(i, others) for i in longest})

    def drawn_from(self, source: Sequence[int], columns: Sequence[int]) -> list[int]:
        """Return the one shorter column whose texts clearly come from the source's."""
        return _clear_best(self._overlaps(source, columns))

    @cached_property
    def _rows(self) -> list[list[Cell]]:
        return [row for row in self._table.head if not self._table.is_header(row)]

    def _text(self, row: list[Cell], columns: Sequence[int]) -> str:
        return " ".join(joined_text(self._table.cell(row, column)) for column in columns)

    def _best_overlap(self, source: int, columns: Sequence[int]) -> float:
        return max(self._overlaps([source], columns).values(), default=0)

    def _overlaps(self, source: Sequence[int], columns: Sequence[int]) -> dict[int, float]:
        most, overlaps = sum(self.lengths.get(i, 0) for i in source) / 1.2, {}
        fitting = [i for i in columns if _SHORTEST_SUMMARY <= self.lengths.get(i, 0) <= most]
        for column in sorted(fitting, key=lambda i: -self.lengths[i])[:_MOST_COMPARED]:
            every = ((self._text(row, [column]), self._text(row, source)) for row in self._rows)
            pairs = list(islice(filter(all, every), _COMPARED))
            # Places and departments are in the text too, but come again and again.
            variety = len({target for target, _ in pairs}) / max(len(pairs), 1)
            overlaps[column] = variety * own_overlap(pairs)
        return overlaps


def _clear_best(overlaps: dict[int, float]) -> list[int]:
    best, second, *_ = [*sorted(overlaps.values(), reverse=True), 0, 0]
    clear = best >= _LEAST_OVERLAP and best >= _CLEAR_LEAD * second
    return [column for column, overlap in overlaps.items() if clear and overlap == best]
