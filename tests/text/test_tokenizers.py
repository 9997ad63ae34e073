import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from zhaiyao.config.settings import Settings, TextSettings
from zhaiyao.contract import BOS, EOS, RESERVED, UNK
from zhaiyao.data.codec import Codec, TextTokenizer
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.tokenized import Tokenized
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.tokenizers import learn_tokenizer, load_tokenizer
from zhaiyao.text.tokenization.vocabulary import Vocabulary


def learn(sources, targets=(), task="summarize", **text):
    return learn_tokenizer(sources, targets, Settings(task=task, text=text))


CHINESE = learn(["基于 LSTM 的文本摘要"])
ENGLISH = learn(["The cat sat on the mat, and the dog sat too."] * 3)
JIEBA = learn([], tokens="jieba")


@pytest.mark.parametrize(
    ("task", "source", "target", "kind"),
    [
        ("summarize", "基于 LSTM 的文本摘要", "LSTM", "characters"),
        ("summarize", "the cat sat .", "a cat", "subwords"),
        ("translate", "猫坐在垫子上。", "The cat sat.", "subwords"),
        ("translate", "猫坐在垫子上。", "貓坐在墊子上。", "characters"),
        ("lm", "mr. smith did n't sell N shares", "", "spaces"),
        ("lm", "The cat sat , and then left .", "", "spaces"),
        ("lm", "猫 坐在 垫子 上 。", "", "spaces"),
        ("lm", "The cat sat, and then left.", "", "subwords"),
        ("lm", "我用 iPhone 拍了一只坐在垫子上的猫。", "", "characters"),
    ],
)
def test_the_tokenizer_is_chosen_from_the_data(task, source, target, kind):
    assert learn([source], [target], task).kind == kind


def test_chinese_characters_leave_room_for_subwords():
    chinese = "".join(map(chr, range(0x4E00, 0x4E80)))
    tokenizer = learn([chinese], ["translation"] * 2, "translate", subwords=40)
    assert tokenizer.split(["translation"]) == [[" translation"]]


@pytest.mark.parametrize("tokenizer", [CHINESE, ENGLISH, JIEBA], ids=lambda t: t.kind)
@given(text=st.text() | st.text("ab1 é中文，.-\n"))
@example(text="我用 iPhone 15 Pro 拍New York")
@example(text="你好，世界？（测试）①")
@example(text="  <s> [unk][unknown] [/b]\t\x00\n👩‍🔧 e\u0301 ")
def test_nothing_is_lost(tokenizer, text):
    (tokens,) = tokenizer.split([text])
    vocabulary = learn_vocabulary(["ab"], ["ab"], TextSettings())
    extension = vocabulary.oov_tokens(tokens)
    ids = vocabulary.encode(tokens, extension).tolist()
    assert all(i >= RESERVED for i in ids)
    assert tokenizer.join(vocabulary.decode(ids, extension)) == text


def learn_vocabulary(sources, targets, settings):
    pairs = Pairs.of([Pair(1, s, [t]) for s, t in zip(sources, targets, strict=True)])
    corpus = Tokenized(pairs, TextTokenizer(Cleaner(), CHINESE), Settings())
    return Vocabulary.learn(corpus.counts(corpus.chunks("")), settings)


def test_a_word_is_one_token_wherever_it_stands():
    assert ENGLISH.split(["cat, cat"]) == [[" cat", ",", " cat"]]


def test_a_saved_tokenizer_splits_alike():
    again = load_tokenizer(json.loads(json.dumps(ENGLISH.to_json())))
    texts = ["The mat sat on 猫 [unknown]"]
    assert again.split(texts) == ENGLISH.split(texts)


def test_the_vocabulary_counts_rows_and_generates_only_target_tokens():
    vocabulary = learn_vocabulary(["甲甲乙丙", "乙丙"], ["甲乙", "乙"], TextSettings(min_rows=2))
    assert vocabulary.oov_tokens("甲乙丙") == ["甲"]
    assert vocabulary.tokens[: vocabulary.output_size - RESERVED] == ["乙"]


def test_a_cut_target_has_no_end_and_cannot_copy_what_was_cut_from_the_source():
    settings = Settings(text={"max_source": 2, "max_target": 2}, model={"copying": True})
    vocabulary = learn_vocabulary(["a"], ["a"], settings.text)
    codec = Codec(TextTokenizer(Cleaner(), CHINESE), vocabulary, vocabulary, settings)
    source = codec.source("甲a乙")
    copied = len(codec.vocabulary)
    assert source.ids.tolist() == [copied, RESERVED, EOS]
    assert codec.target("甲乙", source).tolist() == [BOS, copied, UNK, EOS]
    assert codec.target("aaa", source).tolist() == [BOS, RESERVED, RESERVED]


def test_the_vocabulary_counts_tokens_and_keeps_the_commonest():
    def learnt(**settings):
        return learn_vocabulary(
            ["aaabbc", "d"], ["a", "d"], TextSettings(**settings)
        ).learned_tokens

    assert sorted(learnt(min_count=2)) == ["a", "b", "d"]
    assert sorted(learnt(max_vocabulary=2)) == ["a", "b"]


def test_mixed_chinese_and_english_has_its_spaces_right():
    (tokens,) = JIEBA.split(["在New York买的iPhone 15坏了"])
    assert tokens == ["在", "New", "York", "买", "的", "iPhone", "15", "坏", "了"]
    assert (
        JIEBA.join(["更换", "York", "iPhone", "电池", "，", "A", "/", "B"])
        == "更换York iPhone电池，A/B"
    )


def test_words_split_punctuation_off_and_segment_chinese():
    words = learn([], tokens="words")
    texts = ["J'ai perdu 3.50\u202f€, peut-être!", "我爱北京！"]
    assert list(map(words.join, words.split(texts))) == [
        "J'ai perdu 3.50 € , peut-être !",
        texts[1],
    ]
    assert words.split(texts)[1] == ["我", "爱", "北京", "！"]


def test_noise_goes_from_all_texts_and_stop_words_from_sources():
    splitter = TextTokenizer(Cleaner(True, ["[语音]", "um"], ["的", "THE"]), JIEBA)
    texts = ["车主的[语音]问题", "The Um pump hums"]
    assert splitter.sources(texts) == [["车主", "问题"], ["pump", "hums"]]
    assert splitter.targets(texts) == [["车主", "的", "问题"], ["the", "pump", "hums"]]
