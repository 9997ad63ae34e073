"""What is learnt from the pairs before training: tokens, vocabulary, limits, and ids."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zhaiyao.config import Settings
from zhaiyao.data.batches import Examples
from zhaiyao.data.codec import Codec, Source, Tokens, report_cuts
from zhaiyao.data.pairs import Pair
from zhaiyao.text.tokenizers import Tokenizer, learn_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

LONGEST_SOURCE = 1024
LONGEST_TARGET = 256
_SHORTEST_SOURCE_LIMIT = 256
_REPEATING_SHARE = 0.05
_NGRAM_SIZES = range(6, 17)  # blocking shorter runs would garble numbers such as 10000


class Prepared(NamedTuple):
    """The settings with every blank filled in, and the data as the trainer takes it."""

    settings: Settings
    codec: Codec
    train: Examples
    valid: Examples
    valid_sources: list[Source]


def prepare(train: list[Pair], valid: list[Pair], held_out: bool, settings: Settings) -> Prepared:
    """Fit the text settings to the training pairs alone, and encode both sets.

    `held_out` says that both sets come from one table, whose cut rows are then counted together.
    """
    texts = [pair.source for pair in train] + [pair.targets[0] for pair in train]
    tokenizer = learn_tokenizer(texts, settings.text)
    sources, targets = _tokenize(train, tokenizer)
    max_source = settings.text.max_source or _limit(sources, _SHORTEST_SOURCE_LIMIT, LONGEST_SOURCE)
    max_target = settings.text.max_target or _limit(targets, 1, LONGEST_TARGET)
    vocabulary = Vocabulary.learn(
        [tokens[:max_source] for tokens in sources],
        [tokens[:max_target] for tokens in targets],
        settings.text.min_rows,
    )
    codec = Codec(tokenizer, vocabulary, max_source, max_target)

    log.info(
        "Tokens: %s %s. Limits: %s for a source and %s for a target.",
        f"{len(vocabulary):,}",
        tokenizer.kind,
        max_source,
        max_target,
    )
    valid_sources, valid_targets = _tokenize(valid, tokenizer)
    numbers = [pair.number for pair in (train + valid if held_out else train)]
    report_cuts((sources + valid_sources)[: len(numbers)], numbers, max_source, "source")
    report_cuts((targets + valid_targets)[: len(numbers)], numbers, max_target, "target")

    text = settings.text.changed(
        tokens=tokenizer.kind, max_source=max_source, max_target=max_target
    )
    decoding = settings.decoding
    if decoding.max_length is None:
        decoding = decoding.changed(max_length=max(max_target, decoding.min_length))
    if decoding.no_repeat_ngram is None:
        decoding = decoding.changed(no_repeat_ngram=_rarely_repeated(targets))
    return Prepared(
        settings.changed(text=text, decoding=decoding),
        codec,
        _encode(sources, targets, codec)[0],
        *_encode(valid_sources, valid_targets, codec),
    )


def _tokenize(pairs: Sequence[Pair], tokenizer: Tokenizer) -> tuple[list[Tokens], list[Tokens]]:
    sources = tokenizer.split([pair.source for pair in pairs])
    return sources, tokenizer.split([pair.targets[0] for pair in pairs])


def _encode(
    sources: list[Tokens], targets: list[Tokens], codec: Codec
) -> tuple[Examples, list[Source]]:
    encoded = list(map(codec.source, sources))
    target_ids = list(map(codec.target, targets, encoded))
    return Examples([source.ids for source in encoded], target_ids), encoded


def _limit(texts: Sequence[Tokens], least: int, most: int) -> int:
    """Leave room for half as much again as 99% of the texts need, so that only outliers are cut."""
    usual = np.percentile([len(tokens) for tokens in texts], 99)
    return min(max(8 * math.ceil(1.5 * usual / 8), least), most)


def _rarely_repeated(targets: Sequence[Tokens]) -> int:
    """Return the shortest n-gram size that few targets repeat, or 0 if there is none."""
    sample = [tuple(tokens[:LONGEST_TARGET]) for tokens in targets[:: len(targets) // 1000 + 1]]

    def repeats(tokens: tuple[str, ...], size: int) -> bool:
        starts = range(len(tokens) - size + 1)
        return len({tokens[i : i + size] for i in starts}) < len(starts)

    for size in _NGRAM_SIZES:
        if sum(repeats(tokens, size) for tokens in sample) <= _REPEATING_SHARE * len(sample):
            return size
    return 0
