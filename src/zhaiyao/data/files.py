"""Reading text files, and writing files and folders whole or not at all."""

import logging
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from zhaiyao.errors import InputError
from zhaiyao.text.lines import lines_of

log = logging.getLogger(__name__)

STDIN = Path("-")
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp1252".split()


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, or of standard input for `-`."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        return sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def decode(data: bytes, path: Path, encoding: str | None, has_flag: bool = True) -> str:
    """Return a file's text, and say which encoding was found unless it is UTF-8.

    `has_flag` says that --encoding applies to this file.
    """
    found = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
        )["encoding"]
    )
    remedy = f"Save it as UTF-8{', or name its encoding with --encoding' * has_flag}."
    if not found:
        raise InputError(f"{path} is not text in a known encoding. {remedy}")
    try:
        text = data.decode(found)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {path} as {found} ({error}). {remedy}") from None
    if not encoding and not found.lower().startswith("utf") and not data.isascii():
        advice = "use --encoding" if has_flag else "save it as UTF-8"
        log.info("Reading %s as %s. If that is wrong, %s.", path, found, advice)
    return text.removeprefix("\ufeff")


def read_aligned(paths: list[Path], encoding: str | None) -> list[list[str]]:
    """Return the lines of each file, after checking that they are equally many."""
    files = [lines_of(decode(read_bytes(path), path, encoding)) for path in paths]
    for path, lines in zip(paths, files, strict=True):
        if len(lines) != len(files[0]):
            raise InputError(
                f"The files are not line-aligned: {paths[0]} has {len(files[0]):,} lines and "
                f"{path} has {len(lines):,}."
            )
    return files


def check_output_file(path: Path, overwrite: bool, inputs: Collection[Path] = ()) -> None:
    """Refuse, before any work is done, a file that must not or cannot be written."""
    with _writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"{path} is the input. Write to another file.")
            if not overwrite:
                raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
            path.open("r+b").close()  # fails on Windows while Excel has the file open
    check_creatable(path)


def check_creatable(path: Path) -> None:
    """Refuse a path beside which nothing can be created."""
    with _writing(path):
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the name `path` once it is complete."""
    with _draft(path) as (draft, final):
        yield draft
        _flush(draft)
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes the name `path` once it is complete.

    What an old folder held under other names is carried over.
    """
    with _draft(path) as (draft, final):
        draft.mkdir()
        yield draft
        for file in draft.iterdir():
            _flush(file)
        if not final.exists():
            draft.rename(final)
            return
        shutil.copymode(final, draft)
        old = final.rename(draft.with_suffix(".old"))
        try:
            draft.rename(final)
        except BaseException:
            old.rename(final)
            raise
        for entry in list(old.iterdir()):
            if not (final / entry.name).exists():
                entry.rename(final / entry.name)
        shutil.rmtree(old)


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    final = path.resolve()
    draft = final.with_name(f".zhaiyao-{uuid.uuid4().hex[:12]}.new")
    with _writing(path):
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft, final
        finally:
            if draft.is_dir():
                shutil.rmtree(draft)
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = " If another program has it open, close it." * isinstance(error, PermissionError)
        raise InputError(f"Cannot write {path}: {error.strerror}.{advice}") from None


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
