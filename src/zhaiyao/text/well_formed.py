"""Whether a summary is well formed: whole words, closed brackets, no stutter and no greeting."""

import re
from collections.abc import Iterator

from zhaiyao.text.copying import copied_fragments
from zhaiyao.text.units import UNSPACED
from zhaiyao.text.words import dictionary_words, is_dictionary_word, tagged_words, word_boundaries

_HAN = UNSPACED.pattern
_CLOSER_OF = dict(zip("(（[【《〈「『“{", "))]】》〉」』”}", strict=True))
_BRACKET = re.compile("[(（\\[【《〈「『“{)）\\]】》〉」』”}]")
_LIST_MARK = re.compile(r"(?<![^\s,，;；:：。])\w{1,2}[)）]")  # as in 1) or a)

_ADDRESSEE = (
    r"(?:书记|[市局县区镇乡省厅校院处科部]长|领导|主任|同志|医生|大夫|专家|老师|师傅|客服|先生|女士"
    r"|经理|部门|大家)们?"
)
_COURTESY = re.compile(
    rf"(?:尊敬|敬爱|亲爱)的[^\W_]{{0,16}}?(?:{_ADDRESSEE}|(?=[您你]们?好|[:：]|$))"
    rf"|(?<![^\W_])[^\W_]{{0,4}}{_ADDRESSEE}(?=\W*(?:[您你]们?好|$)|[:：])"
    r"|[您你]们?好|大家好|[早上中下晚][上午]好|新年好|(?:非常|万分|十分)?(?:谢谢|感谢|多谢)[您你了]?"
    r"|打扰[您你]?了?|辛苦[您你]?了|在吗|请问|此致|敬礼|[盼望]回?复|再见|不客气|好的"
    r"|[^\W_]{0,6}百忙之?中[^\W_]*"
    r"|\b(?:dear(?: [\w.]+){1,4}|(?:hello|hi|hey)(?: \w+)?(?=\W*$|\W\W)"
    r"|good (?:morning|afternoon|evening)|thanks?(?: you)?(?: very much)?|(?:best|kind) regards"
    r"|to whom it may concern)\b"
    r"|(?:https?://|www\.)[!-~]*",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"^[#\w]{1,10}[:：](?!//)")
_DANGLING = re.compile(
    r"^[,，、;；:：。.!！?？](?!\d)|[,，、:：]$|[,，、]\s*[,，、。]"
    r"|\b(?:the|an?|of|and|or|but|because|their|its)\W*$"
)
_NEVER_FIRST = frozenset("的 了 等 们 吗 呢".split())
_NEVER_LAST = frozenset(
    "和 与 及 或 在 对 把 被 于 向 从 因 但 而 且 为 是 关于 以及 因为 由于 导致 位于 "
    "无法 能否 是否 进行 开展 存在 造成 作为 经常 一直 已经 非常 究竟 到底 应该".split()
)
_STUTTER = re.compile(
    rf"({_HAN}{{1,12}})[,，、 ]?\1"  # at once
    rf"|(\w\w{_HAN}|[A-Z]{_HAN})\w{{0,16}}\2"  # soon after, within a clause
    r"|\b([A-Za-z]+(?: [a-z]+){0,3}) \3\b"
)
_PLACE_ENDING = re.compile("[省市区县镇乡村路街栋]")
_PREDICATE_TAGS = "v", "a", "d", "l", "i", "z", "r"  # verbs, adjectives, adverbs, idioms and so on
_SAYS_WHAT = re.compile(
    "[的有不没无未被太难乱差违吗？?]|非法|问题|情况|现象|隐患|纠纷|事[故件]|噪[音声]|扰民"
)
_MIN_FRAGMENT = 3  # characters. A shorter match may be chance
_STANDS_ALONE = frozenset("的了是在有不没无未和与及或请到被对为后要能可会就也都等中上下内")


def is_well_formed(summary: str, source: str) -> bool:
    return not (
        has_open_bracket(summary)
        or is_courtesy(summary)
        or _is_address(summary, source)
        or _dangles(summary, source)
        or _stutters(summary, source)
        or any(_is_broken(piece, summary) for piece in cut_words(summary, source))
    )


def has_open_bracket(text: str) -> bool:
    """Return whether a bracket or a quotation mark lacks its partner."""
    is_open = not _is_nested(text) and not _is_nested(_LIST_MARK.sub("", text))
    return is_open or text.count('"') % 2 == 1


def _is_nested(text: str) -> bool:
    expected = []
    for bracket in _BRACKET.findall(text):
        if bracket in _CLOSER_OF:
            expected.append(_CLOSER_OF[bracket])
        elif not expected or expected.pop() != bracket.replace("）", ")"):
            return False
    return not expected


def is_courtesy(text: str) -> bool:
    """Return whether a text says nothing but greetings, thanks and URLs."""
    return not any(map(str.isalnum, _SPEAKER.sub("", _COURTESY.sub("", text).lstrip())))


def cut_words(summary: str, source: str) -> Iterator[range]:
    """Yield the offsets in a summary of each part of a Chinese word that a copied fragment cuts."""
    if not UNSPACED.search(summary):
        return
    boundaries = word_boundaries(source)
    for start, end, offsets in copied_fragments(summary, source):
        size = end - start
        if size < _MIN_FRAGMENT or any({i, i + size} <= boundaries for i in offsets):
            continue
        inside = [i for i in range(size + 1) if offsets[0] + i in boundaries] or [size, 0]
        head, tail = range(start, start + inside[0]), range(start + inside[-1], end)
        yield from (piece for piece in (head, tail) if piece and UNSPACED.match(summary[piece[0]]))


def _is_broken(piece: range, summary: str) -> bool:
    """Return whether a part of a word is no word itself, and joins no other in the summary."""
    text = summary[piece.start : piece.stop]
    if text in _STANDS_ALONE or (len(text) > 1 and is_dictionary_word(text)):
        return False
    return {piece.start, piece.stop} <= word_boundaries(summary)


def _is_address(summary: str, source: str) -> bool:
    """Return whether a summary only says where, and stops before it says what."""
    if len(_PLACE_ENDING.findall(summary)) < 2 or summary == source or _SAYS_WHAT.search(summary):
        return False
    return not any(
        len(word) > 1 and tag.startswith(_PREDICATE_TAGS) and is_dictionary_word(word)
        for word, tag in tagged_words(summary)
    )


def _dangles(summary: str, source: str) -> bool:
    """Return whether a summary starts or ends with something that needs more around it."""
    if _DANGLING.search(summary):
        return True
    if not UNSPACED.search(summary) or source == summary:
        return False
    words = dictionary_words(summary)
    return words[0] in _NEVER_FIRST or words[-1] in _NEVER_LAST


def _stutters(summary: str, source: str) -> bool:
    return any(
        match[0] not in source and not (match[1] and is_dictionary_word(match[0]))
        for match in _STUTTER.finditer(summary)
    )
