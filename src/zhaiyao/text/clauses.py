"""Extractive summarization by whole clauses: those that cover the most of what matters."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from zhaiyao.text.quantities import safe_cut_index
from zhaiyao.text.sentences import join_sentences, split_sentences
from zhaiyao.text.units import UNSPACED, Unit, count_units, split_units
from zhaiyao.text.well_formed import has_open_bracket, is_courtesy
from zhaiyao.text.words import word_boundaries

_HAN = UNSPACED.pattern
_CHINESE_BREAK = re.compile(rf"(?<=[，；;])|(?<=,)(?!\d{{3}})|(?<={_HAN})\s+(?={_HAN})")
_OPENING = re.compile(  # a list's number, a greeting, or a link to the clause before
    r"^(?:[(（]?\d{1,2}[.．、)）](?!\d)|[一二三四五六七八九十]、|[您你]好|但是|而且|所以|因此|并且|另外|\s)+"
)
_USUAL_LENGTH = {"char": 20, "word": 25}
_MAX_CLAUSES = 200  # of a text's first
_MAX_JOINED = 4  # clauses are joined, up to this many, until their brackets close
_MIN_CLAUSE = {"char": 5, "word": 4}
_MAX_OVERSHOOT = 2.5  # a clause that is this many times too long is cut
_MIN_GAIN = 1.05  # the factor by which a further clause must raise the score
_SHORT_WORD, _SHORT_WORD_WEIGHT = 3, 0.3  # letters. Such a word is usually a function word
_SALIENCE_WEIGHT = 0.3
_MIN_GAP_LENGTH, _MIN_GAP_SCORE, _GAP_SMOOTHING = 8, 0.25, 5


class _Clause(NamedTuple):
    text: str
    length: int
    terms: frozenset[str]


def best_clauses(
    text: str, unit: Unit, drafts: Sequence[str] = (), max_length: int | None = None
) -> str:
    """Return the clauses of a Chinese text, or the sentences of another, that best summarize it.

    They are chosen greedily for their expected F1 against a summary, and stay in their order. A
    term is expected if it comes early, recurs, or is in the `drafts`: a network's outputs, which
    may find the point even when they are unfit to be shown. Those also set the length.
    """
    lengths = [count_units(draft, unit) for draft in drafts]
    length = max(median_high(lengths or [_USUAL_LENGTH[unit]]), _MIN_CLAUSE[unit])
    limit = min(max_length or len(text), round(_MAX_OVERSHOOT * length))
    clauses = [
        _Clause(clause, count_units(clause, unit), _terms(clause, unit))
        for clause in dict.fromkeys(_shortened(c, unit, limit) for c in _split(text, unit))
    ]
    clauses = [c for c in clauses if c.length >= _MIN_CLAUSE[unit]] or clauses
    if not clauses:
        return text
    weights = _term_weights(clauses, [_terms(draft, unit) for draft in drafts], unit)

    def score(chosen: list[int]) -> float:
        total = sum(clauses[i].length for i in chosen) + (len(chosen) - 1) * (unit == "char")
        covered = sorted(frozenset().union(*(clauses[i].terms for i in chosen)))
        too_long = len(chosen) > 1 and total > limit
        return 0 if too_long else sum(map(weights.__getitem__, covered)) / (total + length)

    chosen: list[int] = []
    while others := [[*chosen, i] for i in range(len(clauses)) if i not in chosen]:
        best = max(others, key=score)
        if chosen and score(best) <= _MIN_GAIN * score(chosen):
            break
        chosen = best
    texts = [clauses[i].text for i in sorted(chosen)]
    return "，".join(texts) if unit == "char" else join_sentences(texts)


def gap_pair(text: str, max_length: int) -> tuple[str, str] | None:
    """Return a Chinese text without its most important clause, and that clause, if one stands out.

    This is the gap sentence generation of PEGASUS (Zhang et al. 2020): a clause is important if
    the rest of the text repeats its bigrams.
    """
    bigrams = {clause: set(pairwise(clause)) for clause in _split(text, "char")}
    counts = Counter(bigram for clause in bigrams.values() for bigram in clause)
    scores = {
        clause: sum(counts[bigram] > 1 for bigram in own) / (len(own) + _GAP_SMOOTHING)
        for clause, own in bigrams.items()
        if _MIN_GAP_LENGTH <= len(clause) <= min(max_length, len(text) / 2)
    }
    gap = max(scores, key=scores.__getitem__, default="")
    return (text.replace(gap, ""), gap) if scores.get(gap, 0) >= _MIN_GAP_SCORE else None


def _split(text: str, unit: Unit) -> Iterator[str]:
    """Yield a text's clauses, without greetings, and never parted inside brackets."""
    parts = split_sentences(text.replace("|", "\n"))[:_MAX_CLAUSES]
    if unit == "char":
        parts = [part for sentence in parts for part in _CHINESE_BREAK.split(sentence) if part]
    start = 0
    while start < min(len(parts), _MAX_CLAUSES):
        separator = "" if unit == "char" else " "
        joined = (separator.join(parts[start : start + n]) for n in range(1, _MAX_JOINED + 1))
        closed = ((n, c) for n, c in enumerate(joined, 1) if not has_open_bracket(c))
        count, clause = next(closed, (1, ""))
        start += count
        if not is_courtesy(clause):
            yield _OPENING.sub("", clause).rstrip("，,；;。！!：: ") if unit == "char" else clause


def _shortened(clause: str, unit: Unit, limit: int) -> str:
    """Cut a Chinese clause to `limit` characters, at the end of a word and outside brackets."""
    if unit != "char" or len(clause) <= limit:
        return clause
    ends = sorted((end for end in word_boundaries(clause) if end <= limit), reverse=True)
    heads = (clause[: safe_cut_index(clause, end)].rstrip("、 ") for end in ends)
    return next(head for head in heads if not has_open_bracket(head))


def _terms(text: str, unit: Unit) -> frozenset[str]:
    """Return a text's words, or for Chinese its characters and their bigrams."""
    units = split_units(text, unit)
    bigrams = map("".join, pairwise(units)) if unit == "char" else ()
    return frozenset(filter(str.isalnum, [*units, *bigrams]))


def _term_weights(
    clauses: Sequence[_Clause], drafts: Sequence[frozenset[str]], unit: Unit
) -> dict[str, float]:
    """Return, for each term of the clauses, roughly the chance that a summary contains it."""
    counts = Counter(term for clause in clauses for term in clause.terms)
    drafted = Counter(term for terms in drafts for term in terms)
    weights: dict[str, float] = {}
    for position, clause in enumerate(clauses):
        for term in clause.terms - weights.keys():
            salience = 1 / (1 + position / 2) + min(counts[term] - 1, 3) / 3
            weights[term] = _SALIENCE_WEIGHT * salience + drafted[term] / max(len(drafts), 1)
            if unit == "word" and len(term) <= _SHORT_WORD:
                weights[term] *= _SHORT_WORD_WEIGHT
    return weights
