"""A corpus as tokens, before there is a vocabulary. Each distinct token has a number."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.config.tasks import Task
from zhaiyao.data.codec import TextTokenizer, Tokens
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.io.disk_arrays import Array, ArrayStore, Ragged, RaggedDiskArray
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.text.personal import anonymized
from zhaiyao.text.tokenization.vocabulary import TokenCounts

_ROWS_AT_ONCE = 16_384  # subwords are worked out once for each distinct word of them


def split_sides(
    pairs: Sequence[Pair], splitter: TextTokenizer, task: Task
) -> tuple[list[Tokens], list[Tokens]]:
    """Return the tokens to learn from, with no personal numbers: the sources' and the targets'.

    A language model's lines are its targets.
    """
    clean, split = splitter.cleaner.clean, splitter.tokenizer.split
    texts = clean([pair.source for pair in pairs])
    if not task.is_seq2seq:
        return [()] * len(pairs), split([anonymized([text])[0] for text in texts])
    rows = zip(texts, clean([pair.targets[0] for pair in pairs]), strict=True)
    sources, targets = zip(*map(anonymized, rows), strict=True)
    return splitter.cleaner.without_stop_words(split(sources)), split(targets)


class Tokenized:
    """The tokens of some pairs, in temporary files.

    Attributes:
        tokens: the distinct tokens, by number.
    """

    def __init__(
        self, pairs: Pairs, splitter: TextTokenizer, settings: Settings, folder: Path | None = None
    ) -> None:
        store = ArrayStore(folder)
        self.sources = store.rows("sources", np.int32)
        self.targets = store.rows("targets", np.int32)
        self._numbers = defaultdict[Any, int](count().__next__)
        # A pretrained encoder may read the same slice of text by several ids.
        self._has_pieces = settings.model.family.has_encoder_ids
        for part in pairs.parts("Tokenizing", _ROWS_AT_ONCE):
            sources, targets = split_sides(part, splitter, settings.task)
            self.sources.append(self._numbered(sources))
            self.targets.append(self._numbered(targets))
        self.tokens: list[str] = [key[0] if self._has_pieces else key for key in self._numbers]

    def spelt(self, numbers: Array) -> list[str]:
        return list(map(self.tokens.__getitem__, numbers.tolist()))

    def rows(self, side: RaggedDiskArray, places: Iterable[int]) -> list[Tokens]:
        """Return the tokens of some rows, as far as any model would read them."""
        return [self.spelt(side.at([place]).values[:MAX_TOKENS]) for place in places]

    def parts(self, stage: str) -> Iterator[tuple[Ragged, Ragged]]:
        """Yield the sources and the targets of runs of rows."""
        longer = max(self.sources, self.targets, key=lambda side: side.size)
        return ((self.sources.read(rows), self.targets.read(rows)) for rows in longer.spans(stage))

    def cut(self, rows: Ragged, limit: int | None, keep: Callable[[Tokens], Tokens]) -> Ragged:
        """Return some rows, with only what `keep` leaves of those that are past a limit."""
        if limit is None or not (over := np.flatnonzero(rows.lengths > limit).tolist()):
            return rows
        kept, left = list(rows), self._numbered([keep(self.spelt(rows[i])) for i in over])
        for row, numbers in zip(over, left, strict=True):
            kept[row] = numbers
        return Ragged.of(kept)

    def counts(self, parts: Iterable[tuple[Ragged | None, Ragged | None]]) -> TokenCounts:
        """Count the tokens in runs of rows. The sources or the targets may be left out."""
        spellings = {token: i for i, token in enumerate(dict.fromkeys(self.tokens))}
        spelling, size = np.array([spellings[t] for t in self.tokens], np.int64), len(spellings)
        uses, rows, written = np.zeros((3, size), np.int64)
        for sources, targets in parts:
            sides = [side for side in (sources, targets) if side is not None]
            found = [spelling[side.values] for side in sides]
            by_row = np.concatenate(
                [s.owners * size + f for s, f in zip(sides, found, strict=True)]
            )
            by_row.sort()
            uses += np.bincount(np.concatenate(found), minlength=size)
            rows += np.bincount(by_row[np.diff(by_row, prepend=-1) > 0] % size, minlength=size)
            if targets is not None:
                written[found[-1]] = 1

        def by_token(counts: Array) -> Counter[str]:
            return +Counter(dict(zip(spellings, counts.tolist(), strict=True)))

        return TokenCounts(by_token(uses), by_token(rows), set(by_token(written)))

    def _numbered(self, rows: Sequence[Tokens]) -> Ragged:
        lengths = list(map(len, rows))
        if isinstance(rows[0], str):  # its characters are its tokens
            codes = np.frombuffer("".join(map(str, rows)).encode("utf-32-le"), "<i4")
            first = np.full(codes.max(initial=0) + 1, len(codes))
            np.minimum.at(first, codes, np.arange(len(codes)))
            met = codes[np.sort(first[first < len(codes)])]
            first[met] = [self._numbers[chr(code)] for code in met.tolist()]
            return Ragged.packed(first[codes], lengths)
        keys: Iterable[Any] = chain.from_iterable(rows)
        keys = ((piece, piece.id) for piece in keys) if self._has_pieces else keys
        return Ragged.packed(np.fromiter(map(self._numbers.__getitem__, keys), np.int32), lengths)
