"""A real Ray cluster for tests, with the protections of `cluster="local"`."""

import sys
import tempfile
import time
from contextlib import contextmanager

# What ray.cluster_utils does to add a node; `ray start` does not add nodes on loopback.
JOIN_AS_NODE = """
import sys
from ray._private.node import Node
from ray._private.parameter import RayParams

settings = RayParams(
    gcs_address=sys.argv[1], num_cpus=1, num_gpus=0, object_store_memory=150 << 20,
    node_manager_port=0, min_worker_port=0, max_worker_port=0, include_log_monitor=False,
)
node = Node(settings, head=False)
sys.stdin.read()
"""


@contextmanager
def two_node_cluster():
    """Yield the address of two nodes with one CPU each, which this process and its children can join."""
    from automl.workers.ray_connection import connection
    from automl.workers.ray_import import ray
    from automl.workers.ray_private import private_cluster, process_group

    with private_cluster(cpus=1) as head, tempfile.TemporaryFile() as log:
        command = [sys.executable, "-c", JOIN_AS_NODE, head.address]
        with process_group(command, head.environment, log) as node:
            with connection(head.address, private_cpus=0):
                deadline = time.monotonic() + 90
                while ray.cluster_resources().get("CPU") != 2:
                    if node.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise RuntimeError(f"The second node did not join:\n{log.read().decode()}")
                    time.sleep(0.1)
            yield head.address
