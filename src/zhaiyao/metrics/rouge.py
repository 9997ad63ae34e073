"""ROUGE-1, -2, -L and -Lsum (Lin 2004), counted as ROUGE-1.5.5 counts them."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, starmap

import numpy as np

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.limits import MAX_COMPARED
from zhaiyao.metrics.inputs import Breaks, Corpus, MetricOptions, References, RougeUnit, aligned
from zhaiyao.metrics.lcs import lcs_lengths, lcs_tokens, union_lcs_hits
from zhaiyao.metrics.statistics import CorpusStatistics, mean_of
from zhaiyao.metrics.stemming import stem_word
from zhaiyao.metrics.token_arrays import Ints, Sentences, to_arrays
from zhaiyao.results import Scores
from zhaiyao.text.folding import composed
from zhaiyao.text.sentences import split_sentences
from zhaiyao.text.tokenization.segmenters import Jieba
from zhaiyao.text.units import choose_unit, split_units

_KEYS = "rouge1", "rouge2", "rougeL", "rougeLsum"
_JIEBA = Jieba([])
_MIN_ROW_WORK, _MAX_CHUNK_WORK = 10**5, 2 * 10**8  # in pairs of characters, of a row and of a chunk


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
    options = MetricOptions(unit=unit, stem=stem, sentences=sentences, distinct=distinct)
    return rouge_statistics(Corpus(*aligned(hypotheses, references)), options).scores()


def rouge_statistics(corpus: Corpus, options: MetricOptions) -> CorpusStatistics:
    """The mean of each row's F1, for each ROUGE. The counts of a row's references are pooled."""
    outputs, references = corpus.outputs, corpus.references
    unit = options.unit or choose_unit(list(chain.from_iterable(references)))
    if options.stem and unit != "word":
        raise InputError(_("Stemming is for English words, and these texts are scored as Chinese."))
    split = str.splitlines if options.sentences == "lines" else split_sentences

    def tokenize(text: str) -> Sentences:
        sentences = [
            _chinese_words(sentence) if unit == "jieba" else split_units(sentence, unit)
            for sentence in split(composed(text))
        ]
        return [list(map(stem_word, words)) for words in sentences] if options.stem else sentences

    count, keys = (_count_distinct, _KEYS[:-1]) if options.distinct else (_count, _KEYS)
    counts = np.zeros((len(outputs), len(keys), 3))
    for rows in _chunks(corpus):
        hypotheses = {row: tokenize(outputs[row]) for row in rows}
        pair_rows = [row for row in rows for text in references[row] if text.strip()]
        tokenized = [tokenize(text) for row in rows for text in references[row] if text.strip()]
        if pair_rows:
            np.add.at(counts, pair_rows, count([hypotheses[row] for row in pair_rows], tokenized))
    signature = (
        f"rouge|unit:{unit}|stem:{'yes' if options.stem else 'no'}|sentences:{options.sentences}"
        f"|refs:{max(map(len, references))}{'|ngrams:distinct' if options.distinct else ''}"
    )
    hits, hypothesis_size, reference_size = counts.transpose(2, 1, 0)
    f1 = 200 * hits / np.maximum(hypothesis_size + reference_size, 1)  # [keys, rows]
    return CorpusStatistics(dict(zip(keys, map(mean_of, f1), strict=True)), signature)


def _chunks(corpus: Corpus) -> Iterator[range]:
    """Return ranges of rows that fit in memory together. A row that is too long is refused."""
    hyp_lengths = np.array(list(map(len, corpus.outputs)))
    ref_lengths = np.array([max(map(len, texts), default=0) for texts in corpus.references])
    too_long = hyp_lengths * ref_lengths > MAX_COMPARED**2
    if too_long.any():
        row = too_long.argmax()
        raise InputError(
            _(
                "Pair {row:,} has texts of {output:,} and {reference:,} characters. ROUGE "
                "compares at most {limit:,} with {limit:,}. Score them in parts.",
                row=row + 1,
                output=hyp_lengths[row],
                reference=ref_lengths[row],
                limit=MAX_COMPARED,
            )
        )
    work = np.maximum(np.maximum(hyp_lengths, ref_lengths) ** 2, _MIN_ROW_WORK).cumsum()
    starts = np.unique(work // _MAX_CHUNK_WORK, return_index=True)[1].tolist()
    return starmap(range, pairwise([*starts, len(corpus.outputs)]))


def _count(hypotheses: list[Sentences], references: list[Sentences]) -> Ints:
    """Return [pairs, 4, 3]: for each ROUGE, the hits, the hypothesis's size and the reference's."""
    hyp, ref = to_arrays(hypotheses, references)
    lcs = lcs_lengths(hyp, ref)
    sizes = np.stack([hyp.lengths, ref.lengths])
    return np.array(
        [
            [hyp.count_matches(hyp.ngrams(1), ref.ngrams(1)), *sizes],
            [hyp.count_matches(hyp.ngrams(2), ref.ngrams(2), n=2), *np.maximum(sizes - 1, 0)],
            [lcs, *sizes],
            [union_lcs_hits(hyp, ref, lcs), *sizes],
        ]
    ).transpose(2, 0, 1)


def _count_distinct(hypotheses: list[Sentences], references: list[Sentences]) -> Ints:
    """As `_count`, over sets of n-grams. This variant has no ROUGE-Lsum, so it is [pairs, 3, 3]."""

    def count(*pair: Sentences) -> list[tuple[int, int, int]]:
        hyp, ref = (list(chain.from_iterable(text)) for text in pair)
        hyp_unigrams, ref_unigrams = set(hyp), set(ref)
        hyp_bigrams, ref_bigrams = set(pairwise(hyp)), set(pairwise(ref))
        return [
            (len(hyp_unigrams & ref_unigrams), len(hyp_unigrams), len(ref_unigrams)),
            (len(hyp_bigrams & ref_bigrams), len(hyp_bigrams), len(ref_bigrams)),
            (len(lcs_tokens(hyp, ref)), len(hyp_unigrams), len(ref_unigrams)),
        ]

    return np.array(list(map(count, hypotheses, references)))


def _chinese_words(text: str) -> list[str]:
    return [word for word in _JIEBA.cut(text) if not word.isspace()]
