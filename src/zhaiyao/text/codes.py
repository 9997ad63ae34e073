"""Numbers, doses and codes: runs of Latin letters and digits that hold a digit, such as 2.5mg."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

_RUN = re.compile(
    r"[a-z0-9]+(?:(?:(?<=\d)\.(?=\d)|(?<=\d),(?=\d{3}(?!\d))|-(?=\d))[a-z0-9]+)*", re.ASCII
)
_DIGIT = re.compile(r"\d")
_LOOSE_END = re.compile(r"(?:[.,-]|,\d{1,2})?")
_NUMBER_WITH_UNIT = re.compile(r"([\d.,]+)(?:st|nd|rd|th|s)")
_FEWEST_ROWS = 5
_MOST_NEW = 0.25


def codes_in(text: str) -> list[str]:
    """Return a text's codes, in lowercase and in ordinary width."""
    if not _DIGIT.search(text):
        return []
    return [run for run in _RUN.findall(_folded(text)) if _DIGIT.search(run)]


def copyable_codes(source: str) -> set[str]:
    """Return the codes that a source supports: its own, and the parts of those with a hyphen."""
    codes = set(codes_in(source))
    parts = {part for code in codes for part in code.split("-")}
    return codes | parts | {m[1] for part in parts if (m := _NUMBER_WITH_UNIT.fullmatch(part))}


def codes_missing(text: str, source: str) -> list[str]:
    """Return the codes of a text that its source lacks."""
    codes = codes_in(text)
    known = copyable_codes(source) if codes else set()
    return [code for code in dict.fromkeys(codes) if code not in known]


def missing_spans(text: str, source: str) -> list[tuple[int, int]]:
    """Return where a text has the codes that its source lacks."""
    missing, folded = codes_missing(text, source), "".join(_folded(c)[0] for c in text)
    return [run.span() for run in _RUN.finditer(folded) if run[0] in missing]


def only_codes(text: str, allowed: Collection[str], finished: bool) -> bool:
    """Say whether all of a text's codes are allowed. An unfinished text may be within its last."""
    text = _folded(text) if _DIGIT.search(text) else ""
    for run in _RUN.finditer(text):
        if run[0] not in allowed and _DIGIT.search(run[0]):
            begun = not finished and _LOOSE_END.fullmatch(text, run.end())
            return bool(begun) and any(code.startswith(text[run.start() :]) for code in allowed)
    return True


def usual_codes(sources: Sequence[str], targets: Sequence[str]) -> list[str] | None:
    """Return the codes that targets often add, such as the 1 and 2 of a list.

    Return None if too many others are new as well, so that writing new codes is part of the job.
    """
    rows = list(zip(targets, sources, strict=True))
    added = Counter(code for target, source in rows for code in codes_missing(target, source))
    usual = sorted(code for code, count in added.items() if count >= _FEWEST_ROWS)
    others = added.total() - sum(added[code] for code in usual)
    return None if others > _MOST_NEW * len(rows) else usual


def _folded(text: str) -> str:
    # The Chinese comma never stands within a number.
    return unicodedata.normalize("NFKC", text.replace("，", " ")).lower()
