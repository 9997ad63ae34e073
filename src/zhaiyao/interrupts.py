"""SIGINT and termination signals: raised as KeyboardInterrupt, and deferred while saving."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from zhaiyao.i18n import _

# `kill`, a terminal that closes, and Ctrl-Break on Windows.
_TERMINATION_SIGNALS = [
    signal.Signals[name] for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


class _SavedNote(str):
    """Tells the note of `note_saved` from an exception's other notes, in any language."""


class Terminated(KeyboardInterrupt):
    """The process received a termination signal. The argument is the signal's number."""


@contextmanager
def raising_on_termination() -> Iterator[None]:
    """Within a block, raise `Terminated` on each termination signal that has no handler yet."""

    def interrupt(number: int) -> None:
        raise Terminated(number)

    with _handled(
        [n for n in _TERMINATION_SIGNALS if signal.getsignal(n) == signal.SIG_DFL], interrupt
    ):
        yield


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Defer signals until a block ends. Yields the list of the signal numbers received so far."""
    received: list[int] = []
    numbers = [n for n in (signal.SIGINT, *_TERMINATION_SIGNALS) if callable(signal.getsignal(n))]
    with _handled(numbers, received.append):
        yield received
    if received:
        signal.raise_signal(received[0])


def note_saved(error: BaseException, where: object) -> None:
    """Add a note to an exception that the interrupted work is saved, and can be resumed."""
    error.add_note(_SavedNote(_("The work so far is saved in {where}.", where=where)))


def saved_note(error: BaseException) -> str | None:
    """Return the note that `note_saved` added to an exception, if any."""
    notes = getattr(error, "__notes__", ())
    return next((note for note in notes if isinstance(note, _SavedNote)), None)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # only it receives signals
            for number in numbers:
                before = signal.signal(number, lambda number, _frame: handler(number))
                undo.callback(signal.signal, number, before)
        yield
