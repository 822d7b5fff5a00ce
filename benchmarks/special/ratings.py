"""Users and items on real and generated ratings, and models per segment on generated data."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from automl import AutoModel


def generated_ratings(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About 50 ratings a user, a long tail of items and eight factors. The noise alone has an RMSE of 0.7."""
    rng, total = np.random.default_rng(0), rows + 50_000
    n_users, n_items = rows // 50, rows // 200
    user, item = rng.integers(n_users, size=total), (n_items * rng.random(total) ** 2).astype(int)
    rating = rng.normal(3, 0.7, total) + rng.normal(0, 0.4, n_users)[user] + rng.normal(0, 0.4, n_items)[item]
    for _ in range(8):
        rating += rng.normal(0, 0.5, n_users)[user] * rng.normal(0, 0.5, n_items)[item]
    frame = pd.DataFrame({"user": user, "item": rng.permutation(n_items)[item], "rating": rating})
    return frame[:rows], frame[rows:]


def generated_segments(rows: int = 12_000) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Twenty stations, each with its own slopes and its own kink. The noise alone has an RMSE of 1."""
    rng, total = np.random.default_rng(0), 2 * rows
    station, x = rng.integers(20, size=total), rng.normal(size=(total, 8))
    kinked = np.abs(x[np.arange(total), rng.integers(8, size=20)[station]])
    rating = (x * rng.normal(size=(20, 8))[station]).sum(axis=1) + 2 * kinked + rng.normal(size=total)
    frame = pd.DataFrame(x).add_prefix("x").assign(station=[f"s{n}" for n in station], target=rating)
    return frame[:rows], frame[rows:]


def rmse(prediction: np.ndarray, truth: pd.Series) -> float:
    return float(np.sqrt(np.mean((prediction - truth) ** 2)))


def measure(name: str, train: pd.DataFrame, test: pd.DataFrame, **arguments: object) -> None:
    started, target = time.monotonic(), train.columns[-1]
    model = AutoModel("rmse", target=target, verbose=False, **arguments).fit(train)
    seconds, error = time.monotonic() - started, rmse(model.predict(test), test[target])
    row, started = test.iloc[:1].to_dict("records")[0], time.perf_counter()
    for _ in range(200):
        model.predict(row)
    milliseconds = (time.perf_counter() - started) / 0.2
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder, "model.automl"))
        megabytes = file.stat().st_size / 1e6
    print(
        f"{name}: test RMSE {error:.4f}, CV {model.cv_score_:.4f}, {seconds:.0f} s, "
        f"{megabytes:.1f} MB, {milliseconds:.2f} ms a row"
    )
    board = model.leaderboard()
    best = board.dropna(subset="score").drop_duplicates("family")
    print(best[["name", "score", "seconds", "weight"]].head(5).to_string(index=False), flush=True)


def insteval(data: Path, budget: float) -> None:
    train, test = (pd.read_parquet(data / "insteval" / f"{part}.parquet") for part in ("train", "test"))
    biases = {"families": ["factorisation"], "space": {"factorisation": {"rank": 0}}, "max_trials": 1}
    measure("insteval, biases alone", train, test, time_budget=None, **biases)
    measure("insteval (goal 1.195)", train, test, time_budget=budget)


SETS: dict[str, Callable[[Path, float], None]] = {
    "insteval": insteval,
    "segments": lambda _, budget: measure(
        "segments", *generated_segments(), time_budget=budget, segment="station"
    ),
    "million": lambda _, budget: measure("1M ratings", *generated_ratings(1_000_000), time_budget=budget),
    "ten_million": lambda _, budget: measure(
        "10M ratings", *generated_ratings(10_000_000), time_budget=budget
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds insteval/.")
    parser.add_argument("--budget", type=float, default=60, help="Seconds per fit.")
    parser.add_argument("--only", choices=SETS, action="append", help="By default all but ten_million.")
    parser.add_argument("--peer-python", help="Ignored: there is no peer here.")
    arguments = parser.parse_args()
    for name in arguments.only or list(SETS)[:-1]:
        SETS[name](arguments.data, arguments.budget)


if __name__ == "__main__":
    main()
