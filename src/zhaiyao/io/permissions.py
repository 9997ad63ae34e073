"""Whatever is written from a file is as private as that file."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from zhaiyao.io.files import STDIN

_originals: ContextVar[tuple[os.stat_result, ...]] = ContextVar("originals", default=())


@contextmanager
def as_private_as(paths: Iterable[Path]) -> Iterator[None]:
    """Within a block, `create` gives nobody access who cannot read all of these files."""
    originals = list(_originals.get())
    for path in paths:
        with suppress(OSError, ValueError):
            found = os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
            originals += [found] * stat.S_ISREG(found.st_mode)
    token = _originals.set(tuple(originals))
    try:
        yield
    finally:
        _originals.reset(token)


def create(path: Path, replaces: Path | None = None) -> None:
    """Make an empty file, unless there is one. It takes the mode of any that it `replaces`.

    The mode is set at once: whoever opens a file can read on after its mode has changed.
    """
    if path.exists():
        return
    old = replaces.stat() if replaces and replaces.exists() else None
    originals = (*_originals.get(), *filter(None, [old]))
    mode = stat.S_IMODE(old.st_mode) | 0o600 if old else 0o666
    for original in originals:
        mode &= _readers(original, path.parent)
    path.touch(mode, exist_ok=False)
    if old:
        with suppress(OSError):  # not every file system has modes
            path.chmod(mode)  # whatever the umask


def _readers(original: os.stat_result, folder: Path) -> int:
    """Return the mode bits that a file made in a folder may have."""
    if sys.platform == "win32":  # files take their folder's permissions
        return 0o777
    parent = folder.stat()
    group = parent.st_gid if parent.st_mode & stat.S_ISGID else os.getegid()
    by_group = original.st_mode & (stat.S_IRGRP if original.st_gid == group else stat.S_IROTH)
    return 0o700 | 0o070 * bool(by_group) | 0o007 * bool(original.st_mode & stat.S_IROTH)
