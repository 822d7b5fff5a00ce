"""The one interface between the search and whatever runs its jobs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

Job = Callable[[Any], Any]
"""Runs on a worker with one thread, and is called with that worker's copy of the shared object."""


@dataclass(frozen=True)
class Needs:
    """What a job may use."""

    seconds: float = math.inf
    """From when it starts to run. Past this it counts as hung: it is stopped, and fails."""
    memory: int = 0
    """An estimate in bytes, so that jobs which would not fit together do not run together."""


MODEST = Needs()


@dataclass(frozen=True)
class Outcome:
    """What became of one job."""

    ticket: int
    value: Any = None
    error: str | None = None
    """The cause, if the job raised, hung or lost its process. The first line stands alone as a summary."""


class Workers(ABC):
    """A pool that starts jobs in the order they were submitted, one at a time per worker."""

    closing_seconds: float = 0.05
    """How long `close` is expected to take."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many jobs can run at once. On a cluster it changes as nodes come and go, but is at least 1."""

    @abstractmethod
    def share(self, shared: object) -> None:
        """Send `shared` to each worker once. Its copy lives on between jobs; its arrays are read-only."""

    @abstractmethod
    def submit(self, ticket: int, job: Job, needs: Needs = MODEST) -> None:
        """Queue a job without blocking."""

    @abstractmethod
    def withdraw(self, ticket: int) -> bool:
        """Take back a job that is still queued, so that it has no outcome. False if it is too late."""

    @abstractmethod
    def collect(self, timeout: float) -> list[Outcome]:
        """The outcomes not yet collected, waiting up to `timeout` seconds if there are none.

        Each ticket has exactly one. Raises `SearchError` if the pool as a whole cannot work.
        """

    @abstractmethod
    def close(self) -> None:
        """Stop at once, abandoning queued and running jobs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
