"""Evidence for column detection: the length of each column's texts, and overlaps between them."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from statistics import mean

from zhaiyao.tables.cells import Grid, joined_text
from zhaiyao.tables.headers import is_number
from zhaiyao.tables.names import is_output
from zhaiyao.tables.table import Table
from zhaiyao.text.overlap import overlap_above_chance

_ROWS_FOR_LENGTH, _ROWS_FOR_OVERLAP = 1000, 60
_MAX_CANDIDATES = 8  # columns
_MIN_LEAD = 1.5  # the ratio of the best candidate to the runner-up
_MIN_OVERLAP = 0.12
_MIN_SUMMARY_LENGTH = 4  # characters


class ColumnStats:
    """Statistics of a table's first rows, computed on first use.

    A choice of column is returned as a list of one index, or as [] if there is no clear winner.
    """

    def __init__(self, table: Table, ignored: Collection[int] = ()) -> None:
        self.table, self._ignored = table, ignored
        self.nested = {field.parent for field in table.fields}  # columns with nested fields

    @cached_property
    def lengths(self) -> dict[int, float]:
        """The mean length of each text column, by index. Numbers and predictions are left out."""
        lengths: dict[int, float] = {}
        for column in range(len(self.table.names)):
            is_added = column in self._ignored or is_output(self.table.names, column)
            if column not in self.nested and not is_added:
                texts = list(islice(filter(None, self._texts([column])), _ROWS_FOR_LENGTH))
                if not all(map(is_number, texts)):
                    lengths[column] = mean(map(len, texts))
        return lengths

    def best_source(
        self, columns: Sequence[int], targets: Sequence[int], prefer_first: bool = False
    ) -> list[int]:
        """Choose among `columns` the clearly longest, or the one that a target overlaps most.

        With `prefer_first`, the first of two columns is chosen unless their lengths decide.
        """
        longest = sorted(columns, key=lambda i: -self.lengths.get(i, 0))[:_MAX_CANDIDATES]
        lengths = [self.lengths.get(i, 0) for i in longest]
        if len(longest) > 1 and lengths[0] > _MIN_LEAD * lengths[1] + 4:
            # The longest may be a reply, beside the shorter text that the title is taken from.
            rest = [i for i in targets if i not in longest[:2]]
            if self.best_target(longest[:1], rest) or not self.best_target(longest[1:2], rest):
                long = [i for i in longest[:2] if self.lengths[i] > 0.2 * lengths[0]]
                return self._most_overlapped(long, rest) or longest[:1]
        if prefer_first and len(columns) == 2:
            return [columns[0]]
        return self._most_overlapped(longest, targets)

    def best_target(self, source: Sequence[int], columns: Sequence[int]) -> list[int]:
        """Choose among `columns` the shorter one whose texts are clearly taken from the source."""
        return _clear_winner(self._overlaps(source, columns))

    def has_possible_target(self, source: Sequence[int]) -> bool:
        """Return whether another column overlaps the source, or is a text that some rows lack."""
        overlaps = self._overlaps(source, [i for i in self.lengths if i not in source])
        return any(
            overlap >= _MIN_OVERLAP or not all(self._texts([column]))
            for column, overlap in overlaps.items()
        )

    @cached_property
    def _rows(self) -> Grid:
        return [row for row in self.table.head if not self.table.is_header(row)]

    def _texts(self, columns: Sequence[int]) -> Iterator[str]:
        return (
            " ".join(joined_text(self.table.cell(row, column)) for column in columns)
            for row in self._rows
        )

    def _most_overlapped(self, sources: Sequence[int], targets: Sequence[int]) -> list[int]:
        return _clear_winner(
            {i: max(self._overlaps([i], targets).values(), default=0) for i in sources}
        )

    def _overlaps(self, source: Sequence[int], columns: Sequence[int]) -> dict[int, float]:
        """Return the overlap with the source of each column that is of a summary's length."""
        max_length = sum(self.lengths.get(i, 0) for i in source) / 1.2
        shorter = [
            i for i in columns if _MIN_SUMMARY_LENGTH <= self.lengths.get(i, 0) <= max_length
        ]
        longest = sorted(shorter, key=lambda i: -self.lengths[i])[:_MAX_CANDIDATES]
        return {column: self._overlap(source, column) for column in longest}

    def _overlap(self, source: Sequence[int], target: int) -> float:
        all_pairs = zip(self._texts([target]), self._texts(source), strict=True)
        pairs = list(islice(filter(all, all_pairs), _ROWS_FOR_OVERLAP))
        # Places and departments appear in the source too, but they repeat from row to row.
        distinct_share = len({text for text, _ in pairs}) / max(len(pairs), 1)
        return distinct_share * overlap_above_chance(pairs)


def _clear_winner(overlaps: dict[int, float]) -> list[int]:
    """Return the column whose overlap is high enough and well above the runner-up's, if any."""
    best, second, *_ = [*sorted(overlaps.values(), reverse=True), 0, 0]
    is_clear = best >= _MIN_OVERLAP and best >= _MIN_LEAD * second
    return [column for column, overlap in overlaps.items() if is_clear and overlap == best]
