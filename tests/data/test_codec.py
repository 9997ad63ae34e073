"""Token ids, from the corpus at once and from a text at a time."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zhaiyao.config.settings import Settings
from zhaiyao.data.codec import Codec, TextTokenizer
from zhaiyao.data.encoding import _id_arrays, encode
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.tokenizers import Characters
from zhaiyao.text.tokenization.vocabulary import Vocabulary

texts = st.text("甲乙丙丁戊 ", min_size=1, max_size=9)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=9), st.booleans())
def test_ids_from_the_table_equal_the_codecs(rows, copying):
    settings = Settings(text={"max_source": 6, "max_target": 5}, model={"copying": copying})
    vocabulary = Vocabulary("甲乙丙 ", 6)
    codec = Codec(TextTokenizer(Cleaner(), Characters()), vocabulary, vocabulary, settings)
    corpus = Tokenized(
        Pairs.of([Pair(1, s, [t]) for s, t in rows]), codec.text_tokenizer, codec.settings
    )
    found = (array.mapped() for array in _id_arrays(encode(corpus, codec, ArrayStore()), codec))
    for (source, target), source_ids, target_ids in zip(rows, *found, strict=True):
        encoded = codec.source(source)
        assert np.array_equal(source_ids, encoded.ids)
        assert np.array_equal(target_ids, codec.target(target, encoded))
