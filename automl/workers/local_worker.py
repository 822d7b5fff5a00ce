"""The driver's end of one local worker process."""

import io
import math
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, cast

import psutil

from automl.workers.environment import child_environment
from automl.workers.jobs import SharedLoader, failure_reply
from automl.workers.last_words import cause_of_death
from automl.workers.local_process import GREETING, MESSAGE_START, receive, send


class LocalWorker:
    """Runs one job at a time until it dies or is killed."""

    def __init__(self, descriptors_to_inherit: Sequence[int]) -> None:
        with ExitStack() as resources:
            far_end, near_end = os.pipe()
            resources.callback(os.close, near_end)
            try:
                # Not multiprocessing, which would run the user's script again in every worker.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", "from automl.workers.local_process import main; main()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=child_environment(),
                    pass_fds=() if sys.platform == "win32" else (*descriptors_to_inherit, far_end),
                    # Out of reach of the terminal's Ctrl-C, even while Python is starting.
                    start_new_session=True,
                )
                _kill_group_when_closed(far_end, self._process.pid)
            finally:
                os.close(far_end)
            self._lifeline = resources.pop_all()
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(io.BufferedReader, self._process.stdout)
        self._greeted = False
        _widen(self._replies)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def memory(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def run(self, load_shared: SharedLoader, pickled_job: bytes, seconds: float = math.inf) -> bytes:
        """Wait for the reply of `run_job`, or for one that says how the worker died."""
        last_words = b""
        with suppress(OSError, EOFError, ValueError):
            send(self._requests, pickle.dumps((load_shared, pickled_job, seconds)))
            self._greeted = self._greeted or any(line.endswith(GREETING) for line in self._replies)
            if self._replies.peek(1).startswith(MESSAGE_START):
                return receive(self._replies)
            last_words = self._replies.read()
        return failure_reply(cause_of_death(last_words, seconds, _describe_exit(self._process.wait())))

    def kill(self) -> None:
        """From any thread, without waiting."""
        self._process.kill()

    def reap(self) -> None:
        """Free what a dead worker held, and end any processes that its jobs started."""
        self._process.wait()
        self._lifeline.close()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


def _kill_group_when_closed(reading_end: int, group: int) -> None:
    """Have the kernel kill a process group when a pipe's writer closes it or dies.

    This needs nothing of the worker, which may be deep in native code. Unlike PR_SET_PDEATHSIG it reaches
    the worker's own children, and does not fire when the thread that started the worker ends.
    """
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(reading_end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(reading_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reading_end, fcntl.F_SETFL, os.O_ASYNC)


def _widen(pipe: IO[bytes]) -> None:
    """Each pipeful of a large reply waits its turn for a busy driver's interpreter lock."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)


def _describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return f"was killed by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")
