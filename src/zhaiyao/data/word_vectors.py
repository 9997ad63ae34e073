"""Word vectors to initialize a model's embeddings: read from a file, or trained by word2vec."""

import logging
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhaiyao.contract import Floats, Ids
from zhaiyao.data.codec import Codec
from zhaiyao.data.pairs import Pair
from zhaiyao.data.tokenized import tokenize_pairs
from zhaiyao.errors import InputError, log
from zhaiyao.i18n import _
from zhaiyao.text.tokenization.vectors import read_vectors, train_vectors
from zhaiyao.text.tokenization.vocabulary import Vocabulary

_LOW_COVERAGE = 0.5


class WordVectors(NamedTuple):
    """The tokens of a vocabulary that have a vector."""

    ids: Ids  # [N]
    vectors: Floats  # [N, E]


def load_word_vectors(sample: list[Pair], codec: Codec) -> list[WordVectors]:
    """Return the vectors for the source and the target vocabulary, and log how much they cover."""
    settings, origin = codec.settings, str(codec.settings.model.vectors)
    sources, targets = tokenize_pairs(sample, codec.text_tokenizer, settings.task)
    tokens = {*codec.source_vocabulary.learned_tokens, *codec.vocabulary.learned_tokens}
    if origin == "word2vec":
        vectors = train_vectors(sources + targets, settings.model.embedding, settings.training.seed)
    else:
        vectors = read_vectors(Path(origin), tokens)
    covered = tokens & vectors.keys()
    if not covered:
        raise InputError(
            _(
                "{origin} has a vector for none of the {count:,} tokens ({kind}). It must be in "
                "UTF-8, and in the language of the texts.",
                origin=origin,
                count=len(tokens),
                kind=settings.text.tokens,
            )
        )

    counts = Counter(chain.from_iterable(sources + targets))
    coverage = sum(counts[token] for token in covered) / counts.total()
    log.log(
        logging.WARNING if coverage < _LOW_COVERAGE else logging.INFO,
        _(
            "Vectors from {origin} cover {covered:,} of {count:,} tokens, and {share:.1%} of the "
            "text.",
            origin=origin,
            covered=len(covered),
            count=len(tokens),
            share=coverage,
        ),
    )
    width = len(vectors[min(covered)])
    if width != settings.model.embedding:
        log.info(_("The embedding is set to their size, {width}.", width=width))

    def select(vocabulary: Vocabulary) -> WordVectors:
        present = [token for token in vocabulary.learned_tokens if token in vectors]
        matrix = np.array([vectors[token] for token in present], np.float32).reshape(-1, width)
        return WordVectors(vocabulary.encode(present, []), matrix)

    return [select(codec.source_vocabulary), select(codec.vocabulary)]
