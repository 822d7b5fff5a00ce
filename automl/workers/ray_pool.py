"""Workers that are Ray tasks."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import Any

from automl.workers.environment import WORKER_SETTINGS
from automl.workers.jobs import SharedLoader, WorkerDied, run_job
from automl.workers.pool import Pool, Worker
from automl.workers.ray_connection import connection
from automl.workers.ray_import import ray


class RayWorkers(Pool):
    closing_seconds = 0.6

    def __init__(self, cluster: str, size: int | None, preload: Sequence[str]) -> None:
        with ExitStack() as resources:
            resources.enter_context(connection(cluster, private_cpus=size or 1))
            # An autoscaling cluster may have no CPUs until it sees a task.
            size = size or max(1, int(ray.cluster_resources().get("CPU", 0)))
            self._task = ray.remote(num_cpus=1, max_retries=0, runtime_env={"env_vars": WORKER_SETTINGS})(
                run_job
            )
            self._resources = resources.pop_all()
        super().__init__(size, preload)

    def _new_worker(self) -> Worker:
        return _TaskSlot(self._task)

    def _publish(self, shared: object) -> SharedLoader:
        # Inside a partial the reference stays a reference: Ray would unpickle a bare one for every task.
        return partial(_load, ray.put(shared))

    def _release(self) -> None:
        self._resources.close()


class _TaskSlot(Worker):
    """The right to have one task in Ray. Ray chooses its process, and replaces processes that die."""

    def __init__(self, task: Any) -> None:
        self._task = task
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._in_flight: Any = None
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed

    def run(self, load_shared: SharedLoader, pickled_job: bytes) -> bytes:
        # A thread must not be inside Ray when it shuts down, hence the lock, and an event for ray.get.
        with self._lock:
            if self._killed:
                raise WorkerDied("the worker was stopped")
            self._wake.clear()
            self._in_flight = self._task.remote(load_shared, pickled_job)
            reply = self._in_flight.future()
        reply.add_done_callback(lambda _: self._wake.set())
        self._wake.wait()
        with self._lock:
            self._in_flight = None
        try:
            return reply.result(timeout=0)
        except ray.exceptions.WorkerCrashedError as error:
            raise WorkerDied("the Ray worker crashed or was killed") from error

    def kill(self) -> None:
        with self._lock:
            self._killed = True
            self._wake.set()
            if self._in_flight is not None and ray.is_initialized():
                # Only a forced cancel interrupts native code.
                ray.cancel(self._in_flight, force=True)

    def reap(self) -> None:
        pass


@lru_cache(maxsize=1)
def _load(reference: Any) -> object:
    return ray.get(reference)
