"""Whether `fit` keeps its budget on awkward tables, each in a fresh process.

python -m benchmarks.deadline --budgets 10 60
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from automl import AutoModel
from automl.families import Family
from benchmarks.tables import markdown
from benchmarks.workloads import generate

CASES = ("rows", "columns", "classes", "hanging")


class Hanging(Family):
    name = "hanging"

    def fit(self, data, parameters, watch):
        time.sleep(10**6)

    def cost(self, shape, parameters):
        return 0.05


def table(case: str) -> pd.DataFrame:
    if case == "classes":
        rng = np.random.default_rng(0)
        target = rng.integers(100, size=50_000)
        x = rng.normal(size=(100, 30))[target] + rng.normal(0, 2, (len(target), 30))
        return pd.DataFrame(x).assign(target=[f"class {n}" for n in target])
    return generate(
        *{"rows": (5_000_000, 20), "columns": (5000, 5000), "hanging": (20_000, 20)}[case], seed=0
    )


def measure(case: str, budget: float) -> list[str]:
    frame = table(case)
    model = AutoModel(time_budget=budget, plugins=[Hanging()] if case == "hanging" else None, verbose=False)
    started = time.perf_counter()
    model.fit(frame)
    seconds, board = time.perf_counter() - started, model.leaderboard()
    kept = "yes" if seconds <= budget + max(1, budget / 100) else "NO"
    shape = f"{len(frame):,} x {frame.shape[1] - 1:,}"
    complete = str((board["status"] == "complete").sum())
    return [case, shape, f"{budget:g}", f"{seconds:.1f}", kept, complete, f"{model.cv_score_:.4g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--budgets", type=float, nargs="+", default=[10, 60])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    args = parser.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, case, budget).result() for case in args.cases for budget in args.budgets]
    print(markdown(["case", "table", "budget (s)", "fit (s)", "on time", "candidates", "cv score"], rows))


if __name__ == "__main__":
    main()
