"""Workers that are Ray tasks."""

import math
import pickle
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from automl.workers.base import Job
from automl.workers.environment import WORKER_SETTINGS
from automl.workers.jobs import failure_reply
from automl.workers.last_words import cause_of_death
from automl.workers.local_modules import pickle_with_code
from automl.workers.memory import driver_spared
from automl.workers.pool import Pool, Request
from automl.workers.ray_connection import connection
from automl.workers.ray_import import ray
from automl.workers.ray_loop import Loop
from automl.workers.ray_nodes import Nodes, avoiding, on_node
from automl.workers.ray_task import find_attempt, forget_attempts, make_task, read_last_words
from automl.workers.versions import installed_versions

MOST_ATTEMPTS = 5
"""A job that loses its node this often may be what brings nodes down."""
_START_UP_SECONDS = 60
_MOST_SCOUTS = 1000

_Shared = tuple[str, Any]
"""A name, and a reference to the pickle and its arrays."""


@dataclass(frozen=True)
class _Flight:
    task: Any
    memory: int


class RayWorkers(Pool[_Shared]):
    closing_seconds = 0.6

    def __init__(self, cluster: str, n_jobs: int | None, preload: Sequence[str]) -> None:
        super().__init__(("", [pickle.dumps(None)]))
        self._private = cluster == "local"
        self._cap = n_jobs or math.inf
        self._name = uuid.uuid4().hex
        self._flights: dict[Request[_Shared], _Flight] = {}
        self._variants: dict[int, Any] = {}
        self._scouts: list[Any] = []
        self._scouted: set[str] | None = None
        self._loop = Loop(self._follow_cluster, lambda error: self._break_down(f"Ray failed: {error!r}"))
        with ExitStack() as resources:
            resources.enter_context(driver_spared())
            resources.enter_context(connection(cluster, private_cpus=n_jobs or 1))
            resources.callback(self._loop.stop)
            # Task events feed the dashboard, which a private Ray lacks.
            remote = ray.remote(
                num_cpus=1,
                max_retries=0,
                runtime_env={"env_vars": WORKER_SETTINGS},
                enable_task_events=not self._private,
            )
            self._task = remote(make_task(None if self._private else installed_versions(), tuple(preload)))
            self._post_mortem = remote(read_last_words)
            self._nodes = Nodes()
            self._first_nodes, self._started = set(self._nodes.usable), time.monotonic()
            self._warm_up()
            self._loop.start()
            self._resources = resources.pop_all()

    @property
    def size(self) -> int:
        return max(1, int(min(self._nodes.cpus, self._cap)))

    def _pickle(self, job: Job) -> bytes:
        return pickle_with_code(job)

    def _publish(self, shared: object) -> _Shared:
        # Ray unpacks a task's arguments every time. As bare buffers, that costs nothing.
        arrays: list[pickle.PickleBuffer] = []
        skeleton = memoryview(pickle_with_code(shared, arrays))
        parts = [pickle.PickleBuffer(part) for part in (skeleton, *(array.raw() for array in arrays))]
        return uuid.uuid4().hex, ray.put(parts)

    def _on_queued(self) -> None:
        self._loop.call(self._launch)

    def _stop(self) -> None:
        with self._resources:
            self._loop.stop()
            if not self._private and not self._breakdown and ray.is_initialized():
                with suppress(ray.exceptions.RayError):
                    forget_attempts(self._name)

    def _warm_up(self) -> None:
        """Check each node and start its processes while the caller carries on."""
        for node_id, node in self._nodes.usable.items():
            task = self._task.options(**on_node(node_id))
            for _ in range(math.ceil(self.size * node.cpus / self._nodes.cpus)):
                self._loop.watch(task.remote(), self._on_checked)

    def _launch(self) -> None:
        """Jobs wait in Ray and not here where they can: a free CPU then has no need of the driver."""
        while self._queued and (self._private or len(self._flights) < self._cap):
            request = self._queued.popleft()
            request.attempts += 1
            memory = self._nodes.memory_to_ask(request.needs.memory)
            if memory not in self._variants:
                self._variants[memory] = self._task.options(memory=memory, **avoiding(self._nodes.refused))
            arguments = self._attempt(request), request.pickled_job, request.needs.seconds, *request.shared
            self._flights[request] = flight = _Flight(self._variants[memory].remote(*arguments), memory)
            self._loop.watch(flight.task, partial(self._on_ended, request))

    def _attempt(self, request: Request[_Shared]) -> str:
        return f"{self._name}/{id(request)}/{request.ticket}/{request.attempts}"

    def _on_ended(self, request: Request[_Shared], result: Future[Any]) -> None:
        del self._flights[request]
        errors = ray.exceptions
        match result.exception() or result.result():
            case bytes(reply):
                self._deliver(request.ticket, reply)
            case (node_id, objection):
                self._refuse(node_id, objection)
                self._queued.appendleft(request)
                request.attempts -= 1
            case errors.OutOfMemoryError() as error:
                summary = "WorkerDied: Ray killed the worker because its node ran out of memory"
                self._deliver(request.ticket, failure_reply(f"{summary}\n{error}"))
            case errors.WorkerCrashedError() as error if place := find_attempt(self._attempt(request)):
                task = self._post_mortem.options(num_cpus=0, **on_node(place[0])).remote(place[1])
                self._loop.watch(task, partial(self._on_examined, request, error))
            case error:  # a lost node shows in many forms, and a job's own errors are all in its reply
                self._resubmit(request, error)
        self._launch()

    def _on_examined(self, request: Request[_Shared], crash: Exception, last_words: Future[bytes]) -> None:
        if last_words.exception():
            self._resubmit(request, crash)
            self._launch()
        else:
            otherwise = "exited or was killed, perhaps for lack of memory"
            cause = cause_of_death(last_words.result(), request.needs.seconds, otherwise)
            self._deliver(request.ticket, failure_reply(cause))

    def _resubmit(self, request: Request[_Shared], error: BaseException) -> None:
        if request.attempts < MOST_ATTEMPTS:
            self._queued.appendleft(request)
        else:
            summary = f"JobLost: Ray lost the job {request.attempts} times, last by {type(error).__name__}"
            self._deliver(request.ticket, failure_reply(f"{summary}\n{error}"))

    def _on_checked(self, result: Future[Any]) -> None:
        if not result.exception() and result.result():
            self._refuse(*result.result())

    def _refuse(self, node_id: str, objection: str) -> None:
        if node_id in self._nodes.refused:
            return
        message = f"Ray node {self._nodes.refuse(node_id)} does not match the driver: {objection}."
        self._variants.clear()
        self._scouted = None
        starting = node_id in self._first_nodes and time.monotonic() - self._started < _START_UP_SECONDS
        if starting or not self._nodes.usable:
            self._break_down(f"{message} Install the same versions on every node.")
        else:
            self._warnings.append(f"{message} The search goes on without it.")

    def _follow_cluster(self) -> None:
        if self._private:
            return
        self._nodes.refresh()
        for request, flight in list(self._flights.items()):
            if flight.memory > self._nodes.most_memory:  # the only nodes that could hold it have gone
                self._loop.cancel(self._flights.pop(request).task)
                self._resubmit(request, MemoryError("no node is large enough any more"))
        self._launch()
        if self._flights and self._scouted != self._nodes.usable.keys():
            self._show_demand()

    def _show_demand(self) -> None:
        """Leave tasks that only a new node can run: an autoscaler sees them, and they die with the driver.

        Waiting jobs would not do, as the search submits little more than the present nodes can run.
        """
        for scout in self._scouts:
            self._loop.cancel(scout)
        self._scouted, cpus = set(self._nodes.usable), self._nodes.cpus
        wanted = int(self._cap - cpus) if self._cap < math.inf else max(cpus, 1)
        task = self._task.options(**avoiding(self._scouted | self._nodes.refused))
        self._scouts = [task.remote() for _ in range(min(wanted, _MOST_SCOUTS))]
        for scout in self._scouts:
            self._loop.watch(scout, self._on_checked)
