"""A corpus as tokens, before there is a vocabulary. Each distinct token has a provisional id."""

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
from zhaiyao.i18n import N_
from zhaiyao.io.disk_arrays import Array, ArrayStore, Ragged, RaggedDiskArray
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.text.faithfulness import without_invented_places
from zhaiyao.text.personal import anonymized
from zhaiyao.text.tokenization.vocabulary import TokenCounts

_CHUNK_ROWS = 16_384  # subwords are worked out once for each distinct word of a chunk


def tokenize_pairs(
    pairs: Sequence[Pair], tokenizer: TextTokenizer, task: Task
) -> tuple[list[Tokens], list[Tokens]]:
    """Return the tokens of the sources and of the targets, with personal numbers anonymized.

    A language model's lines are its targets, and its sources are empty.
    """
    clean, split = tokenizer.cleaner.clean, tokenizer.tokenizer.split
    texts = clean([pair.source for pair in pairs])
    if not task.is_seq2seq:
        return [()] * len(pairs), split([anonymized([text])[0] for text in texts])
    rows = zip(texts, clean([pair.targets[0] for pair in pairs]), strict=True)
    sources, targets = zip(*map(anonymized, rows), strict=True)
    return tokenizer.cleaner.without_stop_words(split(sources)), split(targets)


def _without_invented_places(pair: Pair) -> Pair:
    """A target that names a place which its source lacks would teach guessing (Nan et al. 2021)."""
    return pair._replace(targets=[without_invented_places(t, pair.source) for t in pair.targets])


class Tokenized:
    """The tokens of some pairs, in temporary files in `folder`.

    Attributes:
        sources, targets: a row of provisional ids for each pair.
        tokens: the token of each provisional id. They are numbered in order of first appearance.
    """

    def __init__(
        self, pairs: Pairs, tokenizer: TextTokenizer, settings: Settings, folder: Path | None = None
    ) -> None:
        self.pairs = pairs
        store = ArrayStore(folder)
        self.sources = store.rows("sources", np.int32)
        self.targets = store.rows("targets", np.int32)
        self._ids = defaultdict[Any, int](count().__next__)
        # A pretrained encoder may have several ids for the same text, so its keys are (token, id).
        self._has_pieces = settings.model.family.has_encoder_ids
        for chunk in pairs.chunks(N_("Tokenizing"), _CHUNK_ROWS):
            if settings.decoding.faithful:
                chunk = list(map(_without_invented_places, chunk))
            sources, targets = tokenize_pairs(chunk, tokenizer, settings.task)
            self.sources.append(self._encode(sources))
            self.targets.append(self._encode(targets))
        self.tokens: list[str] = [key[0] if self._has_pieces else key for key in self._ids]

    def decode(self, ids: Array) -> list[str]:
        """Return the tokens of some provisional ids."""
        return list(map(self.tokens.__getitem__, ids.tolist()))

    def decode_rows(self, side: RaggedDiskArray, indices: Iterable[int]) -> list[Tokens]:
        """Return the tokens of some rows of `sources` or `targets`, up to `MAX_TOKENS` of each."""
        return [self.decode(side.at([index]).values[:MAX_TOKENS]) for index in indices]

    def chunks(self, stage: str) -> Iterator[tuple[Ragged, Ragged]]:
        """Yield the sources and targets in chunks that fit in memory, and report on a `stage`."""
        longer = max(self.sources, self.targets, key=lambda side: side.size)
        return (
            (self.sources.read(rows), self.targets.read(rows))
            for rows in longer.chunk_ranges(stage)
        )

    def truncate(self, rows: Ragged, limit: int | None, keep: Callable[[Tokens], Tokens]) -> Ragged:
        """Return the rows, with `keep` applied to those that have more than `limit` tokens."""
        too_long = [] if limit is None else np.flatnonzero(rows.lengths > limit).tolist()
        if not too_long:
            return rows
        shortened = self._encode([keep(self.decode(rows[i])) for i in too_long])
        replacements = dict(zip(too_long, shortened, strict=True))
        return Ragged.from_rows([replacements.get(i, row) for i, row in enumerate(rows)])

    def counts(self, chunks: Iterable[tuple[Ragged | None, Ragged | None]]) -> TokenCounts:
        """Count the tokens in chunks of sources and targets. A side that is None is left out."""
        # Provisional ids with the same text are counted as one type.
        types = {token: i for i, token in enumerate(dict.fromkeys(self.tokens))}
        type_of_id = np.array([types[token] for token in self.tokens], np.int64)
        size = len(types)
        frequency, row_frequency, in_targets = np.zeros((3, size), np.int64)
        for sources, targets in chunks:
            sides = [side for side in (sources, targets) if side is not None]
            # Each token as `row * size + type`, so that its repeats within a row sort together.
            keys = np.sort(np.concatenate([s.row_ids * size + type_of_id[s.values] for s in sides]))
            token_types = keys % size
            frequency += np.bincount(token_types, minlength=size)
            row_frequency += np.bincount(token_types[np.diff(keys, prepend=-1) > 0], minlength=size)
            if targets is not None:
                in_targets[type_of_id[targets.values]] = 1

        def nonzero(counts: Array) -> Counter[str]:
            return Counter({token: n for token, n in zip(types, counts.tolist(), strict=True) if n})

        return TokenCounts(nonzero(frequency), nonzero(row_frequency), set(nonzero(in_targets)))

    def _encode(self, rows: Sequence[Tokens]) -> Ragged:
        """Return the provisional ids of some rows of tokens. New tokens get the next free ids."""
        lengths = list(map(len, rows))
        if isinstance(rows[0], str):  # its characters are its tokens: look each one up only once
            code_points = np.frombuffer("".join(map(str, rows)).encode("utf-32-le"), "<i4")
            # By code point, first the position where it first appears, and then its id.
            table = np.full(code_points.max(initial=0) + 1, len(code_points))
            np.minimum.at(table, code_points, np.arange(len(code_points)))
            distinct = code_points[np.sort(table[table < len(code_points)])]
            table[distinct] = [self._ids[chr(code_point)] for code_point in distinct.tolist()]
            return Ragged.from_lengths(table[code_points], lengths)
        tokens: Iterable[Any] = chain.from_iterable(rows)
        keys = ((piece, piece.id) for piece in tokens) if self._has_pieces else tokens
        return Ragged.from_lengths(np.fromiter(map(self._ids.__getitem__, keys), np.int32), lengths)
