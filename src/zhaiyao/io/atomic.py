"""Atomic writes, so that no file is ever seen half written, and a lock on an output folder."""

import os
import uuid
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.io.os_errors import os_reason, with_os_remedy
from zhaiyao.io.permissions import create_file

TEMPORARY_PATTERN = ".zhaiyao-*.new"
_LOCK_FILE = ".zhaiyao.lock"


def check_output_file(path: Path, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    """Raise InputError, before any work is done, if `path` must not or cannot be written."""
    with explain_write_errors(path):
        if path.is_dir():
            raise InputError(_("{path} is a folder. Name a file to write.", path=path))
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(_("{path} is the input. Write to another file.", path=path))
            if not overwrite:
                raise InputError(join_sentences(_("{path} exists.", path=path), overwrite_advice()))
            path.open("r+b").close()  # fails on Windows while Excel has the file open
        check_writable(next(folder for folder in path.resolve().parents if folder.exists()))


def overwrite_advice() -> str:
    return advice(_("Choose another name, or add --overwrite."), on_page=_("Choose another name."))


def check_writable(folder: Path) -> None:
    """Raise OSError if no file can be created in a folder.

    This does not use `tempfile`, which on Windows keeps retrying in a read-only folder.
    """
    probe = temporary_path(folder / "probe")
    probe.touch(exist_ok=False)
    probe.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds.

    If `path` is a symbolic link, the link is replaced and its target is left alone.
    """
    temporary = temporary_path(path)
    with explain_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            create_file(temporary, replaces=path)
            yield temporary
            flush(temporary)
            rename_into_place(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """As `atomic_write`, for contents that are in memory."""
    with atomic_write(path) as temporary:
        temporary.write_bytes(data)


def temporary_path(path: Path) -> Path:
    """Return an unused temporary file name in the same folder as `path`."""
    return path.with_name(_temporary_pattern(path).replace("*", uuid.uuid4().hex[:8]))


def temporary_files_of(path: Path) -> list[Path]:
    """Return the temporary files of `path`: writes in progress, or left by a killed process."""
    return list(path.parent.glob(_temporary_pattern(path)))


def flush(path: Path) -> None:
    """Block until a file's contents have reached the disk (fsync)."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def rename_into_place(temporary: Path, path: Path) -> None:
    """Atomically rename a finished temporary file to `path`, and delete any stale ones."""
    temporary.replace(path)
    for stale in temporary_files_of(path):
        _remove(stale)


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """Create a folder and lock it against other runs. A new folder that stays empty is removed.

    It is an operating system lock, so it is released however the process ends.
    """
    import filelock

    with ExitStack() as cleanup:
        with explain_write_errors(path):
            for folder in reversed([path, *path.parents]):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove, folder)
            try:
                cleanup.enter_context(filelock.FileLock(path / _LOCK_FILE, blocking=False))
            except filelock.Timeout:
                raise InputError(
                    _(
                        "Another run is writing to {path}. Wait for it, or name another folder.",
                        path=path,
                    )
                ) from None
        cleanup.callback(_remove, path / _LOCK_FILE)
        yield


def has_other_files(folder: Path, *patterns: str) -> bool:
    """Return whether a folder contains more than temporary files, the lock and `patterns`."""
    return not all(
        any(map(file.match, (TEMPORARY_PATTERN, _LOCK_FILE, *patterns)))
        for file in folder.glob("*")
    )


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    """Within a block, turn an OSError into an InputError that names the file being written."""
    try:
        yield
    except OSError as error:
        message = _("Cannot write {path}: {reason}.", path=path, reason=os_reason(error))
        raise InputError(with_os_remedy(message, error)) from None


def _temporary_pattern(path: Path) -> str:
    """Return the glob pattern of a file's temporary files, which has a hash of its name."""
    return TEMPORARY_PATTERN.replace("*", f"{zlib.crc32(os.fsencode(path.name)):08x}-*")


def _remove(path: Path) -> None:
    """Delete a file or an empty folder, if possible."""
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
