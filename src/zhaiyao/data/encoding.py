"""From a corpus's tokens to a model's ids, and from those to batches.

Most rows are only looked up in a table. Any that is cut or has tokens to copy goes to the codec.
"""

from dataclasses import replace

import numpy as np

from zhaiyao.contract import BOS, EOS, UNK
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import Codec
from zhaiyao.data.lm_batches import lines_dataset
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.io.disk_arrays import ArrayStore, Ragged, RaggedDiskArray


def encode(corpus: Tokenized, codec: Codec, store: ArrayStore) -> ArrayStore:
    """Put the ids of a corpus in a store."""
    sources, targets = _shelves(store, codec)
    settings, target_ids = codec.settings, codec.vocabulary.encode(corpus.tokens, [])
    source_ids, text = codec.source_ids(corpus.tokens), settings.text
    copied = (target_ids == UNK) & settings.model.copying
    if not settings.task.is_seq2seq:
        targets.append(Ragged.of([np.array([EOS] * text.marks)]))  # before the first line
    for given, wanted in corpus.parts("Encoding"):
        looked_up = replace(wanted, values=target_ids[wanted.values])
        if not settings.task.is_seq2seq:
            targets.append(looked_up.wrapped([], [EOS] * text.marks))
            continue
        ours = list(replace(given, values=source_ids[given.values]).wrapped([], [EOS]))
        theirs = list(looked_up.wrapped([BOS], [EOS]))
        special = (given.lengths > text.max_source) | (wanted.lengths > text.max_target)
        special[given.owners[copied[given.values]]] = True
        for row in np.flatnonzero(special).tolist():
            source = codec.source(corpus.spelt(given[row]))
            ours[row], theirs[row] = source.ids, codec.target(corpus.spelt(wanted[row]), source)
        sources.append(Ragged.of(ours))
        targets.append(Ragged.of(theirs))
    return store


def dataset_in(store: ArrayStore, codec: Codec) -> Dataset:
    """Return the batches of what `encode` has put in a store."""
    sources, targets = (array.mapped() for array in _shelves(store, codec))
    if not codec.settings.task.is_seq2seq:
        return lines_dataset(targets, codec.settings)
    return Examples(sources, targets, codec.settings.training)


def _shelves(store: ArrayStore, codec: Codec) -> tuple[RaggedDiskArray, RaggedDiskArray]:
    highest = max(codec.sizes) + (codec.settings.text.max_source or 0)
    dtype = np.min_scalar_type(highest)
    source_dtype = np.int64 if codec.settings.model.family.has_encoder_ids else dtype
    return store.rows("sources", source_dtype), store.rows("targets", dtype)
