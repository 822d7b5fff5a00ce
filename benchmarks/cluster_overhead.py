"""What Ray costs, against local workers on the same cores. Run it on an otherwise idle machine.

python -m benchmarks.cluster_overhead jobs
python -m benchmarks.cluster_overhead trials train.parquet --target churn --budget 300
python -m benchmarks.cluster_overhead trials train.parquet --target churn --same 200
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from automl import AutoModel
from automl.workers import Needs, Workers, start_workers
from benchmarks.tables import markdown

_POOLS = {"local": None, "Ray": "local"}
_JOBS = 300
_JOBS_IN_FLIGHT = 6


def job_costs(cores: int) -> Iterator[list[str]]:
    """Jobs that do nothing but reply, so that all their cost is overhead."""
    for name, cluster in _POOLS.items():
        with start_workers(cluster, cores) as workers:
            workers.share([np.ones(100_000) for _ in range(30)])
            _run_jobs(workers, 0)
            for kilobytes in (1, 300, 5000):
                before = np.array([time.perf_counter(), time.process_time(), _children_seconds()])
                _run_jobs(workers, kilobytes)
                after = np.array([time.perf_counter(), time.process_time(), _children_seconds()])
                yield [name, str(kilobytes), *(f"{1000 * spent / _JOBS:.2f}" for spent in after - before)]


def searches(frame: pd.DataFrame, model: AutoModel, runs: Path | None) -> Iterator[list[str]]:
    """A timed search adapts, so its count of trials varies widely. An untimed one repeats its trials."""
    for name, cluster in _POOLS.items():
        started = time.perf_counter()
        fitted = replace(model, cluster=cluster, run_dir=runs and runs / name).fit(frame)
        seconds, board = time.perf_counter() - started, fitted.leaderboard()
        finished = board["status"].isin(["complete", "pruned"]).sum()
        yield [
            name,
            str(finished),
            f"{seconds:.1f}",
            f"{board['seconds'].sum():.1f}",
            f"{fitted.cv_score_:.5g}",
        ]


def _run_jobs(workers: Workers, kilobytes: int) -> None:
    submitted = answered = 0
    while answered < _JOBS:
        while submitted < min(answered + _JOBS_IN_FLIGHT, _JOBS):
            workers.submit(submitted, partial(_reply, kilobytes), Needs(seconds=60, memory=100 << 20))
            submitted += 1
        for outcome in workers.collect(60):
            if outcome.error:
                raise SystemExit(outcome.error)
            answered += 1


def _reply(kilobytes: int, _shared: object) -> np.ndarray:
    return np.ones(1000 * kilobytes, np.uint8)


def _children_seconds() -> float:
    seconds = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cores", type=int, default=2)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("jobs")
    trials = commands.add_parser("trials")
    trials.add_argument("table", type=Path, help="a Parquet file")
    trials.add_argument("--target")
    trials.add_argument("--runs", type=Path, help="a new folder for the two run folders")
    trials.add_argument("--budget", type=float, default=300)
    trials.add_argument(
        "--same", type=int, help="instead of a budget, run this many identical trials on both"
    )
    options = parser.parse_args()
    if options.command == "jobs":
        header = ["Workers", "Reply, kB", "Wall, ms a job", "Driver's CPU, ms", "Other CPU, ms"]
        rows = job_costs(options.cores)
    else:
        header = ["Workers", "Trials", "Seconds", "Seconds in trials", "Score"]
        model = AutoModel(
            target=options.target,
            time_budget=None if options.same else options.budget,
            max_trials=options.same,
            n_jobs=options.cores,
            verbose=False,
        )
        rows = searches(pd.read_parquet(options.table), model, options.runs)
    print(markdown(header, list(rows)))


if __name__ == "__main__":
    main()
