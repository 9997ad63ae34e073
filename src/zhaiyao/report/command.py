"""The command line that is equivalent to a call of a workflow, for the report."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from zhaiyao.config.settings import DecodingSettings, flatten
from zhaiyao.inference.predictor import Predictor
from zhaiyao.tables.table import Table
from zhaiyao.text.lines import as_command

_OMITTED = "overwrite", "resume", "on_progress"
_NEGATABLE = "header", *DecodingSettings.model_fields  # these have a --no- form
_DEFAULTS = {"device": "cpu", "sentences": "punctuation"}


def format_command(name: str, arguments: Mapping[str, Any], *positional: str) -> str:
    """Return `zhaiyao NAME ...` for a workflow's arguments, of which some are `positional`.

    Data that did not come from a file is shown as DATA.
    """
    words = ["zhaiyao", name, *(_format_value(arguments[key]) for key in positional)]
    for key, value in arguments.items():
        is_default = value is None or (key in _DEFAULTS and value == _DEFAULTS[key])
        if not (is_default or key in positional or key in _OMITTED):
            words += _format_option(key, value)
    return as_command(words)


def _format_option(key: str, value: Any) -> list[str]:
    flag = key.replace("_", "-")
    if value is True:
        return [f"--{flag}"]
    if value is False:
        return [f"--no-{flag}"] if key in _NEGATABLE else []
    if key == "settings":
        flag, value = "set", [f"{name}={setting_text(v)}" for name, v in flatten(value).items()]
    items = value if isinstance(value, list | tuple) and key != "valid" else [value]
    return [word for item in items for word in (f"--{flag}", _format_value(item))]


def setting_text(value: object) -> str:
    """Return a setting's value as `--set` takes it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(str, value))
    if value is None:
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _format_value(value: object) -> str:
    if isinstance(value, Predictor | Table):
        return value.name
    return str(value) if isinstance(value, str | int | float | os.PathLike) else "DATA"
