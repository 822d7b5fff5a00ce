from collections import deque

import cloudpickle
import pytest
from threadpoolctl import threadpool_limits

from automl.workers import Workers
from automl.workers.jobs import read_reply, run_job


class InProcessWorkers(Workers):
    """Runs the real jobs here, which saves each test the two seconds that processes take to start."""

    size = 2

    def __init__(self, *_):
        self._queue = deque()

    def share(self, shared):
        self._shared = shared

    def submit(self, ticket, job, needs=None):
        self._queue.append((ticket, job))

    def withdraw(self, ticket):
        return False

    def collect(self, timeout):
        ticket, job = self._queue.popleft()
        return [read_reply(ticket, run_job(lambda: self._shared, cloudpickle.dumps(job)))]

    def close(self):
        self._queue.clear()


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr("automl.search.case.start_workers", InProcessWorkers)
    with threadpool_limits(1):
        yield
