"""The word vectors that a model's embeddings start from, and how much of the text they cover."""

import logging
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhaiyao.contract import Ids, Scores
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Pair
from zhaiyao.data.tokenized import split_sides
from zhaiyao.errors import InputError
from zhaiyao.text.tokenization.vectors import read_vectors, train_vectors
from zhaiyao.text.tokenization.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_LITTLE_COVERAGE = 0.5


class StartingVectors(NamedTuple):
    ids: Ids  # [N]
    vectors: Scores  # [N, E]


def starting_vectors(sample: list[Pair], codec: Codec) -> list[StartingVectors]:
    """Return the vectors that the settings name, for the source's vocabulary and the target's."""
    settings, vocabularies = codec.settings, (codec.source_vocabulary, codec.vocabulary)
    origin, size = str(settings.model.vectors), settings.model.embedding
    sources, targets = split_sides(sample, codec.splitter, settings.task)
    known = {token for vocabulary in vocabularies for token in vocabulary.learnt}
    if origin == "word2vec":
        found = train_vectors(sources + targets, size, settings.training.seed)
    else:
        found = read_vectors(Path(origin), known)
    covered = known & found.keys()
    if not covered:
        raise InputError(
            f"{origin} has a vector for none of the {len(known):,} tokens "
            f"({settings.text.tokens}). It must be in UTF-8, and in the language of the texts."
        )

    counts = Counter(chain.from_iterable(sources + targets))
    share = sum(counts[token] for token in covered) / counts.total()
    log.log(
        logging.WARNING if share < _LITTLE_COVERAGE else logging.INFO,
        "Vectors from %s cover %s of %s tokens, and %.1f%% of the text.",
        origin,
        f"{len(covered):,}",
        f"{len(known):,}",
        100 * share,
    )
    if (width := len(found[min(covered)])) != size:
        log.info("The embedding is set to their size, %s.", width)

    def of(vocabulary: Vocabulary) -> StartingVectors:
        tokens = [token for token in vocabulary.learnt if token in found]
        vectors = np.array([found[token] for token in tokens], np.float32).reshape(-1, width)
        return StartingVectors(vocabulary.encode(tokens, []), vectors)

    return list(map(of, vocabularies))
