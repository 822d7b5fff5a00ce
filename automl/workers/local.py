"""Workers that are plain subprocesses on this machine."""

import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from automl.errors import SearchError
from automl.workers.environment import child_environment
from automl.workers.jobs import SharedLoader, WorkerDied
from automl.workers.local_process import GREETING, receive, send
from automl.workers.pool import Pool, Worker
from automl.workers.shared_file import SharedFile


class LocalWorkers(Pool):
    def __init__(self, size: int, preload: Sequence[str]) -> None:
        try:
            self._shared_file = SharedFile()
        except OSError as error:
            raise SearchError(f"Could not create a temporary file for the workers: {error}") from error
        super().__init__(size, preload)

    def _new_worker(self) -> Worker:
        return _Subprocess(self._shared_file.descriptors_to_inherit)

    def _publish(self, shared: object) -> SharedLoader:
        return self._shared_file.write(shared)

    def _release(self) -> None:
        # After a write that filled the disk, closing fails in the same way.
        with suppress(OSError):
            self._shared_file.close()


class _Subprocess(Worker):
    def __init__(self, descriptors_to_inherit: Sequence[int]) -> None:
        # Not multiprocessing, which would run the user's script again in every worker.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from automl.workers.local_process import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(),
            pass_fds=descriptors_to_inherit,
            # Out of reach of the terminal's Ctrl-C, even while Python is starting.
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._greeted = False
        self._killed = False
        _widen(self._replies)

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    def run(self, load_shared: SharedLoader, pickled_job: bytes) -> bytes:
        try:
            send(self._requests, pickle.dumps((load_shared, pickled_job)))
            self._greeted = self._greeted or any(line.endswith(GREETING) for line in self._replies)
            return receive(self._replies)
        except (OSError, EOFError, ValueError):
            raise WorkerDied(f"the worker {_describe_exit(self._process.wait())}") from None

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def reap(self) -> None:
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()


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
