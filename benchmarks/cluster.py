"""A real Ray cluster on this machine, with the protections of `cluster="local"`, whose nodes come and go."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from automl.workers.ray_private import PrivateCluster, private_cluster, process_group

# What ray.cluster_utils does to add a node; `ray start` does not add nodes on loopback.
_JOIN_AS_NODE = """
import pathlib, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

address, cpus, memory, ready = sys.argv[1:]
settings = RayParams(
    gcs_address=address, num_cpus=int(cpus), num_gpus=0, memory=int(memory), object_store_memory=200 << 20,
    node_manager_port=0, min_worker_port=0, max_worker_port=0, include_log_monitor=False,
)
node = Node(settings, head=False)
pathlib.Path(ready).write_text(node.node_id)
sys.stdin.read()
"""
_IN_OWN_MOUNTS = ("unshare", "-Urm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"')
_JOIN_SECONDS = 90
# By default Ray takes a quarter of a minute to declare a node dead.
_QUICK_DETECTION = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "200"}


@dataclass(frozen=True)
class Node:
    id: str
    leader: psutil.Process

    def busy_workers(self) -> list[psutil.Process]:
        busy = []
        for process in self.leader.children(recursive=True):
            with suppress(psutil.Error):
                if "automl_job" in " ".join(process.cmdline()):
                    busy.append(process)
        return busy

    def kill(self) -> None:
        """As a power cut would: workers first, so that Ray may well see their deaths before the node's."""
        with suppress(psutil.NoSuchProcess):
            for process in [*self.busy_workers(), *self.leader.children(recursive=True), self.leader]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


class Cluster:
    def __init__(self, head: PrivateCluster, resources: ExitStack) -> None:
        self.address = head.address
        self._environment, self._resources = head.environment, resources

    def add_node(
        self,
        cpus: int = 1,
        memory: int = 4 << 30,
        settings: Mapping[str, str] | None = None,
        hidden: Path | None = None,
    ) -> Node:
        """Start a node with these further environment variables, to which the `hidden` folder is empty."""
        folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        ready, log = folder / "ready", folder / "log"
        ready.touch()
        command = [sys.executable, "-c", _JOIN_AS_NODE, self.address, str(cpus), str(memory), str(ready)]
        if hidden:
            command = [*_IN_OWN_MOUNTS, str(hidden), *command]
        with log.open("wb") as output:
            environment = {**self._environment, **(settings or {})}
            process = self._resources.enter_context(process_group(command, environment, output))
        deadline = time.monotonic() + _JOIN_SECONDS
        while not (node_id := ready.read_text()):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"A node did not join:\n{log.read_text()}")
            time.sleep(0.05)
        node = Node(node_id, psutil.Process(process.pid))
        self._resources.callback(node.kill)
        return node


@contextmanager
def running_cluster(head_cpus: int = 0, *, quick_detection: bool = True) -> Iterator[Cluster]:
    """A head that this process and its children can join."""
    with ExitStack() as resources:
        resources.enter_context(patch.dict(os.environ, _QUICK_DETECTION if quick_detection else {}))
        yield Cluster(resources.enter_context(private_cluster(head_cpus)), resources)


def can_hide_folders() -> bool:
    with tempfile.TemporaryDirectory() as folder, suppress(FileNotFoundError):
        return subprocess.run([*_IN_OWN_MOUNTS, folder, "true"], capture_output=True).returncode == 0
    return False
