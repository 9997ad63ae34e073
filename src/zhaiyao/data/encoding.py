"""From a corpus's tokens to a model's ids on disk, and from those to a dataset.

Most rows are encoded by one array lookup. A row that must be truncated, that has
out-of-vocabulary (OOV) tokens to copy, or that needs word tags, goes through the `Codec`.
"""

from dataclasses import replace

import numpy as np

from zhaiyao.contract import BOS, EOS, UNK
from zhaiyao.data.batches import BucketedDataset, Dataset, lm_dataset
from zhaiyao.data.codec import Codec
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.i18n import N_
from zhaiyao.io.disk_arrays import ArrayStore, Ragged, RaggedDiskArray


def encode(corpus: Tokenized, codec: Codec, store: ArrayStore) -> ArrayStore:
    """Write the ids of a corpus to a store, and return the store."""
    source_array, target_array = _id_arrays(store, codec)
    settings, text = codec.settings, codec.settings.text
    # Each of these is indexed by the corpus's own token ids.
    to_source_id = codec.source_ids(corpus.tokens)
    to_target_id = codec.vocabulary.encode(corpus.tokens, [])
    is_copied_oov = (to_target_id == UNK) & settings.model.copying
    line_end = [EOS] if text.marks else []
    if not settings.task.is_seq2seq:
        target_array.append(Ragged.from_rows([np.array(line_end)]))  # before the first line
    for sources, targets in corpus.chunks(N_("Encoding")):
        mapped = replace(targets, values=to_target_id[targets.values])
        if not settings.task.is_seq2seq:
            target_array.append(mapped.with_affixes([], line_end))
            continue
        source_ids = list(
            replace(sources, values=to_source_id[sources.values]).with_affixes([], [EOS])
        )
        target_ids = list(mapped.with_affixes([BOS], [EOS]))
        needs_codec = (sources.lengths > text.max_source) | (targets.lengths > text.max_target)
        needs_codec[sources.row_ids[is_copied_oov[sources.values]]] = True
        needs_codec |= settings.model.word_tags
        for row in np.flatnonzero(needs_codec).tolist():
            source = codec.source(corpus.decode(sources[row]))
            source_ids[row] = source.ids
            target_ids[row] = codec.target(corpus.decode(targets[row]), source)
        source_array.append(Ragged.from_rows(source_ids))
        target_array.append(Ragged.from_rows(target_ids))
    return store


def open_dataset(store: ArrayStore, codec: Codec) -> Dataset:
    """Return the dataset of the ids that `encode` has written to a store."""
    sources, targets = (array.mapped() for array in _id_arrays(store, codec))
    if not codec.settings.task.is_seq2seq:
        return lm_dataset(targets, codec.settings)
    return BucketedDataset(sources, targets, codec.settings.training)


def _id_arrays(store: ArrayStore, codec: Codec) -> tuple[RaggedDiskArray, RaggedDiskArray]:
    """Open the source and target arrays, in the smallest type that fits even OOV tokens' ids."""
    dtype = np.min_scalar_type(max(codec.vocab_sizes) + (codec.settings.text.max_source or 0))
    source_dtype = np.int64 if codec.settings.model.has_source_features else dtype
    return store.rows("sources", source_dtype), store.rows("targets", dtype)
