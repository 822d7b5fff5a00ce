"""The fits that `benchmarks.resources` watches. Each runs in its own process and answers in a JSON file."""

import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import Problem, read_problem
from benchmarks.scoring import Outcome
from benchmarks.systems import Ours, build_system

INFORMATIVE_COLUMNS = 10
TEST_ROWS = 100_000


@dataclass(frozen=True)
class Job:
    """Fit on the data set in `folder`, or without one on generated data of the given shape."""

    system: str
    budget: float
    folder: str | None = None
    rows: int = 0
    columns: int = 0


@dataclass(frozen=True)
class Fit:
    started: float
    ended: float
    loss: float
    first_model_s: float | None


def generate(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Normal float64 columns and a noisy, non-linear binary target, built without copying the table."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((columns, rows))  # A row per column is pandas' own layout.
    logit = 1.5 * x[0] * x[1] + 2 * np.sin(2 * x[2]) + np.abs(x[3]) - x[4] ** 2 + np.sign(x[5]) * x[6]
    logit += 0.5 * (x[7] + x[8] - x[9])
    frame = pd.DataFrame(x.T, columns=[f"x{i}" for i in range(columns)], copy=False)
    frame["target"] = (logit > rng.logistic(size=rows)).astype(np.int8)
    return frame


def run(job: Job, scratch: Path) -> Fit:
    folder = Path(job.folder) if job.folder else None
    problem = read_problem(folder) if folder else Problem("binary", "target")
    train = pd.read_parquet(folder / "train.parquet") if folder else generate(job.rows, job.columns, seed=0)
    system = build_system(job.system, problem, job.budget, scratch)
    started = time.time()
    system.fit(train)
    ended = time.time()

    # Only now, so that the test rows are no part of the fit's peak memory.
    test = pd.read_parquet(folder / "test.parquet") if folder else generate(TEST_ROWS, job.columns, seed=1)
    truth = test.pop(problem.target)
    loss = Outcome.of(problem.task, truth, system.predict(test), system.classes()).loss()
    return Fit(started, ended, loss, system.first_model_seconds() if isinstance(system, Ours) else None)


if __name__ == "__main__":
    answer = Path(sys.argv[2])
    fit = run(Job(**json.loads(sys.argv[1])), answer.parent)
    answer.write_text(json.dumps(asdict(fit)), encoding="utf-8")
