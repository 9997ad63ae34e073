"""What is learnt from the rows before training: tokens, vocabulary, limits, and ids."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhaiyao.config import Settings
from zhaiyao.contract import RESERVED
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import Codec, Splitter, Tokens, cuts, kept_of_source
from zhaiyao.data.files import decode, read_bytes
from zhaiyao.data.pairs import Pair
from zhaiyao.data.running_text import lines_dataset
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.data.word_vectors import StartingVectors, starting_vectors
from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.presets.combinations import check_combination
from zhaiyao.results import Finding
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.codes import usual_codes
from zhaiyao.text.passages import Selector
from zhaiyao.text.pretrained import Pretrained
from zhaiyao.text.sentences import split_lines
from zhaiyao.text.tokenizers import learn_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

LONGEST_SOURCE = 1024
LONGEST_TARGET = 256
_SHORTEST_SOURCE_LIMIT = 256
_MOST_ROWS_FOR_CODES = 20_000
_REPEATING_SHARE = 0.05
_NGRAM_SIZES = range(6, 17)  # blocking shorter runs would garble numbers such as 10000


class Sides(NamedTuple):
    sources: list[Tokens]
    targets: list[Tokens]


class Prepared(NamedTuple):
    """The data as the trainer takes it. The codec's settings have every blank filled in."""

    codec: Codec
    train: Dataset
    valid: Dataset
    vectors: list[StartingVectors]


def prepare(rows: TrainingRows, settings: Settings, earlier: Codec | None = None) -> Prepared:
    """Fit the text settings to the training rows alone, and encode both sets.

    An `earlier` model's tokenizer is kept, and its vocabulary is added to.
    """
    splitter = earlier.splitter if earlier else _learn_splitter(rows.train, settings)
    train, valid = (_tokenize(pairs, splitter, settings) for pairs in (rows.train, rows.valid))
    settings = _with_limits(settings, splitter, *train)
    selector = Selector.learn(*train) if settings.text.cut == "passages" else None
    if splitter.pretrained and splitter.pretrained.writes:
        vocabularies = (own_vocabulary(splitter.pretrained),) * 2
    else:
        kept = [kept_of_source(tokens, settings, selector) for tokens in train.sources]
        vocabularies = _learn_vocabularies(kept, train.targets, settings, earlier)
    codes, settings = _usual_codes(rows.train, settings)

    vectors = starting_vectors(*train, vocabularies, settings)
    if vectors:
        model = settings.model.changed(embedding=vectors[0].vectors.shape[1])
        settings = settings.changed(model=model)
        check_combination(settings)
    if settings.task != "lm":
        limits = settings.text.max_source, settings.text.max_target
        log.info("Limits: %s tokens for a source and %s for a target.", *limits)
        # Rows from one table are counted together.
        both = Sides(
            *(ours + held * rows.held_out for ours, held in zip(train, valid, strict=True))
        )
        for finding in _cuts(both, rows.train + rows.valid * rows.held_out, settings):
            log.warning("%s", finding)
    return _prepared(
        train, valid, Codec(splitter, *vocabularies, settings, codes, selector), vectors
    )


def prepare_again(rows: TrainingRows, codec: Codec, settings: Settings) -> Prepared:
    """Encode both sets as a run did before."""
    train, valid = (_tokenize(p, codec.splitter, settings) for p in (rows.train, rows.valid))
    return _prepared(train, valid, replace(codec, settings=settings), [])


def foreseen_cuts(pairs: list[Pair], settings: Settings) -> list[Finding]:
    """Return what training on all of these rows would cut."""
    splitter = _learn_splitter(pairs, settings)
    sides = _tokenize(pairs, splitter, settings)
    found = _cuts(sides, pairs, _with_limits(settings, splitter, *sides))
    return [replace(f, message=f.message.replace("Cut", "Training would cut", 1)) for f in found]


def own_vocabulary(pretrained: Pretrained) -> Vocabulary:
    """Return a pretrained encoder-decoder's vocabulary, all of which it can write."""
    return Vocabulary(list(pretrained.ids), RESERVED + len(pretrained.ids))


def _usual_codes(pairs: list[Pair], settings: Settings) -> tuple[list[str], Settings]:
    """Return the codes that may be written though a source lacks them. Settle `whole_codes`."""
    if settings.decoding.whole_codes is False:
        return [], settings
    sample = pairs[:: len(pairs) // _MOST_ROWS_FOR_CODES + 1]
    codes = usual_codes([pair.source for pair in sample], [pair.targets[0] for pair in sample])
    whole = settings.decoding.whole_codes or codes is not None
    return codes or [], settings.changed(decoding=settings.decoding.changed(whole_codes=whole))


def _prepared(train: Sides, valid: Sides, codec: Codec, vectors: list[StartingVectors]) -> Prepared:
    if codec.settings.task == "lm":
        datasets = lines_dataset(train.targets, codec), lines_dataset(valid.targets, codec)
        return Prepared(codec, *datasets, vectors)
    return Prepared(codec, _encode(*train, codec), _encode(*valid, codec), vectors)


def _cuts(sides: Sides, pairs: list[Pair], settings: Settings) -> Iterator[Finding]:
    for side, texts in zip(("source", "target"), sides, strict=True):
        yield from cuts(list(map(len, texts)), [pair.number for pair in pairs], settings, side)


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


def _tokenize(pairs: Sequence[Pair], splitter: Splitter, settings: Settings) -> Sides:
    """A language model's lines are its targets, and its sources are empty."""
    texts = [pair.source for pair in pairs]
    if settings.task == "lm":
        return Sides([()] * len(pairs), splitter.targets(texts))
    return Sides(splitter.sources(texts), splitter.targets([pair.targets[0] for pair in pairs]))


def _with_limits(
    settings: Settings, splitter: Splitter, sources: list[Tokens], targets: list[Tokens]
) -> Settings:
    text, decoding, lm = settings.text, settings.decoding, settings.task == "lm"
    least = LONGEST_SOURCE if lm else _SHORTEST_SOURCE_LIMIT
    most = (
        splitter.pretrained.positions
        if settings.model.layer == "pretrained" and splitter.pretrained
        else MAX_TOKENS
    )
    max_target = min(text.max_target or _limit(targets, 1, LONGEST_TARGET), most)
    text = text.changed(
        tokens=splitter.tokenizer.kind,
        max_source=min(text.max_source or _limit(sources, least, LONGEST_SOURCE), most),
        max_target=max_target,
        cut="front" if lm else None,  # it is a prompt's end that is continued
    )
    if decoding.max_length is None:
        decoding = decoding.changed(max_length=max(max_target, decoding.min_length))
    if decoding.no_repeat_ngram is None:
        decoding = decoding.changed(no_repeat_ngram=_rarely_repeated(targets))
    return settings.changed(text=text, decoding=decoding)


def _learn_vocabularies(
    sources: list[Tokens], targets: list[Tokens], settings: Settings, earlier: Codec | None
) -> tuple[Vocabulary, Vocabulary]:
    text, nothing = settings.text, [()] * len(sources)
    if settings.task != "lm":
        targets = [tokens[: text.max_target] for tokens in targets]
    old = (earlier.source_vocabulary, earlier.vocabulary) if earlier else (None, None)
    if text.shared_vocabulary:
        source = target = Vocabulary.learn(sources, targets, text, old[1])
        log.info("Tokens: %s (%s).", f"{len(target.learnt):,}", text.tokens)
    else:
        source = Vocabulary.learn(sources, nothing, text, old[0])
        target = Vocabulary.learn(nothing, targets, text, old[1])
        sizes = f"{len(source.learnt):,} for sources and {len(target.learnt):,} for targets"
        log.info("Tokens: %s (%s).", sizes, text.tokens)
    if not (settings.model.copying or target.writable_tokens):
        raise InputError(
            "No token of the targets is common enough to learn. Give more rows, or lower "
            "min_count and min_rows."
        )
    return source, target


def _encode(sources: list[Tokens], targets: list[Tokens], codec: Codec) -> Examples:
    encoded = list(map(codec.source, sources))
    target_ids = list(map(codec.target, targets, encoded))
    training = codec.settings.training
    return Examples([source.ids for source in encoded], target_ids, training)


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
