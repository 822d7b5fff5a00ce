"""Real searches on a real Ray cluster while its workers and nodes are killed. Exits with 1 on any flaw.

python -m benchmarks.cluster_faults --seeds 1

A seed takes about six minutes, nearly all of it spent waiting for Ray to notice a dead node.
"""

import argparse
import importlib
import random
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from automl import AutoMLWarning, AutoModel, Metric
from automl.workers import start_workers
from automl.workers.ray_pool import RayWorkers
from benchmarks.cluster import Cluster, Node, can_hide_folders, running_cluster
from benchmarks.tables import markdown

_METRIC_MODULE = """
POWER = 1.5

def miss(truth, predicted):
    return abs(truth - predicted) ** POWER

def mean_miss(truth, predicted):
    return miss(truth, predicted).mean()
"""


@dataclass(frozen=True)
class Workload:
    trials: int = 20
    rows: int = 1000
    families: Sequence[str] = ("lightgbm", "linear")


@dataclass
class Findings:
    submitted: list[int] = field(default_factory=list)
    answered: list[int] = field(default_factory=list)
    resubmitted: int = 0
    killed: Counter[str] = field(default_factory=Counter)
    failed_trials: int = 0
    flaws: list[str] = field(default_factory=list)

    def require(self, holds: object, flaw: str) -> None:
        if not holds:
            self.flaws.append(flaw)


def under_faults(
    cluster: Cluster, nodes: list[Node], faults: Sequence[str], workload: Workload, seed: int
) -> Findings:
    """Each fault kills a "worker" or a "node". A killed node is replaced, in `nodes` too."""
    findings, ended = Findings(), threading.Event()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as background:
        # Counted in finished jobs, the moments fall inside the search on a machine of any speed.
        chance = random.Random(seed)
        moments = sorted(chance.randint(1, 2 * workload.trials) for _ in faults)
        plan = list(zip(moments, chance.sample(faults, len(faults)), strict=True))
        striking = background.submit(_strike, cluster, nodes, plan, chance, findings, ended)
        try:
            _fit_and_check(cluster, Path(folder), "rmse", workload, seed, findings)
        finally:
            ended.set()
        striking.result()
    findings.require(findings.killed == Counter(faults), "the search ended before all its faults")
    return findings


def without_shared_disk(cluster: Cluster, workload: Workload, cpus: int = 2) -> Findings:
    """Adds the cluster's only CPUs, on a node that sees neither the run folder nor the metric's module."""
    findings = Findings()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "drivers_metric.py").write_text(_METRIC_MODULE)
        node = cluster.add_node(cpus, hidden=folder)
        with start_workers(cluster.address, None) as workers:
            workers.submit(0, lambda _: list(folder.iterdir()))
            findings.require(workers.collect(90)[0].value == [], "the node can see the driver's folder")
        with patch.object(sys, "path", [name, *sys.path]):
            module = importlib.import_module("drivers_metric")
        try:
            metric = Metric(module.mean_miss, greater_is_better=False, needs="value")
            _fit_and_check(cluster, folder, metric, workload, 0, findings)
        finally:
            del sys.modules[module.__name__]
            node.kill()
    return findings


def _strike(
    cluster: Cluster,
    nodes: list[Node],
    plan: Sequence[tuple[int, str]],
    chance: random.Random,
    findings: Findings,
    ended: threading.Event,
) -> None:
    for moment, fault in plan:
        while len(findings.answered) < moment and not ended.wait(0.01):
            pass
        time.sleep(chance.uniform(0, 0.05))
        while not (busy := [(node, worker) for node in nodes for worker in node.busy_workers()]):
            if ended.wait(0.01):
                return
        node, worker = chance.choice(busy)
        findings.killed[fault] += 1
        if fault == "worker":
            worker.kill()
        else:
            node.kill()
            nodes.remove(node)
            nodes.append(cluster.add_node())


def _fit_and_check(
    cluster: Cluster, folder: Path, metric: Any, workload: Workload, seed: int, findings: Findings
) -> None:
    frame = _table(workload.rows, seed)
    model = AutoModel(
        metric,
        time_budget=None,
        max_trials=workload.trials,
        families=workload.families,
        space={"lightgbm": {"rounds": 150}},
        cluster=cluster.address,
        run_dir=folder / "run",
        random_state=seed,
        verbose=False,
    )
    with _recording(findings), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", AutoMLWarning)
        model.fit(frame)
    loaded = AutoModel.load(folder / "run")
    board = loaded.leaderboard()
    trials = board[~board["name"].str.endswith("_stacker")]
    errors = trials.loc[trials["status"] == "failed", "error"]
    findings.failed_trials = len(errors)

    require = findings.require
    require(not any("ended early" in str(warning.message) for warning in warned), "the search ended early")
    require(sorted(findings.answered) == sorted(findings.submitted), "a job has no outcome, or two")
    require(len(trials) == workload.trials, f"{len(trials)} trials are listed, not {workload.trials}")
    require(board["name"].is_unique, "a trial is listed twice")
    require((trials["status"] != "unfinished").all(), "a trial is unfinished")
    blameless = errors.str.startswith("WorkerDied").all() and len(errors) <= findings.killed["worker"]
    require(blameless, f"trials failed though their worker was not killed: {list(errors)}")
    require(np.array_equal(loaded.predict(frame), model.predict(frame)), "the folder holds another model")
    require(np.corrcoef(loaded.predict(frame), frame["target"])[0, 1] > 0.7, "the model has not learnt")


@contextmanager
def _recording(findings: Findings) -> Iterator[None]:
    submit, collect, resubmit = RayWorkers.submit, RayWorkers.collect, RayWorkers._resubmit

    def noting_submit(workers: RayWorkers, ticket: int, *rest: Any) -> None:
        findings.submitted.append(ticket)
        submit(workers, ticket, *rest)

    def noting_collect(workers: RayWorkers, timeout: float) -> Any:
        outcomes = collect(workers, timeout)
        findings.answered += [outcome.ticket for outcome in outcomes]
        return outcomes

    def noting_resubmit(*arguments: Any) -> None:
        findings.resubmitted += 1
        resubmit(*arguments)

    with patch.multiple(RayWorkers, submit=noting_submit, collect=noting_collect, _resubmit=noting_resubmit):
        yield


def _table(rows: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(rows, 6)), columns=list("abcdef"))
    return frame.assign(target=2 * frame["a"] + frame["b"] * frame["c"] + generator.normal(0, 0.5, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--trials", type=int, default=Workload.trials)
    options = parser.parse_args()
    workload, runs = Workload(options.trials), {}
    with running_cluster(quick_detection=False) as cluster:
        nodes = [cluster.add_node(), cluster.add_node()]
        for seed in range(options.seeds):
            # Where no worker is killed by itself, no trial at all may fail.
            for faults in (["node"] * 2, ["node"] * 2 + ["worker"] * 3):
                name = f"{' and '.join(sorted(set(faults)))} kills, seed {seed}"
                runs[name] = under_faults(cluster, nodes, faults, workload, seed)
    if can_hide_folders():
        with running_cluster() as cluster:
            runs["no shared disk"] = without_shared_disk(cluster, workload)
    else:
        print("Skipping the run without a shared disk: unshare is not permitted here.", file=sys.stderr)
    header = ["Run", "Jobs", "Nodes killed", "Workers killed", "Resubmitted", "Failed trials", "Flaws"]
    rows = []
    for name, run in runs.items():
        counts = len(run.answered), run.killed["node"], run.killed["worker"], run.resubmitted
        rows.append([name, *map(str, (*counts, run.failed_trials)), "; ".join(run.flaws) or "none"])
    print(markdown(header, rows))
    sys.exit(any(run.flaws for run in runs.values()))


if __name__ == "__main__":
    main()
