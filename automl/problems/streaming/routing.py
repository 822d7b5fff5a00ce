"""Sends the online families' jobs to a thread of the driver, since only the driver need have the file."""

import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from threading import Event

from automl.errors import AutoMLWarning
from automl.problem import CACHE_BYTES, Problem, new_cache
from automl.problems.streaming.passes import Passes
from automl.problems.streaming.rows import FileRows
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.streamed import streams
from automl.workers import Job, Needs, Outcome, Workers
from automl.workers.base import MODEST
from automl.workers.jobs import failure_reply, read_reply

_POLL_SECONDS = 0.05


class Router(Workers):
    """The thread takes the place of one worker: it does not add to `size`."""

    def __init__(
        self, workers: Workers, file_rows: Callable[[Problem], FileRows], announce: Callable[[str], None]
    ) -> None:
        self._workers, self._file_rows, self._announce = workers, file_rows, announce
        self.closing_seconds = workers.closing_seconds
        self._thread, self._stopped = ThreadPoolExecutor(1, "automl-stream"), Event()
        self._streaming: dict[int, Future[FoldResult]] = {}
        self._elsewhere: set[int] = set()
        self._refits: dict[int, FoldResult] = {}
        """By trial. A pass yields its refit too."""
        self._notes: deque[str] = deque()
        self._warnings: deque[str] = deque()
        self._passes: Passes | None = None

    @property
    def size(self) -> int:
        return self._workers.size

    def status(self) -> str:
        meter = self._passes.meter if self._passes else None
        return str(meter or "")

    def share(self, shared: object) -> None:
        assert isinstance(shared, Problem)
        self._problem = shared
        # Memory is short. This still holds the largest matrix that is ever cached.
        self._workers.share(replace(shared, cache=new_cache(CACHE_BYTES // 2)))

    def submit(self, ticket: int, job: Job, needs: Needs = MODEST) -> None:
        if not (isinstance(job, FoldJob) and streams(job.candidate.family)):
            self._elsewhere.add(ticket)
            self._workers.submit(ticket, job, needs)
        elif job.fold is None and job.number in self._refits:
            self._streaming[ticket] = Future()
            self._streaming[ticket].set_result(self._refits.pop(job.number))
        else:
            self._streaming[ticket] = self._thread.submit(self._run, job)

    def withdraw(self, ticket: int) -> bool:
        if is_withdrawn := ticket in self._elsewhere and self._workers.withdraw(ticket):
            self._elsewhere.remove(ticket)
        return is_withdrawn

    def collect(self, timeout: float) -> list[Outcome]:
        outcomes = []
        if self._elsewhere:
            outcomes = self._workers.collect(min(timeout, _POLL_SECONDS) if self._streaming else timeout)
            self._elsewhere -= {outcome.ticket for outcome in outcomes}
        else:
            wait(self._streaming.values(), timeout, FIRST_COMPLETED)
        for ticket in [ticket for ticket, future in self._streaming.items() if future.done()]:
            error = (future := self._streaming.pop(ticket)).exception()
            outcomes.append(
                read_reply(ticket, failure_reply(error)) if error else Outcome(ticket, future.result())
            )
        while self._notes:
            self._announce(self._notes.popleft())
        while self._warnings:
            warnings.warn(self._warnings.popleft(), AutoMLWarning, stacklevel=2)
        return outcomes

    def close(self) -> None:
        """The thread ends after the batch that it is on."""
        if not self._stopped.is_set():
            self._stopped.set()
            for future in self._streaming.values():
                future.cancel()
            self._thread.submit(self._release)
            self._thread.shutdown(wait=False)
        self._workers.close()

    def _run(self, job: FoldJob) -> FoldResult:
        if not self._passes:
            rows = self._file_rows(self._problem)
            self._passes = Passes(self._problem, rows, self._notes.append, self._warnings.append)
        try:
            validated, refit = self._passes.run(job, self._stopped)
        finally:
            self._passes.meter = None
        if job.fold is None:
            return refit
        self._refits[job.number] = refit
        return validated

    def _release(self) -> None:
        if self._passes:
            self._passes.close()
        self._passes = None
        self._refits.clear()
