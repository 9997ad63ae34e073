"""The files of a model folder, replaced all at once and read back with their checksums.

New parts are first written as drafts. Replacing `config.json`, which holds their checksums, is the
one step that makes them the model. They are then renamed, and until that is done a reader finds
them among the drafts. So there is no moment at which the folder holds no whole model.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from zhaiyao.interrupts import uninterrupted
from zhaiyao.io.atomic import (
    atomic_write,
    flush,
    rename_into_place,
    temporary_files_of,
    temporary_path,
    writing,
)
from zhaiyao.io.permissions import create

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
SEEN = "seen.safetensors"
HISTORY = "history.jsonl"
LOGS = "events.out.tfevents.*.zhaiyao"
CHECKPOINT = "checkpoint.safetensors"


def write_parts(path: Path, config: dict[str, Any], parts: Mapping[str, bytes]) -> dict[str, Any]:
    """Replace a folder's config and parts, and return the config with their checksums."""
    config = config | {"sha256": {name: checksum(data) for name, data in parts.items()}}
    temporaries = {name: temporary_path(path / name) for name in parts}
    with uninterrupted(), writing(path):
        try:
            for name, temporary in temporaries.items():
                create(temporary, replaces=path / name)
                temporary.write_bytes(parts[name])
                flush(temporary)
            with atomic_write(path / CONFIG) as temporary:
                temporary.write_bytes(to_json(config, indent=2) + b"\n")
        except Exception:
            for temporary in temporaries.values():
                temporary.unlink(missing_ok=True)
            raise
        for name, temporary in temporaries.items():
            rename_into_place(temporary, path / name)
    return config


def read_config(path: Path) -> dict[str, Any]:
    """Return a folder's config, or raise ValueError with the reason why there is none."""
    try:
        config = json.loads(read_inside(path / CONFIG))
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        raise ValueError(f"{CONFIG} is damaged") from None
    if not isinstance(config, dict) or "format_version" not in config:
        raise ValueError(f"{CONFIG} was not written by zhaiyao")
    return config


def read_part(path: Path, name: str, config: dict[str, Any]) -> bytes:
    """Return the part that a config vouches for."""
    wanted = config["sha256"][name]
    for temporary in temporary_files_of(path / name):
        with suppress(OSError, ValueError):  # it may be renamed at this moment
            if checksum(data := read_inside(temporary)) == wanted:
                return data
    if checksum(data := read_inside(path / name)) != wanted:
        raise ValueError(f"{name} is damaged, or belongs to another model")
    return data


def read_inside(file: Path) -> bytes:
    """Return a file of a folder, unless it is only a link to somewhere else."""
    if file.is_symlink() and file.resolve().parent != file.parent.resolve():
        raise ValueError(f"{file.name} is a link to a file outside the folder")
    if not file.is_file():
        raise ValueError(f"{file.name} is missing")
    return file.read_bytes()


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode()
