"""BLEU and chrF as sacreBLEU counts them, and the sentence BLEU-k of the `context-gru` recipe."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from zhaiyao.metrics.tally import Counts, mean_of
from zhaiyao.text.tokenization.words import split_words
from zhaiyao.text.units import UNSPACED, Unit, split_units

Rows: TypeAlias = Sequence[Sequence[str]]

_NOT_HAN, _LITTLE = re.compile("[\u0e00-\u30ff\uff66-\uff9f]"), 0.05


def bleu_tokenizer(references: Sequence[str], unit: Unit) -> str:
    """Return sacreBLEU's tokenizer for some texts. `zh` leaves a run of kana or Thai whole."""
    if unit == "word":
        return "13a"
    script = "".join(UNSPACED.findall("".join(references[:: len(references) // 2000 + 1])))
    return "char" if len(_NOT_HAN.findall(script)) > _LITTLE * len(script) else "zh"


def corpus_bleu(outputs: Sequence[str], references: Rows, tokenizer: str) -> tuple[Counts, str]:
    """Return the counts of the corpus BLEU (Papineni et al. 2002), and its signature."""
    from sacrebleu.metrics.bleu import BLEU  # slow to import

    metric = BLEU(tokenize=tokenizer, force=True)
    counts = _counted(metric, outputs, references)
    # Where no output has four tokens, plain BLEU is 0 even for perfect ones.
    metric.effective_order = not counts.rows[:, -1].any()
    return counts, f"bleu|{metric.get_signature()}"


def corpus_chrf(outputs: Sequence[str], references: Rows) -> tuple[Counts, str]:
    """Return the counts of the corpus chrF (Popović 2015), and its signature."""
    from sacrebleu.metrics.chrf import CHRF

    metric = CHRF()
    return _counted(metric, outputs, references), f"chrf|{metric.get_signature()}"


def bleu_k(outputs: Sequence[str], references: Rows, unit: Unit, k: int) -> tuple[Counts, str]:
    """Return each row's BLEU-k against its nearest reference, and the signature."""

    def tokens(text: str) -> list[str]:
        return split_units(text, unit) if unit == "char" else split_words(text)

    rows = zip(map(tokens, outputs), references, strict=True)
    scores = [100 * max(_sentence(own, tokens(text), k) for text in texts) for own, texts in rows]
    return mean_of(scores), f"bleu-k|k:{k}|unit:{unit}"


def _sentence(output: list[str], reference: list[str], k: int) -> float:
    def ngrams(tokens: list[str], n: int) -> Counter[tuple[str, ...]]:
        return Counter(zip(*(tokens[i:] for i in range(n)), strict=False))

    score = math.exp(min(0, 1 - len(reference) / len(output))) if output else 0.0
    for n in range(1, min(k, len(output)) + 1):
        own = ngrams(output, n)
        score *= ((own & ngrams(reference, n)).total() / own.total()) ** 0.5**n
    return score


def _counted(metric: Any, outputs: Sequence[str], references: Rows) -> Counts:
    """These two methods are the ones that sacreBLEU's own bootstrap is built on."""
    rows = metric._extract_corpus_statistics(outputs, list(zip_longest(*references)))
    return Counts(
        np.array(rows, np.float64),
        lambda sums: min(float(metric._compute_score_from_stats(sums.tolist()).score), 100.0),
    )
