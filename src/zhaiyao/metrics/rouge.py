"""ROUGE-1, -2, -L and -Lsum (Lin 2004), counted as ROUGE-1.5.5 counts them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, starmap
from typing import Literal, TypeAlias, get_args

import numpy as np

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_COMPARED
from zhaiyao.metrics.corpus import Numbers, in_common, sides_of
from zhaiyao.metrics.lcs import lcs_hits, lcs_tokens, union_lcs_hits
from zhaiyao.metrics.rows import References, aligned
from zhaiyao.metrics.stemming import stem_word
from zhaiyao.metrics.tally import Tally, mean_of
from zhaiyao.results import Scores
from zhaiyao.text.folding import composed
from zhaiyao.text.sentences import split_sentences
from zhaiyao.text.tokenization.segmenters import Jieba
from zhaiyao.text.units import choose_unit, split_units

Breaks: TypeAlias = Literal["punctuation", "lines"]
RougeUnit: TypeAlias = Literal["char", "word", "jieba"]
_Sentences: TypeAlias = list[list[str]]

_KEYS = "rouge1", "rouge2", "rougeL", "rougeLsum"
_JIEBA = Jieba([])
_ROW_WORK, _MOST_WORK = 10**5, 2 * 10**8  # in pairs of characters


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

    def tokenize(text: str) -> _Sentences:
        text = composed(text)
        parts = text.splitlines() if sentences == "lines" else split_sentences(text)
        tokens = [_chinese_words(p) if unit == "jieba" else split_units(p, unit) for p in parts]
        return [list(map(stem_word, part)) for part in tokens] if stem else tokens

    counted = _count_distinct if distinct else _count
    counts = np.zeros((len(outputs), len(_KEYS) - distinct, 3))
    for rows in _in_parts(outputs, wanted):
        ours = {row: tokenize(outputs[row]) for row in rows}
        owners = [row for row in rows for text in wanted[row] if text.strip()]
        theirs = [tokenize(text) for row in rows for text in wanted[row] if text.strip()]
        if owners:  # several references are pooled
            np.add.at(counts, owners, counted([ours[row] for row in owners], theirs))
    signature = (
        f"rouge|unit:{unit}|stem:{'yes' if stem else 'no'}|sentences:{sentences}"
        f"|refs:{max(map(len, wanted))}{'|ngrams:distinct' * distinct}"
    )
    hits, own, size = counts.transpose(2, 1, 0)
    f1 = 200 * hits / np.maximum(own + size, 1)
    return Tally(dict(zip(_KEYS, map(mean_of, f1), strict=False)), signature)


def _in_parts(outputs: Sequence[str], wanted: Sequence[Sequence[str]]) -> Iterator[range]:
    """Yield runs of rows that fit in memory together, once it is sure that none is too long."""
    ours = np.array(list(map(len, outputs)))
    theirs = np.array([max(map(len, texts), default=0) for texts in wanted])
    for row in np.flatnonzero(ours * theirs > MAX_COMPARED**2)[:1]:
        raise InputError(
            f"Pair {row + 1:,} has texts of {ours[row]:,} and {theirs[row]:,} characters. ROUGE "
            f"compares at most {MAX_COMPARED:,} with {MAX_COMPARED:,}. Score them in parts."
        )
    work = np.maximum(np.maximum(ours, theirs) ** 2, _ROW_WORK).cumsum()
    starts = np.unique(work // _MOST_WORK, return_index=True)[1].tolist()
    return starmap(range, pairwise([*starts, len(outputs)]))


def _count(hypotheses: list[_Sentences], references: list[_Sentences]) -> Numbers:
    """Return the hits, the hypothesis's size and the reference's, for each pair and each ROUGE."""
    ours, theirs = sides_of(hypotheses, references)
    ones, twos = (ours.by_pair(*in_common(ours.ngrams(n), theirs.ngrams(n)), n) for n in (1, 2))
    longest, sizes = lcs_hits(ours, theirs), np.stack([ours.lengths, theirs.lengths])
    union, pairs = union_lcs_hits(ours, theirs, longest), np.maximum(sizes - 1, 0)
    counts = [[ones, *sizes], [twos, *pairs], [longest, *sizes], [union, *sizes]]
    return np.array(counts).transpose(2, 0, 1)


def _count_distinct(hypotheses: list[_Sentences], references: list[_Sentences]) -> Numbers:
    """As `_count`, over sets. This variant has no ROUGE-Lsum."""

    def count(*texts: _Sentences) -> list[tuple[int, int, int]]:
        tokens, wanted = (list(chain.from_iterable(text)) for text in texts)
        ones, twos = set(tokens), set(pairwise(tokens))
        units, pairs = set(wanted), set(pairwise(wanted))
        return [
            (len(ones & units), len(ones), len(units)),
            (len(twos & pairs), len(twos), len(pairs)),
            (len(lcs_tokens(tokens, wanted)), len(ones), len(units)),
        ]

    return np.array(list(map(count, hypotheses, references)))


def _chinese_words(text: str) -> list[str]:
    return [word for word in _JIEBA.cut(text) if not word.isspace()]
