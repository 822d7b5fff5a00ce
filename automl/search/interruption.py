"""Holds Ctrl-C and SIGTERM back until the search is between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_DEFAULTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Signals:
    def __init__(self) -> None:
        self._received: int | None = None

    def check(self) -> None:
        if self._received == signal.SIGTERM:
            raise SystemExit(128 + signal.SIGTERM)
        if self._received:
            raise KeyboardInterrupt

    def receive(self, number: int, _frame: object) -> None:
        """A second Ctrl-C does not wait. Schedulers repeat SIGTERM without meaning anything more by it."""
        if self._received and number == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number


@contextmanager
def deferred_signals() -> Iterator[Signals]:
    """A handler that the caller has set stays in place."""
    signals = Signals()
    with ExitStack() as undo:
        for number, default in _DEFAULTS.items():
            if threading.current_thread() is threading.main_thread() and signal.getsignal(number) == default:
                undo.callback(signal.signal, number, signal.signal(number, signals.receive))
        yield signals
