"""What is learnt from the rows before training: the tokens, the limits and the vocabulary."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from zhaiyao.config.derived import for_pretrained
from zhaiyao.config.families import Family
from zhaiyao.config.resolving import Layer, UserSettings, apply_layers, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec, TextTokenizer, Tokens, kept_of_source
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.errors import InputError
from zhaiyao.io.disk_arrays import Ragged, RaggedDiskArray
from zhaiyao.io.files import Content
from zhaiyao.io.text_files import Text
from zhaiyao.text.passages import LEARNT_ROWS, Selector
from zhaiyao.text.personal import anonymized
from zhaiyao.text.quantities import usual_names
from zhaiyao.text.sentences import split_lines
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.tokenizers import learn_tokenizer
from zhaiyao.text.tokenization.vocabulary import Vocabulary

_SAMPLE_ROWS, _SAMPLE_BYTES = 50_000, 10**8
_LONGEST_SOURCE, _LONGEST_TARGET = 1024, 256
_SHORTEST_SOURCE_LIMIT = 256
_MOST_ROWS_FOR_CODES = 20_000
_REPEATING_SHARE = 0.05
_NGRAM_SIZES = range(6, 17)  # blocking shorter runs would garble numbers such as 10000


def initial_settings(user: UserSettings) -> Settings:
    """Return the settings of a new run. A pretrained model's family chooses the preset."""
    if not (name := user.values.get("model.pretrained")):
        return resolve(user)
    model = Pretrained.open(str(name))
    family = Family.PRETRAINED_SEQ2SEQ if model.is_encoder_decoder else Family.PRETRAINED_ENCODER
    derived = for_pretrained(model.config["model_type"], user.values.get("task"))
    settings = resolve(replace(user, preset=user.preset or family.value), derived=[derived])
    if settings.model.family is not family:
        raise InputError(f"{name} does not go with these settings. Leave out --preset and layer.")
    return settings


def sample_of(pairs: Pairs) -> list[Pair]:
    """Return the rows that a tokenizer and word vectors are learnt from."""
    return pairs.sample(min(_SAMPLE_ROWS, math.ceil(len(pairs) * _SAMPLE_BYTES / pairs.size)))


def learn_splitter(sample: list[Pair], settings: Settings) -> TextTokenizer:
    def entries(name: str | None) -> list[str]:
        return split_lines(Text(Content(Path(name)), None, has_flag=False).whole()) if name else []

    text = settings.text
    cleaner = Cleaner(text.lowercase, entries(text.noise), entries(text.stop_words))
    # A line of a jieba or pkuseg dictionary may go on with a count and a tag.
    words = [line.split()[0] for line in entries(text.dictionary)]
    rows = [anonymized(cleaner.clean([pair.source, *pair.targets])) for pair in sample]
    sources, targets = [row[0] for row in rows], [target for row in rows for target in row[1:]]
    dictionary = [word.lower() for word in words] if text.lowercase else words
    return TextTokenizer(cleaner, learn_tokenizer(sources, targets, settings, dictionary))


def fit_codec(
    corpus: Tokenized,
    sample: list[Pair],
    splitter: TextTokenizer,
    settings: Settings,
    earlier: Codec | None,
) -> Codec:
    """Return the codec for a corpus. An `earlier` one's vocabulary is added to."""
    settings, selector = with_limits(settings, splitter, corpus), None
    if settings.text.cut == "passages":
        longest = np.argsort(-corpus.sources.lengths, kind="stable")[:LEARNT_ROWS].tolist()
        sides = (corpus.rows(side, longest) for side in (corpus.sources, corpus.targets))
        selector = Selector.learn(*sides)
    if splitter.pretrained and settings.model.family.has_fixed_vocabulary:
        vocabularies = (own_vocabulary(splitter.pretrained),) * 2
    else:
        vocabularies = _learn_vocabularies(corpus, settings, selector, earlier)
    codes, settings = _usual_codes(sample, settings)
    return Codec(splitter, *vocabularies, settings, codes, selector, _short_source(sample))


def own_vocabulary(pretrained: Pretrained) -> Vocabulary:
    """Return a pretrained encoder-decoder's vocabulary, all of which it can write."""
    return Vocabulary(list(pretrained.ids), RESERVED + len(pretrained.ids))


def with_limits(settings: Settings, splitter: TextTokenizer, corpus: Tokenized) -> Settings:
    """Fill in the kind of token, the limits on length, and the repeats to block."""
    text, decoding, most = settings.text, settings.decoding, splitter.max_positions
    least = _SHORTEST_SOURCE_LIMIT if settings.task.is_seq2seq else _LONGEST_SOURCE
    max_target = min(text.max_target or _limit(corpus.targets, 1, _LONGEST_TARGET), most)
    fitted: dict[str, object] = {
        "tokens": splitter.tokenizer.kind,
        "max_source": min(text.max_source or _limit(corpus.sources, least, _LONGEST_SOURCE), most),
        "max_target": max_target,
        "cut": text.cut if settings.task.is_seq2seq else "front",  # a prompt's end is continued
        "max_length": decoding.max_length or max(max_target, decoding.min_length),
    }
    if decoding.no_repeat_ngram is None:
        spread = range(0, len(corpus.targets), len(corpus.targets) // 1000 + 1)
        fitted["no_repeat_ngram"] = _rarely_repeated(corpus.rows(corpus.targets, spread))
    return apply_layers(settings, Layer("data", fitted))


def _usual_codes(pairs: list[Pair], settings: Settings) -> tuple[list[str], Settings]:
    """Return the codes that may be written though a source lacks them. Settle `whole_codes`."""
    if settings.decoding.whole_codes is False:
        return [], settings
    sample = pairs[:: len(pairs) // _MOST_ROWS_FOR_CODES + 1]
    codes = usual_names([pair.source for pair in sample], [pair.targets[0] for pair in sample])
    whole = settings.decoding.whole_codes or codes is not None
    return codes or [], apply_layers(settings, Layer("data", {"whole_codes": whole}))


def _short_source(sample: list[Pair]) -> int:
    """Return a length that is below nearly every source's, and at most a usual target's."""
    source = np.percentile([len(pair.source) for pair in sample], 5, method="lower")
    return int(min(source - 1, np.median([len("".join(pair.targets)) for pair in sample])))


def _learn_vocabularies(
    corpus: Tokenized, settings: Settings, selector: Selector | None, earlier: Codec | None
) -> tuple[Vocabulary, Vocabulary]:
    text, keep = settings.text, partial(kept_of_source, settings=settings, selector=selector)
    longest = text.max_target if settings.task.is_seq2seq else None

    def kept(sides: str) -> Iterator[tuple[Ragged | None, Ragged | None]]:
        for sources, targets in corpus.parts("Counting"):
            yield (
                corpus.cut(sources, text.max_source, keep) if "source" in sides else None,
                corpus.cut(targets, longest, lambda t: t[:longest]) if "target" in sides else None,
            )

    def learn(sides: str, old: Vocabulary | None) -> Vocabulary:
        return Vocabulary.learn(corpus.counts(kept(sides)), text, old)

    old = (earlier.source_vocabulary, earlier.vocabulary) if earlier else (None, None)
    if text.shared_vocabulary:
        source = target = learn("source and target", old[1])
    else:
        source, target = learn("source", old[0]), learn("target", old[1])
    if not (settings.model.copying or target.writable_tokens):
        raise InputError(
            "No token of the targets is common enough to learn. Give more rows, or lower "
            "min_count and min_rows."
        )
    return source, target


def _limit(texts: RaggedDiskArray, least: int, most: int) -> int:
    """Leave room for half as much again as 99% of the texts need, so that only outliers are cut."""
    usual = np.percentile(texts.lengths, 99)
    return min(max(8 * math.ceil(1.5 * usual / 8), least), most)


def _rarely_repeated(targets: Sequence[Tokens]) -> int:
    """Return the shortest n-gram size that few targets repeat, or 0 if there is none."""
    sample = [tuple(tokens[:_LONGEST_TARGET]) for tokens in targets]

    def repeats(tokens: tuple[str, ...], size: int) -> bool:
        starts = range(len(tokens) - size + 1)
        return len({tokens[i : i + size] for i in starts}) < len(starts)

    for size in _NGRAM_SIZES:
        if sum(repeats(tokens, size) for tokens in sample) <= _REPEATING_SHARE * len(sample):
            return size
    return 0
