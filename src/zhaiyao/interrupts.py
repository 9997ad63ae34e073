"""Ctrl-C and its kin: one exception for them all, held off where stopping would lose work."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

# `kill`, a terminal that closes, and Ctrl-Break on Windows.
_ENDINGS = [
    signal.Signals[name] for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
_SAVED = "The work so far is saved"


class Terminated(KeyboardInterrupt):
    """The process was told to end. The argument is the signal's number."""


@contextmanager
def endings_interrupt() -> Iterator[None]:
    """Treat a request to end like Ctrl-C, unless the program has its own plan for it."""

    def interrupt(number: int) -> None:
        raise Terminated(number)

    with _handled([n for n in _ENDINGS if signal.getsignal(n) == signal.SIG_DFL], interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Let a block finish before a signal takes effect. The block can see which are waiting."""
    received: list[int] = []
    numbers = [n for n in (signal.SIGINT, *_ENDINGS) if callable(signal.getsignal(n))]
    with _handled(numbers, received.append):
        yield received
    if received:
        signal.raise_signal(received[0])


def note_saved(error: BaseException, where: object) -> None:
    """Say, on an error that ends some work, that the work can be taken up again."""
    error.add_note(f"{_SAVED} in {where}.")


def saved_note(error: BaseException) -> str | None:
    """Return what `note_saved` said, if anything."""
    return next((note for note in getattr(error, "__notes__", ()) if _SAVED in note), None)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in numbers:
                before = signal.signal(number, lambda number, _: handler(number))
                undo.callback(signal.signal, number, before)
        yield
