"""From a corpus's tokens to a model's ids, and from those to batches.

Most rows are only looked up in a table. Any that is cut or has tokens to copy goes to the codec.
"""

from dataclasses import replace

import numpy as np

from zhaiyao.contract import BOS, EOS, UNK
from zhaiyao.data.batches import Dataset, Examples
from zhaiyao.data.codec import Codec
from zhaiyao.data.running_text import lines_dataset
from zhaiyao.data.store import Ragged, RowShelf, Store
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.text.pretrained_tokens import Slices


def encode(corpus: Tokenized, codec: Codec, store: Store) -> Store:
    """Put the ids of a corpus in a store."""
    sources, targets = _shelves(store, codec)
    settings, target_ids = codec.settings, codec.vocabulary.encode(corpus.tokens, [])
    source_ids, text = codec.source_ids(corpus.tokens), settings.text
    copied = (target_ids == UNK) & settings.model.copying
    if settings.task == "lm":
        targets.append(Ragged.of([np.array([EOS] * text.marks)]))  # before the first line
    for given, wanted in corpus.parts("Encoding"):
        looked_up = replace(wanted, values=target_ids[wanted.values])
        if settings.task == "lm":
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


def dataset_in(store: Store, codec: Codec) -> Dataset:
    """Return the batches of what `encode` has put in a store."""
    sources, targets = (shelf.mapped() for shelf in _shelves(store, codec))
    if codec.settings.task == "lm":
        return lines_dataset(targets, codec.settings)
    return Examples(sources, targets, codec.settings.training)


def _shelves(store: Store, codec: Codec) -> tuple[RowShelf, RowShelf]:
    highest = max(codec.sizes) + (codec.settings.text.max_source or 0)
    dtype = np.min_scalar_type(highest)
    has_pieces = isinstance(codec.splitter.tokenizer, Slices)
    return store.rows("sources", np.int64 if has_pieces else dtype), store.rows("targets", dtype)
