"""Which nodes of a Ray cluster can run jobs, and what to ask of them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from automl.workers.ray_import import ray

_NODE_ID = "ray.io/node-id"
_MEMORY_STEP = 256 << 20
# Ray's own processes may hold some of a node's memory for good.
_LARGEST_MEMORY_SHARE = 0.9


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int
    memory: int


class Nodes:
    def __init__(self) -> None:
        self.usable: dict[str, Node] = {}
        """By id: those that are alive, have CPUs and are not refused."""
        self.refused: frozenset[str] = frozenset()
        self.cpus = 0
        self.most_memory = 0
        """That one task can ask for and still be placed."""
        self.refresh()

    def refresh(self) -> None:
        nodes = {node["NodeID"]: _read(node) for node in ray.nodes() if node["Alive"]}
        self.usable = {key: node for key, node in nodes.items() if node.cpus and key not in self.refused}
        self.cpus = sum(node.cpus for node in self.usable.values())
        largest = max((node.memory for node in self.usable.values()), default=0)
        self.most_memory = int(_LARGEST_MEMORY_SHARE * largest)

    def refuse(self, node_id: str) -> str:
        """Use a node no more, and give its name."""
        self.refresh()
        node = self.usable.get(node_id)
        self.refused |= {node_id}
        self.refresh()
        return node.name if node else node_id

    def memory_to_ask(self, estimate: int) -> int:
        # Ray keeps a queue and leases for each distinct request, so round up to a few of them.
        step = max(1 << int(estimate).bit_length() >> 3, _MEMORY_STEP)
        return min(math.ceil(estimate / step) * step, self.most_memory)


def on_node(node_id: str) -> dict[str, Any]:
    """The options of a task that fails if the node is gone."""
    affinity = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"scheduling_strategy": affinity}


def avoiding(node_ids: Iterable[str]) -> dict[str, Any]:
    listed = ",".join(sorted(node_ids))
    return {"label_selector": {_NODE_ID: f"!in({listed})"}} if listed else {}


def _read(node: dict[str, Any]) -> Node:
    resources = node["Resources"]
    name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}, id {node['NodeID'][:8]})"
    return Node(name, int(resources.get("CPU", 0)), int(resources.get("memory", 0)))
