"""What is learnt from the rows before training: tokens, vocabulary, limits, and ids."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhaiyao.config import Settings
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import Codec, Source, Splitter, Tokens, kept_of_source, report_cuts
from zhaiyao.data.files import decode, read_bytes
from zhaiyao.data.pairs import Pair
from zhaiyao.data.running_text import lines_dataset
from zhaiyao.data.word_vectors import StartingVectors, starting_vectors
from zhaiyao.errors import InputError
from zhaiyao.presets.combinations import check_combination
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.sentences import split_lines
from zhaiyao.text.tokenizers import learn_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

LONGEST_SOURCE = 1024
LONGEST_TARGET = 256
_SHORTEST_SOURCE_LIMIT = 256
_REPEATING_SHARE = 0.05
_NGRAM_SIZES = range(6, 17)  # blocking shorter runs would garble numbers such as 10000


class Prepared(NamedTuple):
    """The data as the trainer takes it. The codec's settings have every blank filled in."""

    codec: Codec
    train: Dataset
    valid: Dataset
    valid_sources: list[Source]
    vectors: list[StartingVectors]


def prepare(train: list[Pair], valid: list[Pair], held_out: bool, settings: Settings) -> Prepared:
    """Fit the text settings to the training rows alone, and encode both sets.

    `held_out` says that both sets come from one table, whose cut rows are then counted together.
    """
    splitter = _learn_splitter(train, settings)
    sources, targets = _tokenize(train, splitter, settings)
    valid_sources, valid_targets = _tokenize(valid, splitter, settings)
    settings = _with_limits(settings, splitter.tokenizer.kind, sources, targets)
    vocabularies = _learn_vocabularies(sources, targets, settings)

    vectors = starting_vectors(sources, targets, vocabularies, settings)
    if vectors:
        model = settings.model.changed(embedding=vectors[0].vectors.shape[1])
        settings = settings.changed(model=model)
        check_combination(settings)
    codec = Codec(splitter, *vocabularies, settings)
    if settings.task == "lm":
        datasets = lines_dataset(targets, codec), lines_dataset(valid_targets, codec)
        return Prepared(codec, *datasets, [], vectors)

    limits = settings.text.max_source, settings.text.max_target
    log.info("Limits: %s tokens for a source and %s for a target.", *limits)
    numbers = [pair.number for pair in (train + valid if held_out else train)]
    report_cuts((sources + valid_sources)[: len(numbers)], numbers, settings, "source")
    report_cuts((targets + valid_targets)[: len(numbers)], numbers, settings, "target")
    examples = _encode(sources, targets, codec)[0]
    return Prepared(codec, examples, *_encode(valid_sources, valid_targets, codec), vectors)


def _learn_splitter(pairs: list[Pair], settings: Settings) -> Splitter:
    def entries(name: str | None) -> list[str]:
        if not name:
            return []
        return split_lines(decode(read_bytes(Path(name)), Path(name), None, has_flag=False))

    text = settings.text
    cleaner = Cleaner(text.lowercase, entries(text.noise), entries(text.stop_words))
    # A line of a jieba or pkuseg dictionary may go on with a count and a tag.
    words = [line.split()[0] for line in entries(text.dictionary)]
    sources = cleaner.clean([pair.source for pair in pairs])
    targets = cleaner.clean([target for pair in pairs for target in pair.targets])
    dictionary = [word.lower() for word in words] if text.lowercase else words
    return Splitter(cleaner, learn_tokenizer(sources, targets, settings, dictionary))


def _tokenize(
    pairs: Sequence[Pair], splitter: Splitter, settings: Settings
) -> tuple[list[Tokens], list[Tokens]]:
    """A language model's lines are its targets, and its sources are empty."""
    texts = [pair.source for pair in pairs]
    if settings.task == "lm":
        return [()] * len(pairs), splitter.targets(texts)
    return splitter.sources(texts), splitter.targets([pair.targets[0] for pair in pairs])


def _with_limits(
    settings: Settings, kind: str, sources: list[Tokens], targets: list[Tokens]
) -> Settings:
    text, decoding, lm = settings.text, settings.decoding, settings.task == "lm"
    least = LONGEST_SOURCE if lm else _SHORTEST_SOURCE_LIMIT
    max_target = text.max_target or _limit(targets, 1, LONGEST_TARGET)
    text = text.changed(
        tokens=kind,
        max_source=text.max_source or _limit(sources, least, LONGEST_SOURCE),
        max_target=max_target,
        cut="front" if lm else None,  # it is a prompt's end that is continued
    )
    if decoding.max_length is None:
        decoding = decoding.changed(max_length=max(max_target, decoding.min_length))
    if decoding.no_repeat_ngram is None:
        decoding = decoding.changed(no_repeat_ngram=_rarely_repeated(targets))
    return settings.changed(text=text, decoding=decoding)


def _learn_vocabularies(
    sources: list[Tokens], targets: list[Tokens], settings: Settings
) -> tuple[Vocabulary, Vocabulary]:
    text, nothing = settings.text, [()] * len(sources)
    sources = [kept_of_source(tokens, settings) for tokens in sources]
    if settings.task != "lm":
        targets = [tokens[: text.max_target] for tokens in targets]
    if text.shared_vocabulary:
        source = target = Vocabulary.learn(sources, targets, text)
        log.info("Tokens: %s (%s).", f"{len(target.learnt):,}", text.tokens)
    else:
        source = Vocabulary.learn(sources, nothing, text)
        target = Vocabulary.learn(nothing, targets, text)
        sizes = f"{len(source.learnt):,} for sources and {len(target.learnt):,} for targets"
        log.info("Tokens: %s (%s).", sizes, text.tokens)
    if not (settings.model.copying or target.writable_tokens):
        raise InputError(
            "No token of the targets is common enough to learn. Give more rows, or lower "
            "min_count and min_rows."
        )
    return source, target


def _encode(
    sources: list[Tokens], targets: list[Tokens], codec: Codec
) -> tuple[Examples, list[Source]]:
    encoded = list(map(codec.source, sources))
    target_ids = list(map(codec.target, targets, encoded))
    training = codec.settings.training
    return Examples([source.ids for source in encoded], target_ids, training), encoded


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
