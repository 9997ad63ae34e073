"""File permissions: an output is as private as the inputs that it was made from."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from zhaiyao.io.files import STDIN

_input_stats: ContextVar[tuple[os.stat_result, ...]] = ContextVar("input_stats", default=())


@contextmanager
def as_private_as(paths: Iterable[Path]) -> Iterator[None]:
    """Within a block, new files are open only to those who can read all of `paths`."""
    stats = list(_input_stats.get())
    for path in paths:
        with suppress(OSError, ValueError):
            status = os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
            if stat.S_ISREG(status.st_mode):
                stats.append(status)
    token = _input_stats.set(tuple(stats))
    try:
        yield
    finally:
        _input_stats.reset(token)


def create_file(path: Path, replaces: Path | None = None) -> None:
    """Create an empty file, unless it exists, with the mode that `as_private_as` allows.

    It starts from the mode of the file that it `replaces`, if that exists. The mode is set at
    creation, since whoever has opened a file can keep reading it after a chmod.
    """
    if path.exists():
        return
    old = replaces.stat() if replaces and replaces.exists() else None
    mode = stat.S_IMODE(old.st_mode) | 0o600 if old else 0o666
    for original in filter(None, [*_input_stats.get(), old]):
        mode &= _allowed_mode(original, path.parent)
    path.touch(mode, exist_ok=False)
    if old:
        with suppress(OSError):  # not every file system has modes
            path.chmod(mode)  # regardless of the umask


def _allowed_mode(original: os.stat_result, folder: Path) -> int:
    """Return the mode bits that a new file in `folder` may have, if it is made from `original`."""
    if sys.platform == "win32":  # files inherit their folder's permissions
        return 0o777
    parent = folder.stat()
    group = parent.st_gid if parent.st_mode & stat.S_ISGID else os.getegid()
    group_reads = original.st_mode & (stat.S_IRGRP if original.st_gid == group else stat.S_IROTH)
    others_read = original.st_mode & stat.S_IROTH
    return 0o700 | (0o070 if group_reads else 0) | (0o007 if others_read else 0)
