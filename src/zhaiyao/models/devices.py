"""Choosing a device, and getting the most from the CPU."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from zhaiyao.errors import InputError

# glibc's mallopt parameters
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_MB = 2**20


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device, or for "auto" the first there is of CUDA, MPS and the CPU."""
    present = [f"cuda:{i}" for i in range(torch.cuda.device_count() * torch.cuda.is_available())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name.lower(), name.lower())
    if wanted in present:
        return torch.device(wanted)
    problem = "is not available" if re.fullmatch(r"cuda:\d+|mps", wanted) else "is no device"
    raise InputError(f"{name} {problem}. Choose from: auto, {', '.join(present)}.")


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory for the next step, and give it back at the end.

    glibc returns each large tensor to the system at once, and the page faults of taking it again
    cost a fifth of a training step.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, 1024 * _MB)
    try:
        yield
    finally:
        # These are the values that glibc moves to by itself in a program with large arrays.
        libc.mallopt(_MMAP_MAX, 65536)
        libc.mallopt(_MMAP_THRESHOLD, 32 * _MB)
        libc.mallopt(_TRIM_THRESHOLD, 64 * _MB)
        libc.malloc_trim(0)
