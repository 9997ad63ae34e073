"""A file's bytes, to be read a piece at a time, and any number of times."""

import gzip
import hashlib
import io
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_FILE, MAX_WHOLE, check_size

STDIN = Path("-")
SMALL = 2**22  # bytes. So much is simply held in memory

_CHUNK = 2**20


class Content:
    """What a file holds, or standard input for `-`, or the `data` that goes by a name.

    Gzip is unpacked. Much text from a pipe goes to a temporary file that only its owner can read.
    """

    def __init__(self, name: Path, data: bytes | None = None) -> None:
        self.name, self._path, self._data = name, name.absolute(), data
        with self._reading():
            if data is None:
                self._find()
            self._stamp = self._stamp_now()

    @cached_property
    def start(self) -> bytes:
        """Enough of it to tell its kind."""
        return next(self.chunks(), b"")

    @cached_property
    def digest(self) -> str:
        """Stands for all of its bytes."""
        with self._reading(), self._opened() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def small(self) -> bool:
        return self._data is not None

    def chunks(self) -> Iterator[bytes]:
        with self._reading(), self._opened() as file:
            packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            stream = gzip.open(file) if packed else file  # noqa: SIM115
            while chunk := stream.read(_CHUNK):
                if packed:
                    check_size(self.name, stream.tell(), MAX_WHOLE if self.small else MAX_FILE)
                self._check_unchanged()
                yield chunk
            self._check_unchanged()

    def whole(self) -> bytes:
        size = 0
        for chunk in self.chunks():  # measured first, so that too much is never held
            check_size(self.name, size := size + len(chunk), verb="holds")
        return b"".join(self.chunks())

    def _find(self) -> None:
        if self.name == STDIN:
            self._take(sys.stdin.buffer)
        elif self.name.is_dir():
            raise InputError(f"{self.name} is a folder. Name a file.")
        elif self.name.is_file() and (size := self.name.stat().st_size) > SMALL:
            check_size(self.name, size, MAX_FILE, "holds")
        else:
            with self.name.open("rb") as file:
                self._take(file)

    def _take(self, stream: BinaryIO) -> None:
        if len(data := stream.read(SMALL + 1)) <= SMALL:
            self._data = data
            return
        with tempfile.NamedTemporaryFile(prefix="zhaiyao-", delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            while data:
                copy.write(data)
                check_size(self.name, copy.tell(), MAX_FILE, "holds")
                data = stream.read(_CHUNK)

    def _opened(self) -> io.BufferedReader | io.BytesIO:
        return self._path.open("rb") if self._data is None else io.BytesIO(self._data)

    def _check_unchanged(self) -> None:
        if self._stamp != self._stamp_now():
            raise InputError(f"{self.name} has changed while it was being read. Try again.")

    def _stamp_now(self) -> tuple[int, int] | None:
        return None if self.small else ((now := self._path.stat()).st_size, now.st_mtime_ns)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            message = f"{self.name} is a damaged gzip file ({error}). Copy it again."
            raise InputError(message) from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None


def content_of(file: str | os.PathLike[str] | Content) -> Content:
    return file if isinstance(file, Content) else Content(Path(file))


def format_of(path: Path) -> str:
    """Return a file's extension in lowercase: .csv for a.CSV and for a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
