"""What the library tells its user: `InputError`, the `zhaiyao` logger, and their wording."""

import difflib
import logging
import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from types import ModuleType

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
        raise MissingExtra(f'This needs {module}. Run: pip install "zhaiyao[{extra}]"') from None


def warn_of(findings: Iterable[object]) -> None:
    """Log each `Finding` as a warning."""
    for finding in findings:
        log.warning("%s", finding)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def count_of(count: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_rows(numbers: Sequence[int], limit: int = 5) -> str:
    """Return "row 3" or "rows 3, 8, 9, 12, 40 and 17 more"."""
    listed = ", ".join(map(str, numbers[:limit]))
    rest = f" and {len(numbers) - limit:,} more" if len(numbers) > limit else ""
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed}{rest}"
