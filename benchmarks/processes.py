"""What the benchmarks share: timing a process of its own, and printing what was found."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Finding(NamedTuple):
    text: str
    met: bool


def report(findings: Iterable[Finding]) -> int:
    """Print each finding as it comes, and return the exit status."""
    missed = 0
    for text, met in findings:
        print("ok    " if met else "MISSED", text, flush=True)
        missed += not met
    return 1 if missed else 0


class Timed(NamedTuple):
    """A rate, of which more is better, and the peak memory of the process that reached it."""

    rate: float
    gigabytes: float


class Ended(NamedTuple):
    output: str
    seconds: float
    gigabytes: float


def launch(*words: object, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
    return subprocess.Popen(
        list(map(str, words)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | dict(env or {}),
        encoding="utf-8",
    )


def finish(*words: object, env: Mapping[str, str] | None = None) -> Ended:
    """Run a command to its end, and stop the benchmark if it fails."""
    began, process = time.perf_counter(), launch(*words, env=env)
    output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{output[-3000:]}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Ended(output, time.perf_counter() - began, gigabytes)
