"""What every pool must do, checked with real processes."""

import ctypes
import os
import signal
import sys
import threading
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from test_workers_support import gather, has_ended, hold_the_interpreter, run, wait_for_release, wait_until

from automl.errors import SearchError
from automl.workers import Needs, start_workers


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


def test_a_segfault_says_so_and_where(workers):
    def read_address_zero(_):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)

    crashed, other = run(workers, read_address_zero, lambda _: "fine")
    assert crashed.error.splitlines()[0] == "WorkerDied: the worker crashed (Segmentation fault)"
    assert "read_address_zero" in crashed.error
    assert other.value == "fine"


def test_a_job_that_hangs_in_native_code_is_stopped(workers, tmp_path):
    workers.submit(0, partial(hold_the_interpreter, tmp_path / "pid"), Needs(seconds=0.5))
    workers.submit(1, lambda _: "fine")
    hung, other = gather(workers, 2)
    assert hung.error.splitlines()[0] == "JobHung: the job hung, and was stopped after 0.5 s"
    assert "hold_the_interpreter" in hung.error
    assert other.value == "fine"
    wait_until(lambda: has_ended(int((tmp_path / "pid").read_text())))


def test_the_limit_covers_the_job_alone(workers):
    class SlowToLoad:
        def __reduce__(self):
            return time.sleep, (1.2,)

    workers.share(SlowToLoad())
    for ticket in range(3):
        workers.submit(ticket, lambda _: "fine", Needs(seconds=1))
    workers.submit(3, lambda _: time.sleep(1.2) or "fine")
    assert [outcome.value for outcome in gather(workers, 4)] == ["fine"] * 4


def test_jobs_too_large_for_any_machine_run_one_at_a_time(workers):
    def span(_):
        return time.time(), time.sleep(0.2), time.time()

    for ticket in range(3):
        workers.submit(ticket, span, Needs(memory=1 << 60))
    spans = sorted(outcome.value for outcome in gather(workers, 3))
    assert all(earlier[-1] <= later[0] for earlier, later in pairwise(spans))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_kernel_would_kill_a_worker_before_the_driver(workers):
    assert run(workers, lambda _: int(Path("/proc/self/oom_score_adj").read_text()))[0].value == 1000


def test_the_queue_drains_in_order_without_collecting(workers, tmp_path):
    for ticket in (100, 101):
        workers.submit(ticket, partial(wait_for_release, tmp_path / str(ticket)))
    wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
    log = tmp_path / "order"
    log.touch()
    for ticket in range(5):
        workers.submit(ticket, lambda _, ticket=ticket: log.write_text(log.read_text() + str(ticket)))
    assert workers.collect(0.2) == []
    assert log.read_text() == ""

    (tmp_path / "100").unlink()
    wait_until(lambda: log.read_text() == "01234")
    (tmp_path / "101").unlink()
    assert [outcome.ticket for outcome in gather(workers, 7)] == [0, 1, 2, 3, 4, 100, 101]
