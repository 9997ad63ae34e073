"""What the library tells its user: `InputError`, the `zhaiyao` logger, and their wording."""

import difflib
import logging
import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from types import ModuleType
from typing import Literal

from zhaiyao.i18n import _, join_list, ngettext

log = logging.getLogger("zhaiyao")

# Some libraries send telemetry unless these are set before they are imported.
_OPT_OUTS = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION"


class InputError(ValueError):
    """A mistake in usage or input. The message names the cause and the remedy."""


class MissingExtra(InputError):
    """A library that comes with one of zhaiyao's extras is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that comes with one of zhaiyao's extras, or say how to install it."""
    for variable in _OPT_OUTS:
        os.environ.setdefault(variable, "1")
    try:
        return import_module(module)
    except ModuleNotFoundError:
        command = f'pip install "zhaiyao[{extra}]"'
        raise MissingExtra(
            _("This needs {module}. Run: {command}", module=module, command=command)
        ) from None


def warn_of(findings: Iterable[object]) -> None:
    """Log each `Finding` as a warning."""
    for finding in findings:
        log.warning("%s", finding)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return "Did you mean ...?" to append to a sentence, or nothing if no known name is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return _(" Did you mean {name}?", name=nearest[0]) if nearest else ""


def count_of(count: int, noun: Literal["row", "step", "token", "character", "word"]) -> str:
    """Return "1 row" or "2,000 rows"."""
    match noun:
        case "row":
            return ngettext("{count:,} row", "{count:,} rows", count)
        case "step":
            return ngettext("{count:,} step", "{count:,} steps", count)
        case "token":
            return ngettext("{count:,} token", "{count:,} tokens", count)
        case "character":
            return ngettext("{count:,} character", "{count:,} characters", count)
        case "word":
            return ngettext("{count:,} word", "{count:,} words", count)


def name_rows(numbers: Sequence[int], limit: int = 5) -> str:
    """Return "row 3" or "rows 3, 8, 9, 12, 40 and 17 more"."""
    listed = join_list(numbers[:limit])
    if len(numbers) > limit:
        return _("rows {numbers} and {rest:,} more", numbers=listed, rest=len(numbers) - limit)
    return ngettext("row {numbers}", "rows {numbers}", len(numbers), numbers=listed)
