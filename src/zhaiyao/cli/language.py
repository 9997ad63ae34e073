"""`--lang`, which is read before the other arguments, so that their errors and help follow it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from zhaiyao.errors import InputError
from zhaiyao.i18n import _

_FLAG, _VARIABLE = "--lang", "ZHAIYAO_LANG"
_TAKE_ANY_VALUE = "--text", "--prompt"  # their value may begin with a hyphen


def split_language(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the value of `--lang`, if it is given, and the other arguments."""
    chosen, others, words = None, [], iter(arguments)
    for word in words:
        if word == _FLAG:
            chosen = next(words, "")
        elif word.startswith(f"{_FLAG}="):
            chosen = word.partition("=")[2]
        else:
            others.append(word)
            if word == "--":
                others.extend(words)
            elif word in _TAKE_ANY_VALUE and (value := next(words, None)) is not None:
                others.append(value)
    return chosen, others


def check_language(chosen: str | None) -> None:
    """Refuse a `--lang`, or without one a `ZHAIYAO_LANG`, that names neither language."""
    name, value = (
        (_VARIABLE, os.environ.get(_VARIABLE) or None) if chosen is None else (_FLAG, chosen)
    )
    if value is not None and not _is_known(value):
        raise InputError(
            _('{name} must be zh (中文) or en (English), not "{value}".', name=name, value=value)
        )


@contextmanager
def language_chosen(chosen: str | None) -> Iterator[None]:
    """Within a block, set `ZHAIYAO_LANG`, which reaches threads and child processes too."""
    before = os.environ.get(_VARIABLE)
    if chosen and _is_known(chosen):
        os.environ[_VARIABLE] = chosen
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_VARIABLE, None)
        else:
            os.environ[_VARIABLE] = before


def _is_known(name: str) -> bool:
    """Accept a locale's name too, such as zh_CN.UTF-8."""
    return bool(re.fullmatch(r"(zh|en)([-_.].*)?", name, re.IGNORECASE))
