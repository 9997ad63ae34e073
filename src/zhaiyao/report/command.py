"""The command line that does what a call of a workflow did."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from zhaiyao.config.settings import DecodingSettings, flatten
from zhaiyao.inference.predictor import Predictor
from zhaiyao.tables.table import Table
from zhaiyao.text.lines import as_command

_NOT_REPEATED = "overwrite", "resume", "on_progress"
_NEGATED = "header", *DecodingSettings.model_fields  # these have a --no- form
_USUAL = {"device": "cpu", "sentences": "punctuation"}


def command_of(name: str, given: Mapping[str, Any], *positional: str) -> str:
    """Return the command for a workflow's arguments. Rows that were no file are called DATA."""
    words = ["zhaiyao", name, *(_word(given[key]) for key in positional)]
    for key, value in given.items():
        usual = value is None or (key in _USUAL and value == _USUAL[key])
        if not (usual or key in (*positional, *_NOT_REPEATED)):
            words += _flags(key, value)
    return as_command(words)


def _flags(key: str, value: Any) -> Iterator[str]:
    flag = key.replace("_", "-")
    if isinstance(value, bool):
        yield from [f"--{flag}"] if value else [f"--no-{flag}"] * (key in _NEGATED)
    elif key == "settings":
        for name, each in flatten(value).items():
            yield from ("--set", f"{name}={setting_text(each)}")
    else:
        several = isinstance(value, list | tuple) and key != "valid"
        for each in value if several else [value]:
            yield from (f"--{flag}", _word(each))


def setting_text(value: object) -> str:
    """Return a setting's value as `--set` takes it."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(str, value))
    return (
        "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def _word(value: object) -> str:
    if isinstance(value, Predictor | Table):
        return value.name
    return str(value) if isinstance(value, str | int | float | os.PathLike) else "DATA"
