"""Keeping freed memory for the next step.

glibc hands each large block back to the system, and the next step then waits for every page of it
again. The allocators that torch uses on Windows and macOS keep such blocks by themselves.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# mallopt's trim threshold, mmap threshold and most mappings. The usual values are those that glibc
# reaches by itself in a program with large arrays.
_KEEPING = {-1: 2**31 - 1, -4: 0}
_USUAL = {-1: 2**26, -3: 2**25, -4: 2**16}


@contextmanager
def keeping_memory() -> Iterator[None]:
    """Keep what is freed within the context, and give it back at the end."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    try:
        for option in _KEEPING.items():
            libc.mallopt(*option)
        yield
    finally:
        for option in _USUAL.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
