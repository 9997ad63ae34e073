"""Safe writing: a file appears whole or not at all, and a folder has one writer."""

import os
import uuid
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.io.permissions import create

TEMPORARY_PATTERN = ".zhaiyao-*.new"
LOCK = ".zhaiyao.lock"


def check_output_file(path: Path, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    """Refuse, before any work is done, a file that must not or cannot be written."""
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"{path} is the input. Write to another file.")
            if not overwrite:
                raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
            path.open("r+b").close()  # fails on Windows while Excel has the file open
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        check_writable(nearest)


def check_writable(folder: Path) -> None:
    """Raise OSError if no file can be made in a folder. On Windows, `tempfile` would try on."""
    probe = temporary_path(folder / "probe")
    probe.touch(exist_ok=False)
    probe.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the name `path` once it is complete.

    A link under that name is replaced, and what it points to is left alone.
    """
    temporary = temporary_path(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            create(temporary, replaces=path)
            yield temporary
            flush(temporary)
            rename_into_place(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def temporary_path(path: Path) -> Path:
    """Return an unused name beside a file."""
    return path.with_name(_pattern(path).replace("*", uuid.uuid4().hex[:8]))


def temporary_files_of(path: Path) -> list[Path]:
    """Return the drafts of a file that are being written, or that a killed process left."""
    return list(path.parent.glob(_pattern(path)))


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def rename_into_place(temporary: Path, path: Path) -> None:
    """Give a finished draft its name, in one step."""
    temporary.replace(path)
    for stale in temporary_files_of(path):
        with suppress(OSError):
            stale.unlink()


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """Make a folder and keep other runs out of it. If it is left empty, it is removed again.

    The lock is the operating system's, so it ends with the process, however that ends.
    """
    import filelock

    with ExitStack() as undo:
        with writing(path):
            for folder in reversed([path, *path.parents]):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    undo.callback(_remove, folder)
            try:
                undo.enter_context(filelock.FileLock(path / LOCK, blocking=False))
            except filelock.Timeout:
                raise InputError(
                    f"Another run is writing to {path}. Wait for it, or name another folder."
                ) from None
        undo.callback(_remove, path / LOCK)
        yield


def holds_more_than(folder: Path, *patterns: str) -> bool:
    """Say whether a folder holds anything but drafts, a lock, and files of some patterns."""
    return not all(
        any(map(file.match, (TEMPORARY_PATTERN, LOCK, *patterns))) for file in folder.glob("*")
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the file."""
    try:
        yield
    except OSError as error:
        advice = " If another program has it open, close it." * isinstance(error, PermissionError)
        raise InputError(f"Cannot write {path}: {error.strerror or error}.{advice}") from None


def _pattern(path: Path) -> str:
    return TEMPORARY_PATTERN.replace("*", f"{zlib.crc32(os.fsencode(path.name)):08x}-*")


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
