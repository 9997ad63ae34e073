import random
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge import Rouge
from rouge_score.rouge_scorer import RougeScorer

import zhaiyao
from zhaiyao import InputError, rouge
from zhaiyao.metrics.stemming import stem_word


def scores(hypothesis, reference, **options):
    result = rouge([hypothesis], [reference], **options)
    return [round(x, 2) for x in (result.rouge1, result.rouge2, result.rougeL, result.rougeLsum)]


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("今天天气很好", "今天天气很好", [100, 100, 100, 100]),
        ("我爱北京", "我爱上海", [50, 33.33, 50, 50]),
        ("我 爱 北京", "我 爱 上海", [50, 33.33, 50, 50]),
        ("2023年销量上涨", "2023款新车发布", [44.44, 37.5, 44.44, 44.44]),
        ("1 2 1 2", "1 2 3 4 5 1 2 6", [66.67, 40, 66.67, 66.67]),
        ("The CAT, sat-down!", "the cat sat down", [100, 100, 100, 100]),
        ("été à Köln", "Été à Kiel", [66.67, 50, 66.67, 66.67]),
        ("हिन्दी भाषा", "हिन्दी फ़िल्म", [50, 0, 50, 50]),
        ("丙丁。甲乙。", "甲乙。丙丁。", [100, 80, 50, 100]),
    ],
)
def test_known_values(hypothesis, reference, expected):
    assert scores(hypothesis, reference) == expected


def test_empty_and_tiny_outputs_count_in_the_mean():
    result = rouge(["", ".", "好", "你好"], ["你好"] * 4)
    assert result.rows == 4
    assert result.rouge1 == pytest.approx((0 + 0 + 200 / 3 + 100) / 4)


def test_several_references_are_pooled():
    # 2 + 1 hits, of 2 * 2 words written and 3 + 4 wanted.
    assert scores("a b", ["a b c", "a x y z"])[0] == round(100 * 2 * 3 / (4 + 7), 2)
    assert scores("a b", ["a b", ""]) == [100] * 4


def test_the_unit_is_chosen_once_from_the_references():
    result = rouge(["abc", "我用 iPhone"], ["abd", "我们都用 iPhone"])
    assert "unit:char" in result.signature
    assert "unit:word" in rouge(["你好"], ["hello there"]).signature
    assert scores("我 爱 北京", "我 爱 上海", unit="word")[0] == 66.67


def test_sentences_can_break_at_lines_alone():
    assert scores("丙丁。甲乙。", "甲乙。丙丁。", sentences="lines")[3] == 50
    assert scores("丙丁。\n甲乙。", "甲乙。\n丙丁。", sentences="lines")[3] == 100


def test_long_texts():
    rng = random.Random(0)
    text = "".join(rng.choices("天地玄黄宇宙洪荒日月盈昃辰宿列张寒来暑往。", k=5000))
    assert scores(text[:2500], text)[2] == 66.67
    assert scores(text, text) == [100] * 4


def test_union_lcs_of_the_paper():
    assert scores("1 2 6 7 8\n1 3 8 9 5", "1 2 3 4 5")[3] == round(200 * 4 / 15, 2)


sentence = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9).map(" ".join)
document = st.lists(sentence, min_size=1, max_size=4).map("\n".join)


@given(document, document)
def test_agrees_with_rouge_score(hypothesis, reference):
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    theirs, ours = RougeScorer(names).score(reference, hypothesis), rouge([hypothesis], [reference])
    for name in names:
        assert getattr(ours, name) == pytest.approx(100 * theirs[name].fmeasure)


def test_rows_that_are_counted_together_agree_with_rouge_score(monkeypatch):
    monkeypatch.setattr("zhaiyao.metrics.rouge._MAX_CHUNK_WORK", 4 * 10**6)  # forty rows at a time
    rng = random.Random(0)

    def text():
        sizes = rng.choices([1, 3, 9, 31, 62], k=rng.randrange(4))
        return "\n".join(" ".join(rng.choices("abcdefgh", k=size)) for size in sizes)

    outputs, wanted = ([text() for _ in range(100)] for _ in range(2))
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    theirs, ours = list(map(RougeScorer(names).score, wanted, outputs)), rouge(outputs, wanted)
    for name in names:
        assert getattr(ours, name) == pytest.approx(sum(row[name].fmeasure for row in theirs))


@pytest.mark.parametrize(
    "case",
    "caresses:caress ponies:poni agreed:agre hopping:hop hoping:hope falling:fall sized:size "
    "happy:happi relational:relat hopefulness:hope adoption:adopt opinion:opinion rate:rate "
    "controll:control was:was began:begin mice:mouse environmental:environ".split(),
)
def test_stems(case):
    word, stem = case.split(":")
    assert stem_word(word) == stem


def test_stemming_is_optional_and_signed():
    assert scores("cats began", "cat begins")[0] == 0
    assert scores("cats began", "cat begins", stem=True)[0] == 100
    assert "stem:yes" in rouge(["a"], ["a"], stem=True).signature


@pytest.mark.parametrize(
    ("hypotheses", "references", "options"),
    [
        ("ab", "ab", {}),
        (["a"], ["a", "b"], {}),
        ([], [], {}),
        (["a"], ["a"], {"unit": "byte"}),
        (["好"], ["好"], {"stem": True}),
    ],
)
def test_misuse_is_refused(hypotheses, references, options):
    with pytest.raises(InputError):
        rouge(hypotheses, references, **options)


chinese = st.text("甲乙丙丁。 a1", min_size=2, max_size=30).filter(
    lambda text: len(text.split()) > 1
)


@given(st.lists(st.tuples(chinese, chinese), min_size=1, max_size=4))
@pytest.mark.slow
def test_scores_are_symmetric_ordered_and_blind_to_row_order_and_spaces(rows):
    ours, theirs = zip(*rows, strict=True)
    score = partial(rouge, unit="char")
    found = score(ours, theirs)
    assert 0 <= found.rougeL <= found.rouge1 <= 100
    assert set(score(ours, ours).values.values()) == {100}
    spaceless = [text.replace(" ", "") for text in ours]
    for same in score(theirs, ours), score(ours[::-1], theirs[::-1]), score(spaceless, theirs):
        for key in ("rouge1", "rouge2", "rougeL"):
            assert same.values[key] == pytest.approx(found.values[key])


def test_chinese_words():
    found = zhaiyao.rouge(["我爱北京"], ["我爱上海"], unit="jieba")
    assert (found.rouge1, "unit:jieba" in found.signature) == (pytest.approx(200 / 3), True)


words = st.lists(st.sampled_from("abcde"), min_size=2, max_size=12).map(" ".join)


@given(words, words)
def test_the_distinct_variant_is_the_rouge_packages(hypothesis, reference):
    found, (theirs,) = (
        zhaiyao.rouge([hypothesis], [reference], distinct=True),
        Rouge().get_scores(hypothesis, reference),
    )
    assert list(found.values.values()) == pytest.approx(
        [100 * s["f"] for s in theirs.values()], abs=1e-4
    )
    assert found.signature.endswith("ngrams:distinct")
