"""An input file's bytes, which can be read in chunks and any number of times."""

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
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.os_errors import os_reason, with_os_remedy
from zhaiyao.limits import MAX_FILE, MAX_UNSTREAMED, check_size

STDIN = Path("-")
MAX_IN_MEMORY = 2**22  # bytes. Files and arrays up to this size are kept in memory

_READ_BYTES = 2**20


class InputFile:
    """The bytes of the file `name`, of standard input if that is `-`, or of an upload's `data`.

    Gzip is decompressed. Large input from a pipe is copied to a temporary file that only its owner
    can read. Every failure is an InputError, and so is a file that changes between reads.
    """

    def __init__(self, name: Path, data: bytes | None = None) -> None:
        self.name, self._path, self._data = name, name.absolute(), data
        with self._explain_read_errors():
            if data is None:
                self._load()
            self._first_stat = self._size_and_mtime()

    @cached_property
    def start(self) -> bytes:
        """The first chunk, which is enough to detect the format."""
        return next(self.chunks(), b"")

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file as it is stored."""
        with self._explain_read_errors(), self._open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def small(self) -> bool:
        """Whether the bytes are kept in memory."""
        return self._data is not None

    def chunks(self) -> Iterator[bytes]:
        """Yield the decompressed bytes from the start, a megabyte at a time."""
        with self._explain_read_errors(), self._open() as file:
            compressed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            stream = gzip.open(file) if compressed else file  # noqa: SIM115
            while chunk := stream.read(_READ_BYTES):
                if compressed:
                    check_size(self.name, stream.tell(), MAX_UNSTREAMED if self.small else MAX_FILE)
                self._check_unchanged()
                yield chunk
            self._check_unchanged()

    def read_all(self) -> bytes:
        """Return all the bytes. They are counted first, so that too many are never in memory."""
        for size in accumulate(map(len, self.chunks())):
            check_size(self.name, size, packed=False)
        return b"".join(self.chunks())

    def _load(self) -> None:
        """Leave a large regular file where it is, and buffer anything else."""
        if self.name == STDIN:
            self._buffer(sys.stdin.buffer)
        elif self.name.is_dir():
            raise InputError(_("{name} is a folder. Name a file.", name=self.name))
        elif self.name.is_file() and self.name.stat().st_size > MAX_IN_MEMORY:
            check_size(self.name, self.name.stat().st_size, MAX_FILE, packed=False)
        else:
            with self.name.open("rb") as file:
                self._buffer(file)

    def _buffer(self, stream: BinaryIO) -> None:
        """Keep a stream's bytes in memory if they are few, or else in a temporary file."""
        if len(data := stream.read(MAX_IN_MEMORY + 1)) <= MAX_IN_MEMORY:
            self._data = data
            return
        with tempfile.NamedTemporaryFile(prefix="zhaiyao-", delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            while data:
                copy.write(data)
                check_size(self.name, copy.tell(), MAX_FILE, packed=False)
                data = stream.read(_READ_BYTES)

    def _open(self) -> io.BufferedReader | io.BytesIO:
        return self._path.open("rb") if self._data is None else io.BytesIO(self._data)

    def _check_unchanged(self) -> None:
        if self._first_stat != self._size_and_mtime():
            raise InputError(
                _("{name} has changed while it was being read. Try again.", name=self.name)
            )

    def _size_and_mtime(self) -> tuple[int, int] | None:
        return None if self.small else (self._path.stat().st_size, self._path.stat().st_mtime_ns)

    @contextmanager
    def _explain_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                _(
                    "{name} is a damaged gzip file ({error}). Copy it again.",
                    name=self.name,
                    error=error,
                )
            ) from None
        except OSError as error:
            message = _("Cannot read {name}: {reason}.", name=self.name, reason=os_reason(error))
            raise InputError(with_os_remedy(message, error)) from None


def as_input_file(file: str | os.PathLike[str] | InputFile) -> InputFile:
    return file if isinstance(file, InputFile) else InputFile(Path(file))


def suffix_of(path: Path) -> str:
    """Return a file's extension in lowercase: .csv for a.CSV and for a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
