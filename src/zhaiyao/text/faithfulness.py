"""Whether a summary is faithful to its source: the names that it invents, the negations it drops.

These are the entity and the predicate errors of Pagnoni et al. 2021, as far as rules can find them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from zhaiyao.text.copying import copied_fragments
from zhaiyao.text.units import UNSPACED
from zhaiyao.text.words import is_dictionary_word, tagged_words

_HAN = UNSPACED.pattern
_DIVISIONS = "省市区县镇乡村"
_DIVISION_SET = frozenset(_DIVISIONS)
_CODED_PLACE = re.compile(rf"[A-Z]\d*[{_DIVISIONS}]")  # as anonymized records have them
_TITLED_PERSON = re.compile(rf"{_HAN}(?:先生|女士|小姐|某某?)")
_DRUG = re.compile(
    rf"{_HAN}{{1,2}}(?:西林|霉素|沙星|洛芬|洛尔|地平|普利|沙坦|他汀|拉唑|硝唑|康唑|匹林|双胍|米松)"
    rf"|头孢{_HAN}?"
)
_NAME_TAGS = "nr", "ns", "nt", "nz"  # jieba's: person, place, organization and other proper noun
_CAPITALIZED = re.compile(r"(?<![\w#'’])[A-Z][A-Za-z]+")
_STARTS_SENTENCE = re.compile(r"(?:^|[.!?:\"“#]\s*)$")
_OPENERS = frozenset(
    "The An This That These Those There He She It They We You His Her Its Their Both Then And But "
    "So However Finally After Before When While If In On At For With To How What Why".split()
)
_OPPOSITES = ("男", "女"), ("左", "右"), ("阳性", "阴性"), ("良性", "恶性")
_MIN_USUAL_ROWS = 3

_NEGATION = re.compile(
    r"(?<!有)没有?|(?<![是能可会要对好行得])不(?![仅但断少过久管同错然如论得]|知|锈钢|动产)"
    r"|无(?![论线奈数锡人条限])|未(?![来成])|禁止|拒绝|否认|并非"
    r"|\b(?:not|no|never|without|cannot)\b|n['’]t\b",
    re.IGNORECASE,
)
# What may stand between a negation and the words that it negates.
_SCOPE = re.compile(rf"(?:{_NEGATION.pattern})(?:{_HAN}{{0,2}}| ?(?:[a-z]+ )?)$", re.IGNORECASE)
_SCOPE_WIDTH = 20  # characters
_SAYS_NO = re.compile(r"[不没无未否非禁拒缺难]|\b(?:un\w+|refus|fail|lack|den[iy])", re.IGNORECASE)
_MIN_NEGATED_UNITS = 3
_CLAUSE_END = re.compile(r"[。；;！!]|\. ")


def invented_names(summary: str, source: str, usual: Collection[str] = ()) -> list[str]:
    """Return a summary's people, places, organizations and drugs that its source lacks.

    Also returned is a word such as 女 where the source has only its opposite. `usual` lists words
    that look like names to a tagger, and may be added all the same.
    """
    names = [*_certain_names(summary, source), *_likely_names(summary, source)]
    names += [
        word
        for pair in _OPPOSITES
        for word, opposite in (pair, pair[::-1])
        if word in summary and word not in source and opposite in source
    ]
    return [name for name in dict.fromkeys(names) if name not in usual]


def usual_words(sources: Sequence[str], summaries: Sequence[str]) -> list[str]:
    """Return the words that look like names, and that several summaries add to their sources."""
    rows = zip(summaries, sources, strict=True)
    added = Counter(
        name for row in rows for name in set(_likely_names(*row)) - set(_certain_names(*row))
    )
    return sorted(name for name, count in added.items() if count >= _MIN_USUAL_ROWS)


def without_invented_places(summary: str, source: str) -> str:
    """Remove the places that the source lacks, where they only qualify the words after them."""
    for place in _invented_places(summary, source):
        summary = re.sub(rf"(?<![在到去从往至于离]){re.escape(place)}的?(?=\w{{4}})", "", summary)
    return summary


def dropped_negations(summary: str, source: str) -> list[str]:
    """Return the source's negated phrases that a sentence of the summary copies, but affirms."""
    dropped = []
    for sentence in _CLAUSE_END.split(summary):
        if _NEGATION.search(sentence) or _SAYS_NO.search(sentence):
            continue
        for start, end, offsets in copied_fragments(sentence, source):
            text = sentence[start:end]
            if len(text if UNSPACED.search(text) else text.split()) < _MIN_NEGATED_UNITS:
                continue
            scopes = [_SCOPE.search(source, max(i - _SCOPE_WIDTH, 0), i) for i in offsets]
            if scopes[0] and all(scopes):
                dropped.append((scopes[0][0] + text).strip())
    return dropped


def _invented_places(summary: str, source: str) -> Iterator[str]:
    if _DIVISION_SET.isdisjoint(summary):
        return
    yield from (place for place in _CODED_PLACE.findall(summary) if place not in source)
    for word, tag in tagged_words(summary):
        is_place = tag == "ns" and len(word) > 2 and word[-1] in _DIVISIONS
        if is_place and word[:-1] not in source and _is_name(word, source):
            yield word


def _certain_names(summary: str, source: str) -> Iterator[str]:
    """Yield the invented names whose very form shows that they are names."""
    yield from _invented_places(summary, source)
    for pattern in _TITLED_PERSON, _DRUG:
        yield from (name for name in pattern.findall(summary) if name not in source)


def _likely_names(summary: str, source: str) -> Iterator[str]:
    """Yield the invented names by a tagger, or in Latin script by their capital letters."""
    if UNSPACED.search(summary):
        for word, tag in tagged_words(summary):
            stem = word[:-1] if len(word) > 2 and word[-1] in _DIVISIONS else word
            if tag.startswith(_NAME_TAGS) and stem not in source and _is_name(word, source):
                yield word
        return
    for match in _CAPITALIZED.finditer(summary):
        starts_sentence = _STARTS_SENTENCE.search(summary, 0, match.start())
        is_opener = starts_sentence and match[0] in _OPENERS
        if not is_opener and match[0].lower() not in source.lower():
            yield match[0]


def _is_name(word: str, source: str) -> bool:
    """Return False for a word that the tagger has only guessed at the seam of two fragments."""
    return len(word) > 1 and (is_dictionary_word(word) or not set(word) <= set(source))
