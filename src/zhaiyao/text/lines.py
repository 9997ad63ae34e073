"""Splitting text into lines, and joining texts into one line that is safe to print."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def lines_of(text: str) -> list[str]:
    """Split at LF, CR and CRLF only: `str.splitlines` also splits at form feeds and the like."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def as_command(words: Sequence[str]) -> str:
    """Join the words of a command, quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def as_line(fields: Sequence[str]) -> str:
    """Join texts with tabs. Their own tabs, line breaks and control characters become spaces."""
    return "\t".join(_CONTROLS.sub(" ", text) for text in fields)
