"""Measure one system on one data set. `benchmarks.compare` runs this in a fresh process each time."""

import argparse
import pickle
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.datasets import read_problem
from benchmarks.results import Result
from benchmarks.scoring import Outcome
from benchmarks.systems import Ours, build_system

LATENCY_CALLS = 7


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(
    folder: Path, name: str, budget: float, scratch: Path, leaderboard: Path, keep: Path | None
) -> Result:
    problem = read_problem(folder)
    train, test = pd.read_parquet(folder / "train.parquet"), pd.read_parquet(folder / "test.parquet")
    truth = test.pop(problem.target)

    system = build_system(name, problem, budget, scratch)
    fit_s = seconds(lambda: system.fit(train))
    system.prepare_to_serve()
    # A warm-up and the scoring come first, so that the timed calls find everything loaded and compiled.
    system.predict(test.iloc[:1])
    outcome = Outcome.of(problem.task, truth, system.predict(test), system.classes())
    batch_s = seconds(lambda: system.predict(test))
    row_s = [seconds(partial(system.predict, test.iloc[[i % len(test)]])) for i in range(LATENCY_CALLS)]

    loss = outcome.loss()
    result = Result(
        dataset=folder.name,
        system=name,
        budget_s=budget,
        loss=loss,
        fit_s=round(fit_s, 2),
        row_ms=round(1000 * statistics.median(row_s), 2),
        rows_per_s=round(len(test) / batch_s),
        size_mb=round(system.size_in_bytes() / 1e6, 2),
    )
    if not isinstance(system, Ours):
        return result

    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        system.model.save(keep / f"{folder.name}.automl")
        (keep / f"{folder.name}.pickle").write_bytes(pickle.dumps(vars(system.model)))  # with its search
    board = system.model.leaderboard()
    leaderboard.parent.mkdir(parents=True, exist_ok=True)
    board.to_csv(leaderboard, index=False)
    return replace(
        result,
        test_score=1 - loss if problem.task == "binary" else loss,
        test_se=outcome.standard_error(test[problem.group] if problem.group else None),
        cv_score=float(system.model.cv_score_),
        cv_interval=[float(end) for end in system.model.cv_interval_],
        candidates=len(board),
        first_model_s=system.first_model_seconds(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("system")
    parser.add_argument("budget", type=float)
    parser.add_argument("leaderboard", type=Path, help="the CSV file to write, if the system is ours")
    parser.add_argument("answer", type=Path, help="the JSON file to write; its folder is scratch space")
    parser.add_argument("keep", type=Path, nargs="?", help="a folder for our model")
    args = parser.parse_args()
    result = measure(args.folder, args.system, args.budget, args.answer.parent, args.leaderboard, args.keep)
    args.answer.write_text(result.to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
