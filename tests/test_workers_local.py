"""What is particular to local processes, and to choosing a pool."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from functools import partial

import joblib
import numpy as np
import psutil
import pytest
from test_workers_support import PATIENCE, gather, has_ended, hold_the_interpreter, pid_in, run, wait_until

from automl.errors import InputError, SearchError
from automl.workers import Needs, start_workers
from automl.workers.environment import child_environment
from automl.workers.memory import available_memory, driver_spared
from automl.workers.ray_job import vanishes_with_job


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


@pytest.fixture(scope="module")
def one_worker():
    """Started from a thread that then ends, which must not take the worker with it."""
    pools = []
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        thread = threading.Thread(target=lambda: pools.append(start_workers(None, 1)))
        thread.start()
        thread.join()
    with pools[0] as workers:
        yield workers


def test_ctrl_c_does_not_reach_a_job(one_worker):
    assert run(one_worker, lambda _: os.kill(os.getpid(), signal.SIGINT))[0].error is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the limit")
def test_a_refused_allocation_costs_one_job(one_worker):
    def allocate(_):
        import resource

        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (50 << 20), limits[1]))
        try:
            return len(bytearray(200 << 20))
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)

    failed, other = run(one_worker, allocate, lambda _: "fine")
    assert failed.error.startswith("MemoryError")
    assert other.value == "fine"


def test_an_idle_workers_death_costs_no_job(one_worker):
    pid = run(one_worker, lambda _: os.getpid())[0].value
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_ended(pid) and psutil.Process(pid).num_threads() == 1)
    assert run(one_worker, lambda _: "fine")[0].value == "fine"


def test_jobs_run_together_only_if_they_fit_together(monkeypatch, tmp_path):
    def meet(name, _):
        (tmp_path / name).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)

    def span(_):
        return time.time(), time.sleep(0.2), time.time()

    monkeypatch.setattr("automl.workers.local.available_memory", lambda: 10 << 30)
    with start_workers(None, 2) as workers:
        for ticket in range(2):
            workers.submit(ticket, partial(meet, str(ticket)), Needs(memory=5 << 30))
        assert [outcome.error for outcome in gather(workers, 2)] == [None, None]
        for ticket in range(2):
            workers.submit(ticket, span, Needs(memory=6 << 30))
        first, second = gather(workers, 2)
    assert first.value[-1] <= second.value[0]


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        (
            "5:cpu:/\n4:memory:/hidden/container",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_available_memory_respects_a_containers_limit(tmp_path, membership, folder, names):
    assert available_memory(tmp_path) > 1000
    limit, usage, idle_cache = names
    files = {
        "proc/self/cgroup": membership,
        "sys/fs/cgroup/job/step/memory.max": "max",
        f"sys/fs/cgroup/{folder}/{limit}": "1000\n",
        f"sys/fs/cgroup/{folder}/{usage}": "700\n",
        f"sys/fs/cgroup/{folder}/memory.stat": f"anon 600\n{idle_cache} 100\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_memory(tmp_path) == 400


@pytest.mark.parametrize(("inherited", "during"), [("1000", "300"), ("500", "500")])
def test_a_driver_started_by_a_ray_worker_is_not_killed_first(tmp_path, inherited, during):
    own, first = (tmp_path / "proc" / process / "oom_score_adj" for process in ("self", "1"))
    for path, score in ((own, inherited), (first, "300")):
        path.parent.mkdir(parents=True)
        path.write_text(score)
    with driver_spared(tmp_path):
        assert own.read_text() == during
    assert own.read_text() == inherited


def test_a_relative_folder_in_a_ray_job_vanishes_unless_it_links_out(tmp_path, monkeypatch):
    job = tmp_path / "session_1/runtime_resources/working_dir_files/_ray_pkg_1"
    job.mkdir(parents=True)
    (job / "kept").symlink_to(tmp_path)
    monkeypatch.chdir(job)
    assert vanishes_with_job("runs/churn")
    assert not vanishes_with_job("kept/churn")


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
        workers.submit(0, partial(hold_the_interpreter, tmp_path / "pid"))
        pid = pid_in(tmp_path / "pid")
        assert psutil.Process(pid).net_connections() == []
    workers.close()
    assert not psutil.pid_exists(pid)
    assert workers.collect(0) == []
    assert dict(os.environ) == environment
    assert psutil.Process().num_fds() <= descriptors


SPAWNING_SCRIPT = """
import multiprocessing
from automl.workers import start_workers

def answer(_):
    return 42

def ask():
    with start_workers(None, 1) as workers:
        workers.submit(0, answer)
        print(workers.collect(90)[0].value)

if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=ask).start()
"""


def test_a_scripts_code_reaches_the_workers_from_a_spawned_process(tmp_path):
    (script := tmp_path / "script.py").write_text(SPAWNING_SCRIPT)
    assert subprocess.check_output([sys.executable, script], env=child_environment(), text=True) == "42\n"


UNGUARDED_SCRIPT = """
import ctypes, os, subprocess, sys
from automl.workers import start_workers

def announce_and_hang(_):
    print("ray" in sys.modules, os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
    ctypes.PyDLL(None).sleep(600)

workers = start_workers(None, 1)
assert "ray" not in sys.modules
workers.submit(0, announce_and_hang)
print(workers.collect(float("inf")), file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end native code this way")
def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=child_environment()) as driver:
        announcement = driver.stderr.readline()
        driver.kill()
        driver.wait(PATIENCE)
    imported_ray, *pids = announcement.split()
    assert imported_ray == "False"
    wait_until(lambda: all(has_ended(int(pid)) for pid in pids))
