"""ROUGE-1, -2, -L and -Lsum (Lin 2004), counted as ROUGE-1.5.5 counts them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Literal, TypeAlias, get_args

import numpy as np

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_COMPARED
from zhaiyao.metrics.lcs import lcs_hits, lcs_tokens, union_lcs_hits
from zhaiyao.metrics.rows import References, aligned
from zhaiyao.metrics.stemming import stem_word
from zhaiyao.metrics.tally import Tally, mean_of
from zhaiyao.results import Scores
from zhaiyao.text.segmenters import Jieba
from zhaiyao.text.sentences import split_lines, split_sentences
from zhaiyao.text.units import choose_unit, split_units

Breaks: TypeAlias = Literal["punctuation", "lines"]
RougeUnit: TypeAlias = Literal["char", "word", "jieba"]
_Sentences: TypeAlias = list[list[str]]

_KEYS = "rouge1", "rouge2", "rougeL", "rougeLsum"
_JIEBA = Jieba([])


def rouge(
    hypotheses: Iterable[str],
    references: References,
    *,
    unit: RougeUnit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    distinct: bool = False,
) -> Scores:
    """Return the mean F1 of each ROUGE over the rows, from 0 to 100.

    Args:
        hypotheses: one text for each row.
        references: for each row, one text or a list of them. Several are pooled.
        unit: "char", "word", or "jieba" for Chinese words. By default, characters for Chinese.
        stem: reduce English words to their stems.
        sentences: where ROUGE-Lsum breaks a text: at "lines" alone, or at "punctuation" too.
        distinct: count each n-gram of a text once, as the `rouge` package on PyPI does.
    """
    return tally_rouge(*aligned(hypotheses, references), unit, stem, sentences, distinct).scores()


def tally_rouge(
    outputs: Sequence[str],
    wanted: Sequence[Sequence[str]],
    unit: RougeUnit | None,
    stem: bool,
    sentences: Breaks,
    distinct: bool,
) -> Tally:
    """Return each row's F1 values. See `rouge`."""
    unit = unit or choose_unit(list(chain.from_iterable(wanted)))
    if unit not in get_args(RougeUnit) or sentences not in get_args(Breaks):
        raise InputError("The unit is char, word or jieba, and sentences are punctuation or lines.")
    if stem and unit != "word":
        raise InputError("Stemming is for English words, and these texts are scored as Chinese.")

    for number, (output, texts) in enumerate(zip(outputs, wanted, strict=True), 1):
        if len(output) * (longest := max(map(len, texts), default=0)) > MAX_COMPARED**2:
            raise InputError(
                f"Pair {number:,} has texts of {len(output):,} and {longest:,} characters. ROUGE "
                f"compares at most {MAX_COMPARED:,} with {MAX_COMPARED:,}. Score them in parts."
            )

    def tokenize(text: str) -> _Sentences:
        parts = split_lines(text) if sentences == "lines" else split_sentences(text)
        tokens = [_chinese_words(p) if unit == "jieba" else split_units(p, unit) for p in parts]
        return [list(map(stem_word, part)) for part in tokens] if stem else tokens

    counts = [
        (_count_distinct if distinct else _count)(
            tokenize(output), [tokenize(text) for text in texts if text.strip()]
        )
        for output, texts in zip(outputs, wanted, strict=True)
    ]
    signature = (
        f"rouge|unit:{unit}|stem:{'yes' if stem else 'no'}|sentences:{sentences}"
        f"|refs:{max(map(len, wanted))}{'|ngrams:distinct' * distinct}"
    )
    hits, own, size = np.array(counts).transpose(2, 1, 0)
    f1 = 200 * hits / np.maximum(own + size, 1)
    return Tally(dict(zip(_KEYS, map(mean_of, f1), strict=False)), signature)


def _count(hypothesis: _Sentences, references: list[_Sentences]) -> list[tuple[int, int, int]]:
    """Return hits, hypothesis size and reference size for each ROUGE, summed over references."""
    tokens = list(chain.from_iterable(hypothesis))
    unigrams, bigrams = Counter(tokens), Counter(pairwise(tokens))
    ones = twos = longest = union = size = pairs = 0
    for reference in references:
        wanted = list(chain.from_iterable(reference))
        ones += (Counter(wanted) & unigrams).total()
        twos += (Counter(pairwise(wanted)) & bigrams).total()
        longest += lcs_hits(tokens, wanted)
        union += union_lcs_hits(hypothesis, reference)
        size += len(wanted)
        pairs += max(len(wanted) - 1, 0)
    own, own_pairs = len(references) * len(tokens), len(references) * bigrams.total()
    return [(ones, own, size), (twos, own_pairs, pairs), (longest, own, size), (union, own, size)]


def _count_distinct(
    hypothesis: _Sentences, references: list[_Sentences]
) -> list[tuple[int, int, int]]:
    """As `_count`, over sets. This variant has no ROUGE-Lsum."""
    tokens, counts = list(chain.from_iterable(hypothesis)), np.zeros((3, 3), np.int64)
    ones, twos = set(tokens), set(pairwise(tokens))
    for reference in references:
        wanted = list(chain.from_iterable(reference))
        units, pairs = set(wanted), set(pairwise(wanted))
        counts += [
            (len(ones & units), len(ones), len(units)),
            (len(twos & pairs), len(twos), len(pairs)),
            (len(lcs_tokens(tokens, wanted)), len(ones), len(units)),
        ]
    return [(hits, own, size) for hits, own, size in counts.tolist()]


def _chinese_words(text: str) -> list[str]:
    return [word for word in _JIEBA.cut(text) if not word.isspace()]
