"""The queue and the dispatching threads that local processes and Ray have in common."""

import importlib
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import cloudpickle

from automl.errors import SearchError
from automl.workers.base import MODEST, Job, Needs, Outcome, Workers
from automl.workers.jobs import SharedLoader, failure_reply, read_reply


class Worker(ABC):
    """Runs one job at a time until it dies or is killed."""

    @property
    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    def run(self, load_shared: SharedLoader, pickled_job: bytes) -> bytes:
        """Wait for the reply of `run_job`, or raise `WorkerDied`."""

    @abstractmethod
    def kill(self) -> None:
        """End the worker from any thread, without waiting. `run` then raises."""

    @abstractmethod
    def reap(self) -> None:
        """Free what a killed worker held."""


class Pool(Workers):
    """Feeds each worker from its own thread, so that none waits for the driver's main thread."""

    def __init__(self, size: int, preload: Sequence[str]) -> None:
        self._size = size
        self._warm_up = cloudpickle.dumps(partial(_import_modules, tuple(preload)))
        self._load_shared: SharedLoader = _nothing_shared
        self._lock = threading.RLock()
        self._job_queued = threading.Condition(self._lock)
        self._reply_arrived = threading.Condition(self._lock)
        self._queued: OrderedDict[int, tuple[SharedLoader, bytes]] = OrderedDict()
        self._running: dict[int, Worker] = {}
        self._replies: dict[int, bytes] = {}
        self._workers: list[Worker] = []
        self._closed = False
        try:
            for slot in range(size):
                self._workers.append(self._new_worker())
                threading.Thread(target=self._feed, args=(slot,), name="automl-worker", daemon=True).start()
        except BaseException as error:
            self.close()
            if isinstance(error, Exception):
                raise SearchError(f"Could not start {size} workers: {error}") from error
            raise

    @abstractmethod
    def _new_worker(self) -> Worker:
        """Start a worker without waiting for it."""

    @abstractmethod
    def _publish(self, shared: object) -> SharedLoader:
        """Put `shared` where the workers can read it."""

    @abstractmethod
    def _release(self) -> None:
        """Free what the pool holds besides its workers."""

    @property
    def size(self) -> int:
        return self._size

    def share(self, shared: object) -> None:
        try:
            self._load_shared = self._publish(shared)
        except Exception as error:
            raise SearchError(f"Could not send the data to the workers: {error}") from error

    def submit(self, ticket: int, job: Job, needs: Needs = MODEST) -> None:
        try:
            pickled_job = cloudpickle.dumps(job)
        except Exception as error:
            self._deliver(ticket, failure_reply(error))
            return
        with self._lock:
            self._queued[ticket] = (self._load_shared, pickled_job)
            self._job_queued.notify()

    def collect(self, timeout: float) -> list[Outcome]:
        with self._lock:
            self._reply_arrived.wait_for(lambda: self._replies, min(timeout, threading.TIMEOUT_MAX))
            replies, self._replies = self._replies, {}
        # Unpickling may import modules, which is safest in the caller's own thread.
        return [read_reply(ticket, reply) for ticket, reply in replies.items()]

    def cancel(self, ticket: int) -> None:
        with self._lock:
            self._queued.pop(ticket, None)
            self._replies.pop(ticket, None)
            if worker := self._running.pop(ticket, None):
                worker.kill()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._running.clear()
            self._job_queued.notify_all()
        try:
            for worker in self._workers:
                worker.kill()
            for worker in self._workers:
                worker.reap()
        finally:
            self._release()

    def _feed(self, slot: int) -> None:
        while not self._closed:
            # A module that cannot be preloaded fails again, visibly, in the job that needs it.
            with suppress(Exception):
                self._workers[slot].run(_nothing_shared, self._warm_up)
            while self._run_next_job(slot) and self._workers[slot].alive:
                pass
            with self._lock:
                self._replace_if_dead(slot)

    def _run_next_job(self, slot: int) -> bool:
        """Wait for a job and see it through. False once the pool is closed."""
        with self._lock:
            self._job_queued.wait_for(lambda: self._queued or self._closed)
            if self._closed:
                return False
            self._replace_if_dead(slot)
            ticket, (load_shared, pickled_job) = self._queued.popitem(last=False)
            worker = self._running[ticket] = self._workers[slot]
        try:
            reply = worker.run(load_shared, pickled_job)
        except Exception as error:
            reply = failure_reply(error)
        with self._lock:
            if self._running.get(ticket) is worker:
                del self._running[ticket]
                self._deliver(ticket, reply)
        return True

    def _replace_if_dead(self, slot: int) -> None:
        worker = self._workers[slot]
        if not worker.alive and not self._closed:
            worker.reap()
            # If the system refuses a new process, the dead worker fails one job and we try again.
            with suppress(OSError):
                self._workers[slot] = self._new_worker()

    def _deliver(self, ticket: int, reply: bytes) -> None:
        with self._lock:
            self._replies[ticket] = reply
            self._reply_arrived.notify()


def _nothing_shared() -> None:
    return None


def _import_modules(names: Sequence[str], _shared: object) -> None:
    for name in names:
        importlib.import_module(name)
