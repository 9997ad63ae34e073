"""Word vectors for a vocabulary: read from a file, or trained on the corpus with word2vec."""

import gzip
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from zhaiyao.contract import Floats
from zhaiyao.errors import InputError, MissingExtra, import_extra
from zhaiyao.i18n import _

Vectors: TypeAlias = dict[str, Floats]


def train_vectors(texts: Sequence[Sequence[str]], size: int, seed: int) -> Vectors:
    """Return word2vec's vector of each token (Mikolov et al. 2013)."""
    models = import_extra("gensim.models", "vectors")
    # One worker, so that a seed gives the same vectors each time.
    trained = models.Word2Vec(
        list(map(list, texts)), vector_size=size, min_count=1, seed=seed % 2**32, workers=1
    ).wv
    return dict(zip(trained.index_to_key, trained.vectors, strict=True))


def read_vectors(path: Path, tokens: Collection[str]) -> Vectors:
    """Return the vectors that a word2vec, GloVe or fastText file has for some tokens.

    A token takes the vector of its own spelling, else the first that differs only in letter case.
    """
    lowered = {token.strip().lower() for token in tokens}
    exact: Vectors = {}
    caseless: Vectors = {}
    try:
        for word, vector in _entries(path, lambda word: word.lower() in lowered):
            exact.setdefault(word, vector)
            caseless.setdefault(word.lower(), vector)
    except MissingExtra:
        raise
    except OSError as error:
        reason = _(error.strerror or str(error))
        raise InputError(
            _("Cannot read the vectors in {path}: {reason}.", path=path, reason=reason)
        ) from None
    except (ValueError, EOFError) as error:
        raise InputError(
            _(
                "{path} is not word2vec, GloVe or fastText text in UTF-8, nor word2vec binary "
                "({reason}). Of fastText's files, take the .vec.",
                path=path,
                reason=str(error)[:80],
            )
        ) from None
    vectors = {
        token: exact.get(token.strip(), caseless.get(token.strip().lower())) for token in tokens
    }
    return {token: vector for token, vector in vectors.items() if vector is not None}


def _entries(path: Path, needed: Callable[[str], bool]) -> Iterator[tuple[str, Floats]]:
    """Yield (word, vector) for the words of a file that are `needed`.

    A text file is streamed, and only the needed lines are parsed: such files run to gigabytes.
    """
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        first = file.readline().removeprefix(b"\xef\xbb\xbf")
        counts = first.split()
        has_header = len(counts) == 2 and all(map(bytes.isdigit, counts))
        first = file.readline() if has_header else first
        if has_header and not _is_text(first, int(counts[1])):
            keyed = import_extra("gensim.models", "vectors").KeyedVectors
            table = keyed.load_word2vec_format(path, binary=True, unicode_errors="replace")
            yield from ((word, table[word]) for word in filter(needed, table.index_to_key))
            return
        size = len(first.split()) - 1
        if not _is_text(first, size):
            raise ValueError(_("its first line is not a word followed by numbers"))
        for number, line in enumerate(chain([first], file), 2 if has_header else 1):
            spelling, _space, rest = line.partition(b" ")
            word = spelling.decode(errors="replace")
            if not rest or not needed(word):
                continue
            fields = rest.split()
            if len(fields) > size:
                continue  # a phrase that only begins with the word
            vector = np.array(fields, np.float32)
            if len(vector) < size or not np.isfinite(vector).all():
                raise ValueError(
                    _("line {number} lacks {size} finite numbers", number=number, size=size)
                )
            yield word, vector


def _is_text(line: bytes, size: int) -> bool:
    """Return whether a line is a word followed by `size` decimal numbers."""
    numbers = line.split()[1:]
    return 0 < len(numbers) == size and not b"".join(numbers).strip(b"0123456789.eE+-")
