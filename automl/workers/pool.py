"""The queue of jobs and the tray of replies that local processes and Ray have in common."""

import threading
import warnings
from abc import abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

import cloudpickle

from automl.errors import AutoMLWarning, SearchError
from automl.workers.base import MODEST, Job, Needs, Outcome, Workers
from automl.workers.jobs import failure_reply, read_reply

Handle = TypeVar("Handle")
"""By which a worker finds the shared object."""


@dataclass(eq=False)
class Request(Generic[Handle]):
    ticket: int
    pickled_job: bytes
    needs: Needs
    shared: Handle
    attempts: int = 0


class Pool(Workers, Generic[Handle]):
    """Subclasses empty the queue from threads of their own, so no worker waits for the driver's."""

    def __init__(self, nothing_shared: Handle) -> None:
        self._shared = nothing_shared
        self._lock = threading.RLock()
        self._news = threading.Condition(self._lock)
        self._queued: deque[Request[Handle]] = deque()
        self._replies: dict[int, bytes] = {}
        self._warnings: list[str] = []
        self._breakdown: str | None = None
        self._closed = False

    @abstractmethod
    def _publish(self, shared: object) -> Handle:
        """Put `shared` where the workers can read it."""

    @abstractmethod
    def _on_queued(self) -> None:
        """Called with the lock held."""

    @abstractmethod
    def _stop(self) -> None:
        """End the workers and free what the pool holds."""

    def _pickle(self, job: Job) -> bytes:
        return cloudpickle.dumps(job)

    def share(self, shared: object) -> None:
        try:
            self._shared = self._publish(shared)
        except Exception as error:
            raise SearchError(f"Could not send the data to the workers: {error}") from error

    def submit(self, ticket: int, job: Job, needs: Needs = MODEST) -> None:
        try:
            request = Request(ticket, self._pickle(job), needs, self._shared)
        except Exception as error:
            self._deliver(ticket, failure_reply(error))
            return
        with self._lock:
            self._queued.append(request)
            self._on_queued()

    def withdraw(self, ticket: int) -> bool:
        with self._lock:
            if request := next((queued for queued in self._queued if queued.ticket == ticket), None):
                self._queued.remove(request)
            return request is not None

    def collect(self, timeout: float) -> list[Outcome]:
        with self._lock:
            self._news.wait_for(lambda: self._replies or self._breakdown, min(timeout, threading.TIMEOUT_MAX))
            if self._breakdown:
                raise SearchError(self._breakdown)
            while self._warnings:
                warnings.warn(self._warnings.pop(0), AutoMLWarning, stacklevel=2)
            replies, self._replies = self._replies, {}
        # Unpickling may import modules, which is safest in the caller's own thread.
        return [read_reply(ticket, reply) for ticket, reply in replies.items()]

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        self._stop()

    def _deliver(self, ticket: int, reply: bytes) -> None:
        with self._lock:
            if not self._closed:
                self._replies[ticket] = reply
                self._news.notify()

    def _break_down(self, message: str) -> None:
        with self._lock:
            self._breakdown = self._breakdown or message
            self._news.notify()
