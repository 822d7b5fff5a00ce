"""What is particular to local processes, and to choosing a pool."""

import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc

import joblib
import numpy as np
import psutil
import pytest
from test_workers import PATIENCE, has_ended, occupy, run, wait_until

from automl.errors import InputError, SearchError
from automl.workers import start_workers
from automl.workers.environment import child_environment


@pytest.fixture(autouse=True)
def no_ray_address(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.mark.parametrize("n_jobs", [0, -2, 1.5, "2", True])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        start_workers(None, n_jobs)


@pytest.mark.parametrize("cluster", ["", 3, True])
def test_bad_cluster(cluster):
    with pytest.raises(InputError, match="cluster"):
        start_workers(cluster, 1)


@pytest.mark.parametrize(("n_jobs", "size"), [(None, 3), (-1, 3), (np.int64(1), 1)])
def test_size(monkeypatch, n_jobs, size):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    with start_workers(None, n_jobs) as workers:
        assert workers.size == size


def test_failure_to_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with pytest.raises(SearchError, match="Could not start"):
        start_workers(None, 1)


def test_preloading_and_noise_at_start_up(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('noise', end='', flush=True)")
    (tmp_path / "only_on_the_drivers_path.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with start_workers(None, 1, preload=["only_on_the_drivers_path", "no_such_module"]) as workers:
        assert run(workers, lambda _: "only_on_the_drivers_path" in sys.modules)[0].value


def test_signals():
    def crash(_):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)

    with start_workers(None, 1) as workers:
        crashed, interrupted = run(workers, crash, lambda _: os.kill(os.getpid(), signal.SIGINT))
    assert crashed.error.splitlines()[0] == "WorkerDied: the worker was killed by SIGSEGV"
    assert interrupted.error is None


def test_an_idle_workers_death_costs_no_job():
    with start_workers(None, 1) as workers:
        pid = run(workers, lambda _: os.getpid())[0].value
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: has_ended(pid) and psutil.Process(pid).num_threads() == 1)
        assert run(workers, lambda _: "fine")[0].value == "fine"


def test_sharing_makes_no_copy_and_no_named_file(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = np.ones(4_000_000)
    with start_workers(None, 1) as workers:
        tracemalloc.start()
        workers.share(table)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < table.nbytes / 10
        assert run(workers, np.sum)[0].value == table.size
        assert list(tmp_path.iterdir()) == []


def test_no_port_is_opened_and_close_leaves_nothing(tmp_path):
    environment, descriptors = dict(os.environ), psutil.Process().num_fds()
    with start_workers(None, 1) as workers:
        pid = occupy(workers, 0, tmp_path)
        assert psutil.Process(pid).net_connections() == []
    workers.close()
    assert not psutil.pid_exists(pid)
    assert workers.collect(0) == []
    assert dict(os.environ) == environment
    assert psutil.Process().num_fds() <= descriptors


UNGUARDED_SCRIPT = """
import os, sys, time
from automl.workers import start_workers

def announce_and_hang(_):
    print(os.getpid(), "ray" in sys.modules)
    time.sleep(600)

workers = start_workers(None, 1)
assert "ray" not in sys.modules
workers.submit(0, announce_and_hang)
print(workers.collect(float("inf")), file=sys.stderr)
"""


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=child_environment()) as driver:
        announcement = driver.stderr.readline()
        driver.kill()
        driver.wait(PATIENCE)
    pid, imported_ray = announcement.split()
    assert imported_ray == "False"
    wait_until(lambda: has_ended(int(pid)))
