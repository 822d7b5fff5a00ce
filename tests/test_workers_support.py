"""Jobs and waits for the tests of workers. Workers import this, so it stays light."""

import ctypes
import os
import time

import psutil

PATIENCE = 90


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def gather(workers, count):
    outcomes = []
    while len(outcomes) < count:
        arrived = workers.collect(PATIENCE)
        assert arrived, "gave up waiting"
        outcomes += arrived
    return sorted(outcomes, key=lambda outcome: outcome.ticket)


def run(workers, *jobs):
    for ticket, job in enumerate(jobs):
        workers.submit(ticket, job)
    return gather(workers, len(jobs))


def hold_the_interpreter(path, _shared):
    """Write the process id, then sleep in native code without letting any other Python thread run."""
    path.write_text(str(os.getpid()))
    while True:
        ctypes.PyDLL(None).sleep(600)


def wait_for_release(path, _shared):
    path.touch()
    while path.exists():
        time.sleep(0.01)


def pid_in(path):
    wait_until(lambda: path.exists() and path.read_text())
    return int(path.read_text())
