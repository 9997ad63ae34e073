import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from zhaiyao.config import TextSettings
from zhaiyao.contract import EOS, RESERVED, UNK
from zhaiyao.data.codec import Codec
from zhaiyao.text.tokenizers import learn_tokenizer, load_tokenizer
from zhaiyao.text.vocabulary import Vocabulary

CHINESE = learn_tokenizer(["基于 LSTM 的文本摘要"], TextSettings())
ENGLISH = learn_tokenizer(["The cat sat on the mat, and the dog sat too."] * 3, TextSettings())


def test_the_tokenizer_is_chosen_from_the_data():
    assert (CHINESE.kind, ENGLISH.kind) == ("characters", "subwords")
    assert learn_tokenizer(["文本"], TextSettings(tokens="subwords")).kind == "subwords"


@pytest.mark.parametrize("tokenizer", [CHINESE, ENGLISH], ids=["characters", "subwords"])
@given(text=st.text())
@example(text="我用 iPhone 15 Pro 拍New York")
@example(text="你好，世界？（测试）①")
@example(text="  <s> [unk][unknown] [/b]\t\x00\n👩‍🔧 e\u0301 ")
def test_nothing_is_lost(tokenizer, text):
    (tokens,) = tokenizer.split([text])
    vocabulary = Vocabulary.learn(["ab"], ["ab"], 1)
    extension = vocabulary.extension(tokens)
    ids = vocabulary.encode(tokens, extension).tolist()
    assert all(i >= RESERVED for i in ids)
    assert tokenizer.join(vocabulary.decode(ids, extension)) == text


def test_a_word_is_one_token_wherever_it_stands():
    assert ENGLISH.split(["cat, cat"]) == [[" cat", ",", " cat"]]


def test_a_saved_tokenizer_splits_alike():
    again = load_tokenizer(json.loads(json.dumps(ENGLISH.to_json())))
    texts = ["The mat sat on 猫 [unknown]"]
    assert again.split(texts) == ENGLISH.split(texts)


def test_the_vocabulary_counts_rows_and_writes_only_what_targets_hold():
    vocabulary = Vocabulary.learn(["甲甲乙丙", "乙丙"], ["甲乙", "乙"], min_rows=2)
    assert vocabulary.extension("甲乙丙") == ["甲"]
    assert vocabulary.tokens[: vocabulary.writable - RESERVED] == ["乙"]


def test_a_cut_target_has_no_end_and_cannot_copy_what_was_cut_from_the_source():
    codec = Codec(CHINESE, Vocabulary.learn(["a"], ["a"], 1), max_source=2, max_target=2)
    source = codec.source("甲a乙")
    copied = len(codec.vocabulary)
    assert source.ids.tolist() == [copied, RESERVED, EOS]
    assert codec.target("甲乙", source).tolist() == [copied, UNK, EOS]
    assert codec.target("aaa", source).tolist() == [RESERVED, RESERVED]
