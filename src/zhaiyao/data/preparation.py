"""From the rows to what the trainer takes. For a large corpus, each stage is cached."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from zhaiyao.config.combinations import check_combination
from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.config.settings import Settings
from zhaiyao.data.batches import Dataset
from zhaiyao.data.cache import cached, key_of
from zhaiyao.data.codec import Codec, TextTokenizer, describe_codec, describe_splitter, load_codec
from zhaiyao.data.encoding import dataset_in, encode
from zhaiyao.data.fitting import fit_codec, learn_splitter, sample_of, with_limits
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.data.word_vectors import StartingVectors, starting_vectors
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.results import Finding

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    """The data as the trainer takes it. The codec's settings have every blank filled in."""

    codec: Codec
    train: Dataset
    vectors: list[StartingVectors]
    cuts: list[Finding]


def prepare(rows: TrainingRows, settings: Settings, earlier: Codec | None = None) -> Prepared:
    """Fit the text settings to the training rows alone, and encode those.

    An `earlier` model's tokenizer is kept, and its vocabulary is added to.
    """
    sample = sample_of(rows.train)
    splitter = earlier.splitter if earlier else learn_splitter(sample, settings)
    tokenized = _once(rows.train, splitter, settings)

    def fit(store: ArrayStore) -> dict[str, Any]:
        codec = fit_codec(train := tokenized(store), sample, splitter, settings, earlier)
        # Rows from one table are counted together.
        held = [(Tokenized(rows.valid, splitter, settings), rows.valid)] if rows.held_out else []
        cuts = (
            _cuts([(train, rows.train), *held], codec.settings) if settings.task.is_seq2seq else []
        )
        filled = codec.settings.model_dump(include={"text", "decoding"})
        return {"codec": describe_codec(codec), "filled": filled, "cuts": list(map(vars, cuts))}

    before = describe_codec(earlier) if earlier else describe_splitter(splitter)
    facts = settings.task, settings.text, settings.decoding, settings.model.copying, before
    about = cached("tokens", key_of(rows.key, *facts), fit).about
    codec = load_codec(
        about["codec"], apply_layers(settings, Layer("data", about["filled"])), splitter
    )
    _say_fitted(codec)

    vectors = []
    if settings.model.vectors:
        vectors = starting_vectors(sample, codec)
        width = Layer("word vectors", {"embedding": vectors[0].vectors.shape[1]})
        codec = replace(codec, settings=apply_layers(codec.settings, width))
        check_combination(codec.settings)
    cuts = [Finding(**finding) for finding in about["cuts"]]
    return Prepared(codec, _training_set(rows, codec, tokenized), vectors, cuts)


def prepare_again(
    rows: TrainingRows, codec: Codec, settings: Settings, cuts: list[Finding]
) -> Prepared:
    """Encode the training rows as a run did before, when it made these `cuts`."""
    codec = replace(codec, settings=settings)
    tokenized = _once(rows.train, codec.splitter, settings)
    return Prepared(codec, _training_set(rows, codec, tokenized), [], cuts)


def dataset_of(pairs: Pairs, codec: Codec) -> Dataset:
    """Encode some rows, and keep nothing of them afterwards."""
    corpus = Tokenized(pairs, codec.splitter, codec.settings)
    return dataset_in(encode(corpus, codec, ArrayStore()), codec)


def foreseen_cuts(pairs: Pairs, settings: Settings) -> list[Finding]:
    """Return what training on all of these rows would cut."""
    splitter = learn_splitter(sample_of(pairs), settings)
    corpus = Tokenized(pairs, splitter, settings)
    found = _cuts([(corpus, pairs)], with_limits(settings, splitter, corpus))
    return [replace(f, message=f.message.replace("Cut", "Training would cut", 1)) for f in found]


def _once(
    pairs: Pairs, splitter: TextTokenizer, settings: Settings
) -> Callable[[ArrayStore], Tokenized]:
    """Return what tokenizes the pairs when first asked to, into files beside some store."""
    done: list[Tokenized] = []

    def tokenized(store: ArrayStore) -> Tokenized:
        if not done:
            done.append(Tokenized(pairs, splitter, settings, store.folder))
        return done[0]

    return tokenized


def _training_set(
    rows: TrainingRows, codec: Codec, tokenized: Callable[[ArrayStore], Tokenized]
) -> Dataset:
    def fill(store: ArrayStore) -> None:
        encode(tokenized(store), codec, store)

    settings = codec.settings
    facts = describe_codec(codec), settings.task, settings.text, settings.model.copying
    return dataset_in(cached("ids", key_of(rows.key, *facts), fill).store, codec)


def _cuts(sets: list[tuple[Tokenized, Pairs]], settings: Settings) -> list[Finding]:
    sources, targets = (
        TruncationCounter(settings.text, "source"),
        TruncationCounter(settings.text, "target"),
    )
    for corpus, pairs in sets:
        sources.add(corpus.sources.lengths, pairs.numbers)
        targets.add(corpus.targets.lengths, pairs.numbers)
    return [*sources.findings(), *targets.findings()]


def _say_fitted(codec: Codec) -> None:
    text = codec.settings.text
    source, target = (len(each.learnt) for each in (codec.source_vocabulary, codec.vocabulary))
    if not codec.settings.model.family.has_fixed_vocabulary:
        apart = f"{source:,} for sources and {target:,} for targets"
        log.info(
            "Tokens: %s (%s).", f"{target:,}" if text.shared_vocabulary else apart, text.tokens
        )
    if codec.settings.task.is_seq2seq:
        limits = text.max_source, text.max_target
        log.info("Limits: %s tokens for a source and %s for a target.", *limits)
