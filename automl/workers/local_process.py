"""The program that a local worker runs, and the messages it exchanges with the driver."""

import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import IO

from automl.workers.jobs import run_job
from automl.workers.last_words import record_last_words
from automl.workers.memory import volunteer_for_killing

GREETING = b"automl worker\n"
"""Whatever precedes this on the worker's standard output was printed while Python started."""

MESSAGE_START = b"\0"
"""The first byte of any length. What starts otherwise is the last words of a dying worker."""

_LENGTH_BYTES = 8


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    return _read_exactly(pipe, int.from_bytes(_read_exactly(pipe, _LENGTH_BYTES)))


def _read_exactly(pipe: IO[bytes], length: int) -> bytes:
    data = pipe.read(length)
    if len(data) < length:
        raise EOFError
    return data


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    volunteer_for_killing()
    from_driver, to_driver = _take_standard_streams()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(from_driver, requests), daemon=True).start()
    try:
        to_driver.write(GREETING)
        to_driver.flush()
        record_last_words(to_driver)
        while True:
            send(to_driver, run_job(*pickle.loads(requests.get())))
    except BrokenPipeError:
        _end()


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes to where no job or native library will read or write by accident."""
    from_driver, to_driver = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform != "win32":
        # A job's forked child that kept the pipe open would hide this worker's death from the driver.
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, to_driver))
    return os.fdopen(from_driver, "rb"), os.fdopen(to_driver, "wb")


def _listen(from_driver: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    """Keep reading during a job too: the pipe's end is how a worker learns that the driver is gone."""
    try:
        while True:
            requests.put(receive(from_driver))
    finally:
        _end()


def _end() -> None:
    """Along with its children: the kernel's own kill needs the worker to be there when the driver dies."""
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)
