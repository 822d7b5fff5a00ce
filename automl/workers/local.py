"""Workers that are plain subprocesses on this machine."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import cloudpickle
from cachetools.func import ttl_cache

from automl.errors import SearchError
from automl.workers.jobs import SharedLoader, failure_reply, import_modules
from automl.workers.local_worker import LocalWorker
from automl.workers.memory import available_memory
from automl.workers.pool import Pool, Request
from automl.workers.shared_file import SharedFile

_MEMORY_POLL_SECONDS = 0.5


class LocalWorkers(Pool[SharedLoader]):
    """A thread per worker feeds it, and replaces it when it dies."""

    def __init__(self, size: int, preload: Sequence[str]) -> None:
        super().__init__(_nothing_shared)
        # In a process that multiprocessing spawned, the user's script has a name that no worker can import.
        if getattr(script := sys.modules.get("__mp_main__"), "__name__", None) == "__mp_main__":
            cloudpickle.register_pickle_by_value(script)
        self._warm_up = cloudpickle.dumps(partial(_preload, tuple(preload)))
        self._may_start = threading.Condition(self._lock)
        self._recently_available = ttl_cache(ttl=_MEMORY_POLL_SECONDS)(available_memory)
        self._workers: list[LocalWorker] = []
        self._running: dict[int, tuple[int, int]] = {}
        """By slot: the job's estimate, and the memory that its worker held before it."""
        try:
            self._shared_file = SharedFile()
        except OSError as error:
            raise SearchError(f"Could not create a temporary file for the workers: {error}") from error
        try:
            for slot in range(size):
                self._workers.append(LocalWorker(self._shared_file.descriptors_to_inherit))
                threading.Thread(target=self._feed, args=(slot,), name="automl-worker", daemon=True).start()
        except BaseException as error:
            self.close()
            if isinstance(error, Exception):
                raise SearchError(f"Could not start {size} workers: {error}") from error
            raise

    @property
    def size(self) -> int:
        return len(self._workers)

    def _publish(self, shared: object) -> SharedLoader:
        return self._shared_file.write(shared)

    def _on_queued(self) -> None:
        self._may_start.notify()

    def _stop(self) -> None:
        with self._lock:
            self._may_start.notify_all()
        for worker in self._workers:
            worker.kill()
        for worker in self._workers:
            worker.reap()
        # After a write that filled the disk, closing fails in the same way.
        with suppress(OSError):
            self._shared_file.close()

    def _feed(self, slot: int) -> None:
        warm = None
        while True:
            with self._lock:
                if self._closed:
                    return
                worker = self._living_worker(slot)
            if worker is not warm:
                worker.run(_nothing_shared, self._warm_up)
                warm = worker
            if request := self._take(slot):
                self._run(slot, request)

    def _take(self, slot: int) -> Request[SharedLoader] | None:
        """Wait until the next job may start. None once the pool is closed."""
        with self._lock:
            while not self._closed:
                if self._queued and self._fits(self._queued[0].needs.memory):
                    request, worker = self._queued.popleft(), self._living_worker(slot)
                    self._running[slot] = (request.needs.memory, worker.memory())
                    if self._queued:
                        self._may_start.notify()
                    return request
                self._may_start.wait(_MEMORY_POLL_SECONDS if self._queued else None)
        return None

    def _run(self, slot: int, request: Request[SharedLoader]) -> None:
        try:
            reply = self._workers[slot].run(request.shared, request.pickled_job, request.needs.seconds)
        except Exception as error:
            reply = failure_reply(error)
        with self._lock:
            del self._running[slot]
            self._deliver(request.ticket, reply)
            self._may_start.notify()

    def _fits(self, memory: int) -> bool:
        wanted = memory + sum(estimate for estimate, _ in self._running.values())
        # Reading the memory takes a millisecond, which short and small jobs need not pay each time.
        if not self._running or not wanted or 2 * wanted <= self._recently_available():
            return True
        shortfall = wanted - available_memory()
        # What running jobs have taken so far is missing from the available memory already.
        return shortfall <= 0 or shortfall <= sum(
            min(estimate, max(self._workers[slot].memory() - before, 0))
            for slot, (estimate, before) in self._running.items()
        )

    def _living_worker(self, slot: int) -> LocalWorker:
        if not self._workers[slot].alive:
            self._workers[slot].reap()
            # If the system refuses a new process, the dead worker fails one job and we try again.
            with suppress(OSError):
                self._workers[slot] = LocalWorker(self._shared_file.descriptors_to_inherit)
        return self._workers[slot]


def _nothing_shared() -> None:
    return None


def _preload(names: Sequence[str], _shared: object) -> None:
    import_modules(names)
