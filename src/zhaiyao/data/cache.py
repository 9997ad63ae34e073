"""The disk cache of large corpora. It is bounded, and private to the user, whose text it contains.

An entry is a folder of disk arrays, named by a hash of all that it was made from. It is valid once
its metadata has been written, which comes last.
"""

import hashlib
import json
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import zhaiyao
from zhaiyao.errors import InputError, log
from zhaiyao.i18n import _
from zhaiyao.io.atomic import atomic_write, check_writable, explain_write_errors
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.io.os_errors import os_reason
from zhaiyao.results import Cache

FOLDER_VARIABLE, LIMIT_VARIABLE = "ZHAIYAO_CACHE", "ZHAIYAO_CACHE_GB"

_FORMAT = 5  # increase it whenever the same file and settings would give other rows or ids
_DEFAULT_GB, _MAX_IDLE_DAYS = 10, 30
_METADATA_FILE = "about.json"
_ENTRY_NAME = re.compile(r"[a-z]+-[0-9a-f]{32}")


class Entry(NamedTuple):
    """What `cached` returns."""

    store: ArrayStore
    metadata: Any  # what the function that built it returned, after a round trip through JSON
    hit: bool = False  # it was in the cache already


def derive_key(parent: str | None, *inputs: object) -> str | None:
    """Return the key of what is made from `parent` and some other inputs. None gives None."""
    if parent is None:
        return None
    text = json.dumps([_FORMAT, zhaiyao.__version__, parent, *inputs], default=str)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def cached(kind: str, key: str | None, build: Callable[[ArrayStore], object]) -> Entry:
    """Return the entry for a key. On a miss, `build` fills its store and returns its metadata.

    Without a key, the store is temporary. Processes that want the same entry wait for the first.
    """
    if not (key and is_enabled()):
        store = ArrayStore()
        return Entry(store, json.loads(json.dumps(build(store))))
    folder = cache_folder() / f"{kind}-{key}"
    try:
        with _locked(folder, wait=True):
            return _open(folder) or _build(folder, build)
    finally:
        _evict(_max_bytes())


def is_enabled() -> bool:
    """Return whether entries can be saved: the size limit is not 0, and the folder is writable."""
    return bool(_max_bytes()) and _is_writable(cache_folder())


def peek(kind: str, key: str | None) -> Any:
    """Return the metadata of an entry, or None if there is no such entry."""
    with suppress(OSError, ValueError, KeyError):
        return json.loads((cache_folder() / f"{kind}-{key}" / _METADATA_FILE).read_bytes())["about"]
    return None


def cache_folder() -> Path:
    import platformdirs

    custom = os.environ.get(FOLDER_VARIABLE)
    return Path(custom).expanduser() if custom else platformdirs.user_cache_path("zhaiyao", False)


def describe_cache(clear: bool) -> Cache:
    """Return where the cache is and how large, after removing stale entries, or all of them."""
    _evict(0 if clear else _max_bytes())
    return Cache(cache_folder(), sum(map(_size, _entries())), _max_bytes())


def _max_bytes() -> int:
    gigabytes = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(gigabytes) < math.inf:
            return round(float(gigabytes) * 1e9)
    raise InputError(
        _(
            "{variable} cannot be {value}. Give a number of gigabytes, or 0.",
            variable=LIMIT_VARIABLE,
            value=gigabytes,
        )
    )


@cache
def _is_writable(root: Path) -> bool:
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        check_writable(root)
    except OSError as error:
        log.warning(
            _(
                "Cannot keep a cache in {path}: {error}. Set {variable}.",
                path=root,
                error=os_reason(error),
                variable=FOLDER_VARIABLE,
            )
        )
        return False
    return True


def _open(folder: Path) -> Entry | None:
    """Return the entry in a folder, or None if it is missing, unfinished or damaged."""
    with suppress(OSError, ValueError, KeyError):
        folder.chmod(0o700)  # fails if it is somebody else's
        saved = json.loads((folder / _METADATA_FILE).read_bytes())
        if all((folder / name).stat().st_size == size for name, size in saved["sizes"].items()):
            store = ArrayStore(folder, temporary=False)
            for name in saved["sizes"]:  # so that they can still be read if the entry is removed
                store.open(name)
            (folder / _METADATA_FILE).touch()
            return Entry(store, saved["about"], hit=True)
    return None


def _build(folder: Path, build: Callable[[ArrayStore], object]) -> Entry:
    _remove(folder)
    with explain_write_errors(folder):
        folder.mkdir(0o700)
    store = ArrayStore(folder, temporary=False)
    metadata = build(store)
    with atomic_write(folder / _METADATA_FILE) as temporary:
        for file in store.files.values():
            os.fsync(file.fileno())
        sizes = {name: (folder / name).stat().st_size for name in store.files}
        temporary.write_text(json.dumps({"sizes": sizes, "about": metadata}), "ascii")
    return Entry(store, json.loads(json.dumps(metadata)))


def _evict(limit: int) -> None:
    """Remove unfinished and long unused entries, and the least recently used beyond `limit`."""
    total = 0
    for folder in sorted(_entries(), key=_last_used, reverse=True):
        size = _size(folder)
        if total + size < limit and time.time() - _last_used(folder) < _MAX_IDLE_DAYS * 86_400:
            total += size
        else:
            with suppress(OSError, InputError), _locked(folder, wait=False):
                _remove(folder)


def _entries() -> list[Path]:
    return [path for path in cache_folder().glob("*") if _ENTRY_NAME.fullmatch(path.name)]


def _size(folder: Path) -> int:
    with suppress(OSError):
        return sum(file.stat().st_size for file in folder.iterdir())
    return 0


def _last_used(folder: Path) -> float:
    """Return when an entry was last opened, or 0 if it is unfinished."""
    with suppress(OSError):
        return (folder / _METADATA_FILE).stat().st_mtime
    return 0


def _remove(folder: Path) -> None:
    with suppress(OSError):
        (folder / _METADATA_FILE).unlink()
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps the files that are in use


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(folder.with_suffix(".lock"), blocking=wait, mode=0o600)
    with explain_write_errors(folder):
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
