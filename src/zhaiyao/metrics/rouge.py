"""ROUGE-1, -2, -L and -Lsum (Lin 2004), counted as ROUGE-1.5.5 counts them.

Each row yields counts, and `fold` turns counts into scores, so any set of rows can be rescored.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_COMPARED
from zhaiyao.metrics.lcs import lcs_hits, union_lcs_hits
from zhaiyao.metrics.rows import References, aligned
from zhaiyao.metrics.stemming import stem_word
from zhaiyao.results import Scores
from zhaiyao.text.sentences import split_lines, split_sentences
from zhaiyao.text.units import Unit, choose_unit, split_units

Breaks: TypeAlias = Literal["punctuation", "lines"]
_Sentences: TypeAlias = list[list[str]]


def rouge(
    hypotheses: Iterable[str],
    references: References,
    *,
    unit: Unit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
) -> Scores:
    """Return the mean F1 of each ROUGE over the rows, from 0 to 100.

    Args:
        hypotheses: one text for each row.
        references: for each row, one text or a list of them. Several are pooled.
        unit: "char" or "word". By default, characters if the references are Chinese.
        stem: reduce English words to their stems.
        sentences: where ROUGE-Lsum breaks a text: at "lines" alone, or at "punctuation" too.
    """
    outputs, wanted = aligned(hypotheses, references)
    unit = unit or choose_unit(list(chain.from_iterable(wanted)))
    if unit not in get_args(Unit) or sentences not in get_args(Breaks):
        raise InputError("The unit is char or word, and sentences break at punctuation or lines.")
    if stem and unit == "char":
        raise InputError("Stemming is for English words, and these texts are scored by character.")

    for number, (output, texts) in enumerate(zip(outputs, wanted, strict=True), 1):
        if len(output) * (longest := max(map(len, texts), default=0)) > MAX_COMPARED**2:
            raise InputError(
                f"Pair {number:,} has texts of {len(output):,} and {longest:,} characters. ROUGE "
                f"compares at most {MAX_COMPARED:,} with {MAX_COMPARED:,}. Score them in parts."
            )

    def tokenize(text: str) -> _Sentences:
        parts = split_lines(text) if sentences == "lines" else split_sentences(text)
        tokens = [split_units(part, unit) for part in parts]
        return [list(map(stem_word, part)) for part in tokens] if stem else tokens

    counts = [
        count_row(tokenize(output), [tokenize(text) for text in texts if text.strip()])
        for output, texts in zip(outputs, wanted, strict=True)
    ]
    signature = (
        f"rouge|unit:{unit}|stem:{'yes' if stem else 'no'}|sentences:{sentences}"
        f"|refs:{max(map(len, wanted))}"
    )
    rouge1, rouge2, rouge_l, rouge_lsum = fold(np.array(counts))
    return Scores(len(outputs), rouge1, rouge2, rouge_l, rouge_lsum, signature=signature)


def count_row(hypothesis: _Sentences, references: list[_Sentences]) -> list[tuple[int, int, int]]:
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


def fold(counts: NDArray[np.int64]) -> list[float]:
    """Return the mean F1 of each ROUGE from counts [rows, 4, 3]."""
    hits, own, wanted = counts.transpose(2, 0, 1)
    scores: list[float] = (200 * hits / np.maximum(own + wanted, 1)).mean(axis=0).tolist()
    return scores
