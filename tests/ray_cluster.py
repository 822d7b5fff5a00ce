"""A real Ray cluster for tests, with the protections of `cluster="local"`."""

from contextlib import contextmanager


@contextmanager
def two_node_cluster():
    """Yield the address of two nodes with one CPU each, which this process and its children can join."""
    from benchmarks.cluster import running_cluster

    with running_cluster(head_cpus=1) as cluster:
        cluster.add_node()
        yield cluster.address
