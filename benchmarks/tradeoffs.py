"""What the frontier, `compact` and the prediction intervals deliver on test rows.

python -m benchmarks.compare DATA --keep MODELS
python -m benchmarks.tradeoffs MODELS DATA --recorded peers.jsonl
"""

import argparse
import pickle
import statistics
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from automl import AutoModel
from automl.predictor import archive
from automl.search.reselection import Reselection
from benchmarks.datasets import Problem, find_datasets, read_problem
from benchmarks.measure import seconds
from benchmarks.results import Result, read_results
from benchmarks.scoring import model_loss
from benchmarks.tables import markdown

PRESETS = ("autogluon:medium", "autogluon:best_v150")


@dataclass(frozen=True)
class Point:
    loss: float
    rows_per_s: float
    row_ms: float

    @classmethod
    def of(cls, model: AutoModel, problem: Problem, test: pd.DataFrame) -> "Point":
        model.predict(test[:1])  # the next call compiles
        loss = model_loss(model, problem, test)
        batch_s = seconds(lambda: model.predict(test))
        rows = [test.iloc[[index]] for index in range(21)]
        row_s = statistics.median(seconds(lambda row=row: model.predict(row)) for row in rows)
        return cls(loss, len(test) / batch_s, 1000 * row_s)


def megabytes(model: AutoModel) -> float:
    """As `save` writes it, without the time that it spends on the report's figures."""
    result = model._fitted
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        archive.save(
            replace(result, evidence=replace(result.evidence, withheld=())), path := Path(scratch, "m")
        )
        return path.stat().st_size / 1e6


def frontier_points(model: AutoModel, problem: Problem, test: pd.DataFrame) -> list[Point]:
    points = Reselection(model._fitted, model._materials, model._request()).points()
    next(points)  # the whole ensemble
    return [Point.of(model._with(result, None), problem, test) for _, _, result in points]


def speed_at_its_loss(points: list[Point], peer: Result | None) -> float:
    """Our quickest point that is no worse, as a multiple of the peer's throughput. Zero if there is none."""
    return max((p.rows_per_s / peer.rows_per_s for p in points if peer and p.loss <= peer.loss), default=0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recorded", type=Path, required=True, help="the peers' results at 60 s")
    parser.add_argument("--only", nargs="+", default=[])
    args = parser.parse_args()
    peers = [result for result in read_results(args.recorded) if result.budget_s == 60]
    rows, covered = {}, []
    for folder in find_datasets(args.data, args.only):
        problem, test = read_problem(folder), pd.read_parquet(folder / "test.parquet")
        model = AutoModel()
        vars(model).update(pickle.loads((args.models / f"{folder.name}.pickle").read_bytes()))
        small = model.compact()
        whole, compact = (Point.of(each, problem, test) for each in (model, small))
        points = [whole, *frontier_points(model, problem, test)]
        own = [peer for peer in peers if peer.dataset == folder.name]
        rivals = [next((peer for peer in own if peer.system.startswith(name)), None) for name in PRESETS]
        rows[folder.name] = [
            *(speed_at_its_loss(points, rival) for rival in rivals),
            compact.rows_per_s / whole.rows_per_s,
            whole.row_ms / compact.row_ms,
            megabytes(model) / megabytes(small),
            100 * (compact.loss / whole.loss - 1),
        ]
        if problem.task == "regression":
            covered.append(test[problem.target].between(*model.predict_interval(test, 0.9).T))
        print(folder.name, *(f"{x:.3g}" for x in rows[folder.name]), file=sys.stderr, flush=True)

    columns = list(zip(*rows.values(), strict=True))
    rows["Median"] = [statistics.median(column) for column in columns]
    head = ["data set", "x medium", "x best_v150", "compact: x batch", "x row", "x smaller", "% loss"]
    print(markdown(head, [[name, *(f"{x:.3g}" for x in row)] for name, row in rows.items()]))
    for name, column in zip(PRESETS, columns, strict=False):
        print(f"- {name}'s loss at twice its throughput: {sum(x >= 2 for x in column)} of {len(column)}")
    if covered:
        each = ", ".join(f"{hits.mean():.1%}" for hits in covered)
        print(f"- 90% intervals cover {pd.concat(covered).mean():.1%} of the test rows ({each})")


if __name__ == "__main__":
    main()
