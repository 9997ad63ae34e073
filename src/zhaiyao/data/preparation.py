"""From the training rows to a codec and a dataset. For a large corpus, each stage is cached."""

from dataclasses import replace
from typing import Any, NamedTuple

from zhaiyao.config.combinations import check_combination
from zhaiyao.config.resolving import Layer, apply_layers
from zhaiyao.config.settings import Settings
from zhaiyao.data.batches import Dataset
from zhaiyao.data.cache import cached, derive_key
from zhaiyao.data.codec import Codec, codec_from_json, codec_to_json
from zhaiyao.data.codec_building import (
    build_codec,
    train_tokenizer,
    training_sample,
    with_faithful,
    with_limits,
)
from zhaiyao.data.encoding import encode, open_dataset
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.several import by_table
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.data.training_rows import TrainingRows
from zhaiyao.data.truncation import TruncationCounter
from zhaiyao.data.word_vectors import WordVectors, load_word_vectors
from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.results import Finding


class PreparedData(NamedTuple):
    """The data as a `Run` takes it."""

    codec: Codec  # its settings have every blank filled in
    train: Dataset
    vectors: list[WordVectors]  # for the source and the target embedding, or none
    truncations: list[Finding]  # warnings about truncated texts


def prepare(rows: TrainingRows, settings: Settings, earlier: Codec | None = None) -> PreparedData:
    """Build a codec from the training rows alone, and encode those.

    For fine-tuning, the `earlier` model's tokenizer is kept and its vocabulary is extended.
    """
    sample = training_sample(rows.train)
    settings = with_faithful(settings, sample)
    tokenizer = earlier.text_tokenizer if earlier else train_tokenizer(sample, settings)
    corpus = None  # the rows are not tokenized if the cache has all that is made from the tokens

    def build(store: ArrayStore) -> dict[str, Any]:
        nonlocal corpus
        corpus = Tokenized(rows.train, tokenizer, settings, store.folder)
        codec = build_codec(corpus, sample, tokenizer, settings, earlier)
        # Held-out rows come from the same table, so their truncation is reported with the others'.
        is_apart = rows.held_out and not rows.folds
        held_out = [Tokenized(rows.valid, tokenizer, settings)] if is_apart else []
        return {
            "codec": codec_to_json(codec),
            "filled": codec.settings.model_dump(include={"text", "decoding"}),
            "cuts": list(map(vars, _find_truncations([corpus, *held_out], codec.settings))),
        }

    origin = codec_to_json(earlier) if earlier else tokenizer.to_json()
    key = derive_key(
        rows.key, settings.task, settings.text, settings.decoding, settings.model.copying, origin
    )
    built = cached("tokens", key, build).metadata
    codec = codec_from_json(
        built["codec"], apply_layers(settings, Layer("data", built["filled"])), tokenizer
    )
    _log_codec(codec)

    vectors = load_word_vectors(sample, codec) if settings.model.vectors else []
    if vectors:
        width = Layer("word vectors", {"embedding": vectors[0].vectors.shape[1]})
        codec = replace(codec, settings=apply_layers(codec.settings, width))
        check_combination(codec.settings)
    truncations = list(by_table((Finding(**finding) for finding in built["cuts"]), rows.parts))
    return PreparedData(
        codec, build_dataset(rows.train, codec, rows.key, corpus), vectors, truncations
    )


def prepare_resumed(
    rows: TrainingRows, codec: Codec, settings: Settings, truncations: list[Finding]
) -> PreparedData:
    """Encode the training rows with a resumed run's codec. `truncations` are that run's too."""
    codec = replace(codec, settings=settings)
    return PreparedData(codec, build_dataset(rows.train, codec, rows.key), [], truncations)


def build_dataset(
    pairs: Pairs, codec: Codec, key: str | None = None, corpus: Tokenized | None = None
) -> Dataset:
    """Encode some pairs as a dataset.

    Args:
        key: the pairs' key in the cache. Without one, nothing of them is left on disk.
        corpus: their tokens, if they have been tokenized already.
    """
    settings = codec.settings

    def build(store: ArrayStore) -> None:
        encode(
            corpus or Tokenized(pairs, codec.text_tokenizer, settings, store.folder), codec, store
        )

    if key:
        key = derive_key(
            key,
            codec_to_json(codec),
            settings.task,
            settings.text,
            settings.model.copying,
            settings.decoding.faithful,
        )
    return open_dataset(cached("ids", key, build).store, codec)


def preview_truncations(pairs: Pairs, settings: Settings) -> list[Finding]:
    """Return what training on all of these rows would truncate."""
    tokenizer = train_tokenizer(training_sample(pairs), settings)
    corpus = Tokenized(pairs, tokenizer, settings)
    return _find_truncations([corpus], with_limits(settings, tokenizer, corpus), is_preview=True)


def _find_truncations(
    corpora: list[Tokenized], settings: Settings, is_preview: bool = False
) -> list[Finding]:
    if not settings.task.is_seq2seq:  # a language model's long lines are read in segments
        return []
    sources, targets = (TruncationCounter(settings.text, side) for side in ("source", "target"))
    for corpus in corpora:
        sources.add(corpus.sources.lengths, corpus.pairs.numbers)
        targets.add(corpus.targets.lengths, corpus.pairs.numbers)
    return [*sources.findings(is_preview), *targets.findings(is_preview)]


def _log_codec(codec: Codec) -> None:
    text = codec.settings.text
    if not codec.settings.model.family.has_fixed_vocabulary:
        source, target = (
            len(codec.source_vocabulary.learned_tokens),
            len(codec.vocabulary.learned_tokens),
        )
        both = _("{source:,} for sources and {target:,} for targets", source=source, target=target)
        sizes = f"{target:,}" if text.shared_vocabulary else both
        log.info(_("Tokens: {sizes} ({kind}).", sizes=sizes, kind=text.tokens))
    if codec.settings.task.is_seq2seq:
        log.info(
            _(
                "Limits: {source} tokens for a source and {target} for a target.",
                source=text.max_source,
                target=text.max_target,
            )
        )
