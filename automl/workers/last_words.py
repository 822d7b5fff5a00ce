"""How a worker that hangs is ended, and how one that hangs or crashes says where.

`faulthandler` does both from C, so native code that holds the interpreter lock cannot prevent either.
"""

import faulthandler
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

_SHORTEST_LIMIT = 1e-6
_destination: IO[bytes] | None = None


def record_last_words(destination: IO[bytes]) -> None:
    """For a worker process to call once."""
    global _destination
    _destination = destination
    faulthandler.enable(destination, all_threads=False)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End this process if the block takes longer. Only a worker's process is ever ended."""
    if _destination is None or seconds >= threading.TIMEOUT_MAX:
        yield
        return
    faulthandler.dump_traceback_later(max(seconds, _SHORTEST_LIMIT), file=_destination, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def cause_of_death(last_words: bytes, seconds: float, otherwise: str) -> str:
    """An outcome's error. `otherwise` says how the worker ended if it left no words.

    >>> cause_of_death(b"Fatal Python error: Bus error\\n\\nStack", 5, "vanished")
    'WorkerDied: the worker crashed (Bus error)\\nStack'
    """
    headline, _, stack = last_words.decode(errors="replace").partition("\n")
    if headline.startswith("Timeout"):
        summary = f"JobHung: the job hung, and was stopped after {seconds:.3g} s"
    elif headline:
        summary = f"WorkerDied: the worker crashed ({headline.rpartition(': ')[2]})"
    else:
        summary = f"WorkerDied: the worker {otherwise}"
    return f"{summary}\n{stack.strip()}"
