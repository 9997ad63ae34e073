"""The command line that is equivalent to a call of a workflow, for the report."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from zhaiyao.config.setting_text import setting_text
from zhaiyao.config.settings import DecodingSettings, flatten
from zhaiyao.data.several import split_files
from zhaiyao.inference.predictor import Predictor
from zhaiyao.text.lines import as_command

_OMITTED = "overwrite", "resume", "on_progress"
_OUTPUTS = "out", "model", "report", "chart"
_TABLES = "data", "valid", "examples"
_NEGATABLE = "header", *DecodingSettings.model_fields  # these have a --no- form
_DEFAULTS = {"device": "cpu", "sentences": "punctuation"}


def format_command(name: str, arguments: Mapping[str, Any], *positional: str) -> str:
    """Return `zhaiyao NAME ...` for a workflow's arguments, of which some are `positional`.

    What the call wrote gets a new name, so that the command runs and replaces nothing. Data that
    did not come from a file is shown as DATA.
    """
    words = ["zhaiyao", name]
    for key in positional:
        words += map(_format_value, _items(arguments[key]))
    for key, value in arguments.items():
        if key in _OUTPUTS and key not in positional and value is not None:
            value = _new_name(Path(value), is_folder=key == "model" or name in ("train", "demo"))
        is_default = value is None or (key in _DEFAULTS and value == _DEFAULTS[key])
        if not (is_default or key in positional or key in _OMITTED):
            words += _format_option(key, value)
    return as_command(words)


def resumed_command(earlier: str | None, command: str) -> str:
    """Return the commands that repeat a run which `command` resumed after the `earlier` ones."""
    if earlier is None:  # an older release did not keep it
        return command
    resume = f"{command} --resume --overwrite"
    return earlier if earlier.splitlines()[-1] in (command, resume) else f"{earlier}\n{resume}"


def _new_name(path: Path, is_folder: bool) -> Path:
    path = path if path.name.strip(".") else path.resolve()
    return (
        path.with_name(f"{path.name}-again") if is_folder else path.with_stem(f"{path.stem}-again")
    )


def _items(value: Any) -> Sequence[object]:
    """Return the items of a list of models or of files. Any other list is data, and one item."""
    is_models = isinstance(value, list) and any(isinstance(item, Predictor) for item in value[:1])
    return list(value) if is_models else split_files(value)


def _format_option(key: str, value: Any) -> list[str]:
    flag = key.replace("_", "-")
    if value is True:
        return [f"--{flag}"]
    if value is False:
        return [f"--no-{flag}"] if key in _NEGATABLE else []
    if key == "settings":
        flag, value = "set", [f"{name}={setting_text(v)}" for name, v in flatten(value).items()]
    items = value if isinstance(value, list | tuple) and key not in _TABLES else [value]
    words = []
    for text in map(_format_value, items):
        words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words


def _format_value(value: object) -> str:
    if isinstance(value, Predictor):
        return value.name
    return str(value) if isinstance(value, str | int | float | os.PathLike) else "DATA"
