"""Messages in the user's language, English or Simplified Chinese, by gettext.

A message is a whole sentence with named `str.format` fields: `_("No sheet {name}.", name=name)`.
The translations are in `locale/`, and `make messages` keeps them in step with the code.
"""

import gettext
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

Language: TypeAlias = Literal["en", "zh"]

LANGUAGES: tuple[Language, ...] = "en", "zh"
DOMAIN = "zhaiyao"
LOCALE_FOLDER = Path(__file__).with_name("locale")

_VARIABLES = "ZHAIYAO_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"  # by precedence
_WINDOWS_CHINESE = 0x04  # the primary language, in the low 10 bits of a LANGID

_language: ContextVar[Language | None] = ContextVar("language", default=None)
_on_page = ContextVar("on_page", default=False)


def language() -> Language:
    """Return the language that `using_language` set, or else `ZHAIYAO_LANG`'s or the locale's."""
    if chosen := _language.get():
        return chosen
    if name := next(filter(None, map(os.environ.get, _VARIABLES)), None):
        return "zh" if name.lower().startswith("zh") else "en"
    if sys.platform == "win32":
        from ctypes import windll

        if windll.kernel32.GetUserDefaultUILanguage() & 0x3FF == _WINDOWS_CHINESE:
            return "zh"
    return "en"


@contextmanager
def using_language(chosen: Language | None, on_page: bool = False) -> Iterator[None]:
    """Within a block, give messages in a language, and if `on_page` word them for a web page.

    None leaves the language as it is. A new thread does not inherit either choice.
    """
    language_token, page_token = _language.set(chosen or _language.get()), _on_page.set(on_page)
    try:
        yield
    finally:
        _language.reset(language_token)
        _on_page.reset(page_token)


def _(message: str, /, **fields: object) -> str:
    """Translate a message, and fill in its fields. With no fields, braces are left as they are."""
    translated = translations(language()).gettext(message) if message else ""
    return translated.format(**fields) if fields else translated


def ngettext(singular: str, plural: str, count: int, /, **fields: object) -> str:
    """Translate the form of a message that suits `count`, which is also its field `{count}`."""
    return translations(language()).ngettext(singular, plural, count).format(count=count, **fields)


def pgettext(context: str, message: str, /) -> str:
    """Translate a word whose translation depends on where it stands."""
    return translations(language()).pgettext(context, message)


def N_(message: str, /) -> str:
    """Mark a constant for the catalogue. `_` translates it later, when it is shown."""
    return message


def advice(text: str, on_page: str = "") -> str:
    """Return advice that names a flag or an API field, or what a web page says in its place."""
    return on_page if _on_page.get() else text


def join_sentences(*sentences: str) -> str:
    """Join the sentences that are not empty. Chinese has no space between them."""
    return ("" if language() == "zh" else " ").join(filter(None, sentences))


def join_list(items: Iterable[object]) -> str:
    """Join items with commas, or in Chinese with enumeration commas."""
    return ("、" if language() == "zh" else ", ").join(map(str, items))


@cache
def translations(name: Language) -> gettext.NullTranslations:
    """Return a language's catalogue. English has none, as the messages are written in it."""
    return gettext.translation(DOMAIN, LOCALE_FOLDER, [name], fallback=name == "en")
