"""From a file to its bytes, and to its text."""

import gzip
import io
import logging
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

import chardet

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_FILE, check_shape, check_size
from zhaiyao.text.lines import lines_of

log = logging.getLogger(__name__)

STDIN = Path("-")
_CHUNK = 2**20
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be gb18030 big5 cp1252".split()


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, or of standard input for `-`. Gzip is unpacked."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path == STDIN:
            data = _read_stream(sys.stdin.buffer)
        else:
            check_size(path, path.stat().st_size)
            with path.open("rb") as file:
                data = file.read() if path.is_file() else _read_stream(file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    check_size(path, len(data))
    return _gunzip(data, path) if data.startswith(b"\x1f\x8b") else data


def format_of(path: Path) -> str:
    """Return a file's extension in lowercase: .csv for a.CSV and for a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def decode(data: bytes, path: Path, encoding: str | None, has_flag: bool = True) -> str:
    """Return a file's text, and say which encoding was found unless it is UTF-8.

    `has_flag` says that --encoding applies to this file.
    """
    check_shape(path, max(data.count(b"\n"), data.count(b"\r")), 1)
    found = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
        )["encoding"]
    )
    remedy = f"Save it as UTF-8{', or name its encoding with --encoding' * has_flag}."
    found = found or "utf-8"  # which then fails, and so tells where
    try:
        text = data.decode(found)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not {found}. The file may be cut short, or mix "
            f"encodings. {remedy}"
        ) from None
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


def _read_stream(stream: BinaryIO) -> bytes:
    """Read a pipe to its end, or to just past the limit."""
    data = io.BytesIO()
    while data.tell() <= MAX_FILE and (chunk := stream.read(_CHUNK)):
        data.write(chunk)
    return data.getvalue()


def _gunzip(data: bytes, path: Path) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while file.read(_CHUNK):  # measured first, so that too much is never held
                check_size(path, file.tell(), unpacked=True)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None
