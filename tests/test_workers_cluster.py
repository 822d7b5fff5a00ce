"""A real cluster whose head has no CPUs, and whose nodes come and go. The tests share it, and one node."""

import importlib.metadata
import pickle
import sys
import threading
import time
from concurrent.futures import Future
from functools import partial

import pytest
from test_workers_support import gather, run, wait_until

from automl.errors import AutoMLWarning, InputError, SearchError
from automl.workers import Needs, start_workers
from automl.workers.local_modules import pickle_with_code
from automl.workers.ray_connection import connection
from automl.workers.ray_import import ray
from automl.workers.ray_pool import MOST_ATTEMPTS
from benchmarks.cluster import can_hide_folders, running_cluster
from benchmarks.cluster_faults import Workload, under_faults, without_shared_disk


@pytest.fixture(scope="module")
def cluster():
    # On one connection Ray reuses worker processes from test to test.
    with running_cluster() as cluster, connection(cluster.address, private_cpus=0):
        yield cluster


@pytest.fixture(scope="module")
def lasting_nodes():
    return []


@pytest.fixture
def nodes(cluster, lasting_nodes):
    """A list of the cluster's one node with a CPU."""
    if not lasting_nodes:
        lasting_nodes.append(cluster.add_node())
    wait_for_cpus(1)
    return lasting_nodes


def wait_for_cpus(count):
    wait_until(lambda: sum(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]) == count)


def node_id(_):
    return sys.modules["ray"].get_runtime_context().get_node_id()


def stall_on(doomed, folder, shared):
    (folder / node_id(None)).touch()
    time.sleep(600 * (node_id(None) == doomed))
    return node_id(None), shared


def unmet_demand():
    """How many tasks an autoscaler would see waiting."""
    from ray.autoscaler.v2.sdk import get_cluster_resource_state

    state = get_cluster_resource_state(ray._private.worker.global_worker.gcs_client)
    return sum(request.count for request in state.pending_resource_requests)


@pytest.mark.skipif(not can_hide_folders(), reason="unshare is not permitted here")
def test_a_node_needs_neither_the_run_folder_nor_the_metrics_module(cluster, lasting_nodes):
    while lasting_nodes:
        lasting_nodes.pop().kill()
    wait_for_cpus(0)
    assert without_shared_disk(cluster, Workload(2, 200, ["linear"]), cpus=1).flaws == []


def test_an_empty_cluster_shows_demand_and_uses_the_node_that_comes(cluster, lasting_nodes):
    while lasting_nodes:
        lasting_nodes.pop().kill()
    wait_for_cpus(0)
    with start_workers(cluster.address, 5) as workers:
        assert workers.size == 1
        workers.submit(0, node_id, Needs(seconds=1, memory=1 << 60))
        wait_until(lambda: unmet_demand() >= 5)
        lasting_nodes.append(cluster.add_node())
        assert gather(workers, 1)[0].value == lasting_nodes[0].id
        wait_until(lambda: unmet_demand() == 4)
    wait_until(lambda: unmet_demand() == 0)


def test_a_lost_nodes_job_runs_elsewhere_even_if_it_asked_for_that_nodes_memory(cluster, nodes, tmp_path):
    with start_workers(cluster.address, None) as workers:
        workers.share("table")
        large = cluster.add_node(memory=16 << 30)
        wait_until(lambda: workers.size == 2)
        with start_workers(cluster.address, 1) as capped:
            assert capped.size == 1
        for ticket in range(2):
            workers.submit(ticket, partial(stall_on, large.id, tmp_path), Needs(memory=8 << 30))
        wait_until((tmp_path / large.id).exists)
        large.kill()
        assert [outcome.value for outcome in gather(workers, 2)] == [(nodes[0].id, "table")] * 2
        assert workers.size == 1
        assert workers.collect(0.2) == []


@pytest.mark.parametrize(
    ("error", "summary", "attempts"),
    [
        (ray.exceptions.NodeDiedError("gone"), "5 times, last by NodeDiedError", MOST_ATTEMPTS),
        (ray.exceptions.OutOfMemoryError("full"), "its node ran out of memory", 1),
    ],
)
def test_how_often_a_job_is_tried(cluster, nodes, monkeypatch, error, summary, attempts):
    failed, tasks = Future(), []
    failed.set_exception(error)
    with start_workers(cluster.address, None) as workers:
        monkeypatch.setattr(workers._loop, "watch", lambda task, done: (tasks.append(task), done(failed)))
        assert summary in run(workers, node_id)[0].error.splitlines()[0]
    assert len(tasks) == attempts


def test_a_node_with_another_version_is_named_and_gives_no_results(cluster, nodes, tmp_path):
    (tmp_path / "scipy-0.1.dist-info").mkdir()
    (tmp_path / "scipy-0.1.dist-info/METADATA").write_text("Name: scipy\nVersion: 0.1\n")
    import_path = f"{tmp_path}:{':'.join(sys.path)}"
    with start_workers(cluster.address, None) as workers:
        odd = cluster.add_node(memory=16 << 30, settings={"PYTHONPATH": import_path})
        complaint = (
            f"{odd.id[:8]}.*scipy is 0.1 there and {importlib.metadata.version('scipy')} on the driver"
        )
        wait_until(lambda: workers.size == 2)
        workers.submit(0, node_id, Needs(memory=8 << 30))
        with pytest.warns(AutoMLWarning, match=complaint):
            assert gather(workers, 1)[0].value == nodes[0].id
        assert workers.size == 1
    with pytest.raises(SearchError, match=complaint), start_workers(cluster.address, None) as workers:
        workers.collect(60)
    odd.kill()


def test_an_existing_connection_is_used_and_stays_open(nodes, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with start_workers(None, 1) as workers:
        assert run(workers, node_id)[0].value == nodes[0].id
    with pytest.raises(InputError, match="already connected"):
        start_workers("local", 1)
    assert ray.is_initialized()


def test_a_search_outlives_a_worker_and_its_only_node(cluster, nodes):
    findings = under_faults(cluster, nodes, ["worker", "node"], Workload(8, 300, ["linear"]), seed=0)
    assert findings.flaws == []


LOCK = threading.Lock()


def locked(_):
    return LOCK.locked()


def test_code_that_cannot_travel_goes_by_name():
    assert b"get_runtime_context" in pickle_with_code(node_id)
    assert pickle.loads(pickle_with_code(locked)) is locked
