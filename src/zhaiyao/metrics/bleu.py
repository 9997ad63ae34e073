"""BLEU and chrF as sacreBLEU counts them, and the sentence BLEU-k of the `context-gru` recipe."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any, TypeAlias

from zhaiyao.text.units import Unit, split_units
from zhaiyao.text.words import split_words

Rows: TypeAlias = Sequence[Sequence[str]]


def corpus_bleu(outputs: Sequence[str], references: Rows, unit: Unit) -> tuple[float, str]:
    """Return the corpus BLEU (Papineni et al. 2002) and its signature."""
    from sacrebleu.metrics.bleu import BLEU  # slow to import

    # Where no output has four tokens, plain BLEU is 0 even for perfect ones.
    for short in (False, True):
        metric = BLEU(tokenize="zh" if unit == "char" else "13a", force=True, effective_order=short)
        result = metric.corpus_score(outputs, _streams(references))
        if all(result.totals):
            break
    return min(result.score, 100.0), f"bleu|{metric.get_signature()}"


def corpus_chrf(outputs: Sequence[str], references: Rows) -> tuple[float, str]:
    """Return the corpus chrF (Popović 2015) and its signature."""
    from sacrebleu.metrics.chrf import CHRF

    metric = CHRF()
    score = metric.corpus_score(outputs, _streams(references)).score
    return score, f"chrf|{metric.get_signature()}"


def bleu_k(outputs: Sequence[str], references: Rows, unit: Unit, k: int) -> tuple[float, str]:
    """Return the mean of each row's BLEU-k against its nearest reference, and the signature."""

    def tokens(text: str) -> list[str]:
        return split_units(text, unit) if unit == "char" else split_words(text)

    rows = zip(map(tokens, outputs), references, strict=True)
    score = fmean(max(_sentence(own, tokens(text), k) for text in texts) for own, texts in rows)
    return 100 * score, f"bleu-k|k:{k}|unit:{unit}"


def _sentence(output: list[str], reference: list[str], k: int) -> float:
    def ngrams(tokens: list[str], n: int) -> Counter[tuple[str, ...]]:
        return Counter(zip(*(tokens[i:] for i in range(n)), strict=False))

    score = math.exp(min(0, 1 - len(reference) / len(output))) if output else 0.0
    for n in range(1, min(k, len(output)) + 1):
        own = ngrams(output, n)
        score *= ((own & ngrams(reference, n)).total() / own.total()) ** 0.5**n
    return score


def _streams(references: Rows) -> list[Any]:
    return list(zip_longest(*references))
