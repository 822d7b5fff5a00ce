"""What every pool must do, checked with real processes."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from automl.errors import SearchError
from automl.workers import start_workers

PATIENCE = 60


@pytest.fixture(scope="module", params=[None, "local"], ids=["processes", "ray"])
def pool(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        workers = start_workers(request.param, 2, preload=["colorsys"])
    with workers:
        yield workers


@pytest.fixture
def workers(pool):
    pool.share(None)
    yield pool
    assert pool.collect(0) == []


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


def occupy(workers, ticket, folder):
    """Start a job that never ends, and give its process id."""
    path = Path(folder) / f"pid-{ticket}"
    workers.submit(ticket, lambda _: (path.write_text(str(os.getpid())), time.sleep(600)))
    wait_until(lambda: path.exists() and path.read_text())
    return int(path.read_text())


def test_jobs_see_the_shared_object(workers):
    workers.share({"rows": np.arange(6.0).reshape(2, 3).T, "none": np.empty(0), "scale": lambda x: 2 * x})
    outcomes = run(workers, *(lambda s, row=row: s["scale"](s["rows"][row].sum()) for row in range(3)))
    assert workers.size == 2
    assert [(o.ticket, o.value, o.error) for o in outcomes] == [(0, 6, None), (1, 10, None), (2, 14, None)]


def test_shared_arrays_are_read_only(workers):
    workers.share(np.zeros(1000))
    (outcome,) = run(workers, lambda shared: shared.fill(1))
    assert "read-only" in outcome.error


def test_a_workers_copy_lives_on_between_jobs(workers):
    workers.share([])
    outcomes = run(workers, *[lambda seen: (seen.append(1), os.getpid(), len(seen))[1:]] * 12)
    pids = [outcome.value[0] for outcome in outcomes]
    assert len(set(pids)) < 12
    for pid in set(pids):
        counts = sorted(count for owner, count in (o.value for o in outcomes) if owner == pid)
        assert counts == list(range(1, pids.count(pid) + 1))


def test_large_results_arrive_whole(workers):
    (outcome,) = run(workers, lambda _: np.arange(4_000_000))
    np.testing.assert_array_equal(outcome.value, np.arange(4_000_000))


def test_workers_are_single_threaded(workers):
    def thread_counts(_):
        from threadpoolctl import threadpool_info

        return {library["num_threads"] for library in threadpool_info()}, os.environ["OMP_NUM_THREADS"]

    libraries, openmp = run(workers, thread_counts)[0].value
    assert libraries <= {1}
    assert openmp == "1"


def test_stray_output_is_harmless(workers):
    assert run(workers, lambda _: os.write(1, b"noise\n"))[0].value == 6


def test_an_exception_gives_a_summary_and_a_traceback(workers):
    def fail(_):
        raise ValueError("bad\nin detail")

    failed, exited = run(workers, fail, lambda _: sys.exit(3))
    assert failed.error.splitlines()[0] == "ValueError: bad"
    assert "in fail" in failed.error
    assert "in detail" in failed.error
    assert exited.error.startswith("SystemExit: 3")


def test_what_cannot_be_pickled_is_an_error(workers):
    class Unloadable:
        def __reduce__(self):
            return int, ("not a number",)

    lock, unloadable = threading.Lock(), Unloadable()
    jobs = [lambda _: lock, lambda _: threading.Lock(), lambda _: unloadable, lambda _: Unloadable()]
    causes = [outcome.error.partition(":")[0] for outcome in run(workers, *jobs)]
    assert causes == ["TypeError", "TypeError", "ValueError", "ValueError"]
    with pytest.raises(SearchError, match="send the data"):
        workers.share(lock)


def test_a_death_costs_one_job_and_is_not_retried(workers, tmp_path):
    def die(_):
        (tmp_path / str(os.getpid())).touch()
        os.kill(os.getpid(), signal.SIGKILL)

    died, *others = run(workers, die, *[lambda _: "fine"] * 4)
    assert died.error.startswith("WorkerDied: ")
    assert [outcome.value for outcome in others] == ["fine"] * 4
    assert len(list(tmp_path.iterdir())) == 1


def test_queueing_and_cancelling(workers, tmp_path):
    first, second = occupy(workers, 100, tmp_path), occupy(workers, 101, tmp_path)
    log = tmp_path / "order"
    log.touch()
    for ticket in range(5):
        workers.submit(ticket, lambda _, ticket=ticket: log.write_text(log.read_text() + str(ticket)))
    assert workers.collect(0.2) == []
    assert log.read_text() == ""

    workers.cancel(2)
    workers.cancel(100)
    # Without a call to collect, the queue still drains, in order, through the one replaced worker.
    wait_until(lambda: log.read_text() == "0134")
    assert [outcome.ticket for outcome in gather(workers, 4)] == [0, 1, 3, 4]

    workers.cancel(101)
    workers.cancel(999)
    wait_until(lambda: has_ended(first) and has_ended(second))
