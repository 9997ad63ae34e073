"""The cache of large corpora. It holds the user's text, so it is private to them, and bounded.

An entry is a folder of shelves, named for all that it was made from. It counts once its description
has been written, which comes last.
"""

import hashlib
import json
import logging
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
from zhaiyao.errors import InputError
from zhaiyao.io.atomic import atomic_write, check_writable, writing
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.results import Cache

log = logging.getLogger(__name__)

FOLDER_VARIABLE, LIMIT_VARIABLE = "ZHAIYAO_CACHE", "ZHAIYAO_CACHE_GB"

_FORMAT = 3  # raise it whenever the same file and settings come to give other rows or ids
_DEFAULT_GB, _DAYS = 10, 30
_ABOUT = "about.json"
_ENTRY = re.compile(r"[a-z]+-[0-9a-f]{32}")


class Entry(NamedTuple):
    """Some shelves, and what JSON can say about them. It is `reused` if it was there before."""

    store: ArrayStore
    about: Any
    reused: bool = False


def key_of(earlier: str | None, *facts: object) -> str | None:
    """Return a key for what is made from something with an `earlier` key, if that has one."""
    if earlier is None:
        return None
    text = json.dumps([_FORMAT, zhaiyao.__version__, earlier, *facts], default=str)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def cached(kind: str, key: str | None, build: Callable[[ArrayStore], object]) -> Entry:
    """Return the entry for a key. `build` fills and describes it, unless that has been done.

    Without a key, nothing is kept. Processes that want the same entry wait for the first.
    """
    if not (key and in_use()):
        store = ArrayStore()
        return Entry(store, json.loads(json.dumps(build(store))))
    folder = cache_folder() / f"{kind}-{key}"
    try:
        with _locked(folder, wait=True):
            return _open(folder) or _build(folder, build)
    finally:
        _trim(_limit())


def in_use() -> bool:
    """Say whether entries are kept."""
    return bool(_limit()) and _usable(cache_folder())


def peek(kind: str, key: str | None) -> Any:
    """Return the description of an entry, or None if there is none."""
    with suppress(OSError, ValueError, KeyError):
        return json.loads((cache_folder() / f"{kind}-{key}" / _ABOUT).read_bytes())["about"]
    return None


def cache_folder() -> Path:
    import platformdirs

    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named).expanduser() if named else platformdirs.user_cache_path("zhaiyao", False)


def describe_cache(clear: bool) -> Cache:
    """Return where the cache is and how large, after removing what is stale, or all."""
    _trim(0 if clear else _limit())
    return Cache(cache_folder(), sum(map(_size, _entries())), _limit())


def _limit() -> int:
    given = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(given) < math.inf:
            return round(float(given) * 1e9)
    raise InputError(f"{LIMIT_VARIABLE} cannot be {given}. Give a number of gigabytes, or 0.")


@cache
def _usable(root: Path) -> bool:
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        check_writable(root)
    except OSError as error:
        reason = error.strerror
        log.warning("Cannot keep a cache in %s: %s. Set %s.", root, reason, FOLDER_VARIABLE)
        return False
    return True


def _open(folder: Path) -> Entry | None:
    with suppress(OSError, ValueError, KeyError):
        folder.chmod(0o700)  # fails if it is somebody else's
        saved = json.loads((folder / _ABOUT).read_bytes())
        if all((folder / name).stat().st_size == size for name, size in saved["sizes"].items()):
            store = ArrayStore(folder, temporary=False)
            for name in saved["sizes"]:  # so that they can still be read if the entry is removed
                store.open(name)
            (folder / _ABOUT).touch()
            return Entry(store, saved["about"], reused=True)
    return None


def _build(folder: Path, build: Callable[[ArrayStore], object]) -> Entry:
    _remove(folder)
    with writing(folder):
        folder.mkdir(0o700)
    store = ArrayStore(folder, temporary=False)
    about = build(store)
    with atomic_write(folder / _ABOUT) as temporary:
        for file in store.files.values():
            os.fsync(file.fileno())
        sizes = {name: (folder / name).stat().st_size for name in store.files}
        temporary.write_text(text := json.dumps({"sizes": sizes, "about": about}), "ascii")
    return Entry(store, json.loads(text)["about"])


def _trim(limit: int) -> None:
    """Remove what is unfinished or long unused, and then the least recently used."""
    total = 0
    for folder in sorted(_entries(), key=_last_used, reverse=True):
        size = _size(folder)
        if total + size < limit and time.time() - _last_used(folder) < _DAYS * 86_400:
            total += size
            continue
        with suppress(OSError, InputError), _locked(folder, wait=False):
            _remove(folder)


def _entries() -> list[Path]:
    return [path for path in cache_folder().glob("*") if _ENTRY.fullmatch(path.name)]


def _size(folder: Path) -> int:
    with suppress(OSError):
        return sum(file.stat().st_size for file in folder.iterdir())
    return 0


def _last_used(folder: Path) -> float:
    with suppress(OSError):
        return (folder / _ABOUT).stat().st_mtime
    return 0


def _remove(folder: Path) -> None:
    with suppress(OSError):
        (folder / _ABOUT).unlink()
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps the files that are in use


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(folder.with_suffix(".lock"), blocking=wait, mode=0o600)
    with writing(folder):
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
