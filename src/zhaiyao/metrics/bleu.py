"""BLEU and chrF from sacreBLEU, and the sentence-level BLEU-k of the `context-gru` recipe."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from zhaiyao.metrics.inputs import Corpus, MetricOptions
from zhaiyao.metrics.statistics import CorpusStatistics, SufficientStatistics, mean_of
from zhaiyao.text.tokenization.segmenters import split_words
from zhaiyao.text.units import UNSPACED, split_units

_NOT_HAN = re.compile("[\u0e00-\u30ff\uff66-\uff9f]")  # kana, Thai and the like


def bleu_statistics(corpus: Corpus, options: MetricOptions) -> CorpusStatistics:
    """Corpus-level BLEU (Papineni et al. 2002)."""
    from sacrebleu.metrics.bleu import BLEU  # slow to import

    metric = BLEU(tokenize=options.tokenizer, force=True)
    statistics = sacrebleu_statistics(metric, corpus)
    # The last column counts 4-grams. With none, plain BLEU is 0 even for perfect outputs.
    metric.effective_order = not statistics.rows[:, -1].any()
    return CorpusStatistics({"bleu": statistics}, f"bleu|{metric.get_signature()}")


def chrf_statistics(corpus: Corpus, options: MetricOptions) -> CorpusStatistics:
    """Corpus-level chrF (Popović 2015)."""
    from sacrebleu.metrics.chrf import CHRF

    metric = CHRF()
    return CorpusStatistics(
        {"chrf": sacrebleu_statistics(metric, corpus)}, f"chrf|{metric.get_signature()}"
    )


def bleu_k_statistics(corpus: Corpus, options: MetricOptions) -> CorpusStatistics:
    """The mean of each row's BLEU-k, against the reference that gives it the highest score."""
    unit, k = options.unit, options.k or 2
    tokenize = split_words if unit == "word" else partial(split_units, unit="char")
    scores = [
        100 * max(_sentence_bleu_k(output, tokenize(text), k) for text in references)
        for output, references in zip(
            map(tokenize, corpus.outputs), corpus.clean_references, strict=True
        )
    ]
    return CorpusStatistics({"bleu_k": mean_of(scores)}, f"bleu-k|k:{k}|unit:{unit}")


def sacrebleu_statistics(metric: Any, corpus: Corpus) -> SufficientStatistics:
    """Return the sufficient statistics of any sacreBLEU metric. Its score is capped at 100.

    The two private methods are the ones that sacreBLEU's own bootstrap is built on.
    """
    reference_streams = list(zip_longest(*corpus.clean_references))
    return SufficientStatistics(
        np.array(metric._extract_corpus_statistics(corpus.outputs, reference_streams), np.float64),
        lambda sums: min(float(metric._compute_score_from_stats(sums.tolist()).score), 100.0),
    )


def unspaced_tokenizer(references: Sequence[str]) -> str:
    """Return sacreBLEU's tokenizer for texts that are written without spaces.

    That is `zh`, or `char` if over 5% of the script is not Han: `zh` leaves a run of kana or Thai
    as one token.
    """
    script = "".join(UNSPACED.findall("".join(references[:: len(references) // 2000 + 1])))
    return "char" if len(_NOT_HAN.findall(script)) > 0.05 * len(script) else "zh"


def _sentence_bleu_k(output: list[str], reference: list[str], k: int) -> float:
    """Return the brevity penalty times each n-gram precision to the power 1/2ⁿ, for n up to k."""
    score = math.exp(min(0, 1 - len(reference) / len(output))) if output else 0.0
    for n in range(1, min(k, len(output)) + 1):
        ngrams = _ngrams(output, n)
        score *= ((ngrams & _ngrams(reference, n)).total() / ngrams.total()) ** 0.5**n
    return score


def _ngrams(tokens: list[str], n: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[i:] for i in range(n)), strict=False))
