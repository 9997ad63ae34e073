"""Building a codec from the training rows: its tokenizer, length limits and vocabularies."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from zhaiyao.config.derived import for_pretrained
from zhaiyao.config.families import Family
from zhaiyao.config.resolving import Layer, UserSettings, apply_layers, resolve
from zhaiyao.config.settings import Settings
from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec, TextTokenizer, Tokens, truncate_source
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.io.disk_arrays import RaggedDiskArray
from zhaiyao.io.files import InputFile
from zhaiyao.io.text_files import TextFile
from zhaiyao.text.faithfulness import usual_words
from zhaiyao.text.passages import MAX_SELECTOR_ROWS, PassageSelector
from zhaiyao.text.personal import anonymized
from zhaiyao.text.quantities import frequent_new_names
from zhaiyao.text.sentences import split_lines
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.tokenizers import learn_tokenizer
from zhaiyao.text.tokenization.vocabulary import Vocabulary
from zhaiyao.text.units import choose_unit, split_units
from zhaiyao.text.well_formed import is_well_formed

_MAX_SAMPLE_ROWS, _MAX_SAMPLE_BYTES = 50_000, 10**8
_MIN_SOURCE_LIMIT, _MAX_SOURCE_LIMIT = 256, 1024  # tokens, unless the user sets the limit
_MAX_TARGET_LIMIT = 256
_MAX_ROWS_FOR_CODES, _MAX_ROWS_FOR_WORDS, _MAX_ROWS_FOR_FORM = 20_000, 5000, 300
_MIN_COPIED_SHARE = 0.35  # of the targets' characters or words
_MIN_WELL_FORMED_SHARE = 0.5  # of the targets
_MIN_COMPRESSION = 3  # the ratio of a source's length to a target's
_MAX_REPEATING_SHARE = 0.05  # of the targets may repeat an n-gram of the size that is blocked
_NGRAM_SIZES = range(6, 17)  # blocking shorter n-grams would garble numbers such as 10000


def initial_settings(user: UserSettings) -> Settings:
    """Return the settings of a new run. A pretrained model's family chooses the preset."""
    name = user.values.get("model.pretrained")
    if not name:
        return resolve(user)
    model = Pretrained.open(str(name))
    family = Family.PRETRAINED_SEQ2SEQ if model.is_encoder_decoder else Family.PRETRAINED_ENCODER
    derived = for_pretrained(model.config["model_type"], user.values.get("task"))
    settings = resolve(replace(user, preset=user.preset or family.value), derived=[derived])
    if settings.model.family is not family:
        raise InputError(
            _("{name} does not go with these settings. Leave out --preset and layer.", name=name)
        )
    return settings


def training_sample(pairs: Pairs) -> list[Pair]:
    """Return the rows that a tokenizer and word vectors are trained on."""
    rows_that_fit = math.ceil(len(pairs) * _MAX_SAMPLE_BYTES / pairs.size)
    return pairs.sample(min(_MAX_SAMPLE_ROWS, rows_that_fit))


def train_tokenizer(sample: list[Pair], settings: Settings) -> TextTokenizer:
    """Return the cleaner and the tokenizer that the settings describe, trained on some rows."""

    def read_lines(name: str | None) -> list[str]:
        return (
            split_lines(TextFile(InputFile(Path(name)), None, has_flag=False).read_all())
            if name
            else []
        )

    text = settings.text
    cleaner = Cleaner(text.lowercase, read_lines(text.noise), read_lines(text.stop_words))
    # In a jieba or pkuseg dictionary, a word may be followed by a count and a tag.
    words = [line.split()[0] for line in read_lines(text.dictionary)]
    dictionary = [word.lower() for word in words] if text.lowercase else words
    rows = [anonymized(cleaner.clean([pair.source, *pair.targets])) for pair in sample]
    sources, targets = [row[0] for row in rows], [target for row in rows for target in row[1:]]
    return TextTokenizer(cleaner, learn_tokenizer(sources, targets, settings, dictionary))


def build_codec(
    corpus: Tokenized,
    sample: list[Pair],
    tokenizer: TextTokenizer,
    settings: Settings,
    earlier: Codec | None,
) -> Codec:
    """Return the codec for a corpus. An `earlier` codec's vocabularies are extended."""
    settings = with_limits(settings, tokenizer, corpus)
    selector = None
    if settings.text.cut == "passages":
        longest = np.argsort(-corpus.sources.lengths, kind="stable")[:MAX_SELECTOR_ROWS].tolist()
        selector = PassageSelector.learn(
            corpus.decode_rows(corpus.sources, longest), corpus.decode_rows(corpus.targets, longest)
        )
    if tokenizer.pretrained and settings.model.family.has_fixed_vocabulary:
        source_vocabulary = vocabulary = pretrained_vocabulary(tokenizer.pretrained)
    else:
        source_vocabulary, vocabulary = _build_vocabularies(corpus, settings, selector, earlier)
    codes = None
    if settings.decoding.whole_codes is not False:  # if it is None, the rows decide
        rows = sample[:: len(sample) // _MAX_ROWS_FOR_CODES + 1]
        codes = frequent_new_names(
            [pair.source for pair in rows], [pair.targets[0] for pair in rows]
        )
        whole_codes = settings.decoding.whole_codes or codes is not None
        settings = apply_layers(settings, Layer("data", {"whole_codes": whole_codes}))
    words: list[str] = []
    if settings.decoding.faithful:
        rows = sample[:: len(sample) // _MAX_ROWS_FOR_WORDS + 1]
        words = usual_words([pair.source for pair in rows], [pair.targets[0] for pair in rows])
    return Codec(
        text_tokenizer=tokenizer,
        source_vocabulary=source_vocabulary,
        vocabulary=vocabulary,
        settings=settings,
        allowed_codes=codes or [],
        selector=selector,
        short_source=_short_source_length(sample),
        usual_words=sorted({*words, *(earlier.usual_words if earlier else ())}),
    )


def pretrained_vocabulary(pretrained: Pretrained) -> Vocabulary:
    """Return a pretrained encoder-decoder's vocabulary, all of which it can generate."""
    return Vocabulary(list(pretrained.ids), RESERVED + len(pretrained.ids))


def with_limits(settings: Settings, tokenizer: TextTokenizer, corpus: Tokenized) -> Settings:
    """Fill in the kind of token, the limits on length, and the size of n-gram not to repeat."""
    text, decoding = settings.text, settings.decoding
    min_source = _MIN_SOURCE_LIMIT if settings.task.is_seq2seq else _MAX_SOURCE_LIMIT
    max_source = text.max_source or _length_limit(corpus.sources, min_source, _MAX_SOURCE_LIMIT)
    max_target = min(
        text.max_target or _length_limit(corpus.targets, 1, _MAX_TARGET_LIMIT),
        tokenizer.max_positions,
    )
    values: dict[str, object] = {
        "tokens": tokenizer.tokenizer.kind,
        "max_source": min(max_source, tokenizer.max_positions),
        "max_target": max_target,
        "cut": text.cut if settings.task.is_seq2seq else "front",  # a prompt's end is continued
        "max_length": decoding.max_length or max(max_target, decoding.min_length),
    }
    if decoding.no_repeat_ngram is None:
        indices = range(0, len(corpus.targets), len(corpus.targets) // 1000 + 1)
        values["no_repeat_ngram"] = _no_repeat_size(corpus.decode_rows(corpus.targets, indices))
    return apply_layers(settings, Layer("data", values))


def with_faithful(settings: Settings, sample: list[Pair]) -> Settings:
    """Decide `faithful` if it is unset. Tokenizing the targets depends on it."""
    if settings.decoding.faithful is not None:
        return settings
    return apply_layers(settings, Layer("data", {"faithful": _are_summaries(sample)}))


def _are_summaries(rows: list[Pair]) -> bool:
    """Return whether targets are well-formed text in their sources' words, and not labels or codes.

    Only then can a clause of the source stand in for one.
    """
    rows = rows[:: len(rows) // _MAX_ROWS_FOR_FORM + 1]
    unit = choose_unit([pair.targets[0] for pair in rows])
    copied = total = 0
    for _number, source, (target, *_others) in rows:
        units = split_units(target, unit)
        copied += sum(map(set(split_units(source, unit)).__contains__, units))
        total += len(units)
    well_formed = sum(is_well_formed(pair.targets[0], pair.source) for pair in rows)
    return copied >= _MIN_COPIED_SHARE * total and well_formed >= _MIN_WELL_FORMED_SHARE * len(rows)


def _short_source_length(sample: list[Pair]) -> int:
    """Return a usual target's number of characters.

    Where targets are not much shorter than sources, it stays below nearly every source's.
    """
    sources = [len(pair.source) for pair in sample]
    target = int(np.median([len("".join(pair.targets)) for pair in sample]))
    if np.median(sources) >= _MIN_COMPRESSION * target:
        return target
    return int(min(np.percentile(sources, 5, method="lower") - 1, target))


def _build_vocabularies(
    corpus: Tokenized, settings: Settings, selector: PassageSelector | None, earlier: Codec | None
) -> tuple[Vocabulary, Vocabulary]:
    """Return the source and target vocabularies, from the tokens that are left by truncation."""
    text = settings.text
    shorten_source = partial(truncate_source, settings=settings, selector=selector)
    max_target = text.max_target if settings.task.is_seq2seq else None

    def build(old: Vocabulary | None, sources: bool = True, targets: bool = True) -> Vocabulary:
        chunks = (
            (
                corpus.truncate(source, text.max_source, shorten_source) if sources else None,
                corpus.truncate(target, max_target, lambda t: t[:max_target]) if targets else None,
            )
            for source, target in corpus.chunks(N_("Counting"))
        )
        return Vocabulary.learn(corpus.counts(chunks), text, old)

    if text.shared_vocabulary:
        source = target = build(earlier.vocabulary if earlier else None)
    else:
        source = build(earlier.source_vocabulary if earlier else None, targets=False)
        target = build(earlier.vocabulary if earlier else None, sources=False)
    if not (settings.model.copying or target.output_tokens):
        raise InputError(
            join_sentences(
                _("No token of the targets is common enough to learn."),
                advice(
                    _("Give more rows, or lower min_count and min_rows."),
                    on_page=_("Label more rows."),
                ),
            )
        )
    return source, target


def _length_limit(texts: RaggedDiskArray, minimum: int, maximum: int) -> int:
    """Return 1.5 times the 99th percentile, as a multiple of 8, so that only outliers are cut."""
    return min(max(8 * math.ceil(1.5 * np.percentile(texts.lengths, 99) / 8), minimum), maximum)


def _no_repeat_size(targets: Sequence[Tokens]) -> int:
    """Return the shortest n-gram size that few targets repeat, or 0 if there is none."""
    sample = [tuple(tokens[:_MAX_TARGET_LIMIT]) for tokens in targets]

    def repeats(tokens: tuple[str, ...], size: int) -> bool:
        starts = range(len(tokens) - size + 1)
        return len({tokens[i : i + size] for i in starts}) < len(starts)

    allowed = _MAX_REPEATING_SHARE * len(sample)
    return next((n for n in _NGRAM_SIZES if sum(repeats(row, n) for row in sample) <= allowed), 0)
