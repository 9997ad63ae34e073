"""The files of a model folder, replaced together atomically and verified by checksum when read.

New files are first written under temporary names. Replacing `config.json`, which contains their
checksums, is the commit point. They are then renamed, and until that is done a reader finds them
under their temporary names. So the folder contains a complete model at every moment.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from zhaiyao.i18n import _
from zhaiyao.interrupts import uninterrupted
from zhaiyao.io.atomic import (
    explain_write_errors,
    flush,
    rename_into_place,
    temporary_files_of,
    temporary_path,
    write_atomically,
)
from zhaiyao.io.permissions import create_file

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
SEEN = "seen.safetensors"
HISTORY = "history.jsonl"
LOGS = "events.out.tfevents.*.zhaiyao"
CHECKPOINT = "checkpoint.safetensors"


def write_model_files(
    path: Path, config: dict[str, Any], files: Mapping[str, bytes]
) -> dict[str, Any]:
    """Replace a folder's config and `files` (contents by name). Return the config as written."""
    config = config | {"sha256": {name: checksum(data) for name, data in files.items()}}
    temporaries = {name: temporary_path(path / name) for name in files}
    with uninterrupted(), explain_write_errors(path):
        try:
            for name, temporary in temporaries.items():
                create_file(temporary, replaces=path / name)
                temporary.write_bytes(files[name])
                flush(temporary)
            write_atomically(path / CONFIG, to_json(config, indent=2) + b"\n")
        except Exception:
            for temporary in temporaries.values():
                temporary.unlink(missing_ok=True)
            raise
        for name, temporary in temporaries.items():
            rename_into_place(temporary, path / name)
    return config


def read_config(path: Path) -> dict[str, Any]:
    """Return a folder's config, or raise ValueError with the reason why it has none."""
    try:
        config = json.loads(read_inside(path / CONFIG))
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        raise ValueError(_("{name} is damaged", name=CONFIG)) from None
    if not isinstance(config, dict) or "format_version" not in config:
        raise ValueError(_("{name} was not written by zhaiyao", name=CONFIG))
    return config


def read_verified(path: Path, name: str, config: dict[str, Any]) -> bytes:
    """Return the contents of a file that match its checksum in `config`, or raise ValueError."""
    expected = config["sha256"][name]
    for temporary in temporary_files_of(path / name):
        with suppress(OSError, ValueError):  # it may be renamed at this moment
            data = read_inside(temporary)
            if checksum(data) == expected:
                return data
    data = read_inside(path / name)
    if checksum(data) != expected:
        raise ValueError(_("{name} is damaged, or belongs to another model", name=name))
    return data


def read_inside(file: Path) -> bytes:
    """Return a file's contents. Raise ValueError if it is missing or links out of its folder."""
    if file.is_symlink() and file.resolve().parent != file.parent.resolve():
        raise ValueError(_("{name} is a link to a file outside the folder", name=file.name))
    if not file.is_file():
        raise ValueError(_("{name} is missing", name=file.name))
    return file.read_bytes()


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode()
