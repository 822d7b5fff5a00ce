"""Related tables: flights with their side tables, GPS tracks from their points, and a large history.

python -m benchmarks.special.related DATA_FOLDER --budget 60
"""

import argparse
import json
import resource
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from automl import AutoModel, Related
from automl.data import Roles
from automl.problems.related.preparation import Joining


def splits(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return pd.read_parquet(folder / "train.parquet"), pd.read_parquet(folder / "test.parquet")


def nycflights(data: Path, budget: float) -> None:
    folder = data / "nycflights"
    train, test = splits(folder)
    about = json.loads((folder / "about.json").read_text())
    target = about["target"]

    both = pd.concat([train, test]).drop(columns=[target, "time_hour"])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    peer = lightgbm.LGBMRegressor(verbose=-1).fit(both[: len(train)], train[target])
    rmse = root_mean_squared_error(test[target], peer.predict(both[len(train) :]))
    print(f"nycflights, LightGBM on the main table: RMSE {rmse:.2f}", flush=True)

    for known in (True, False):
        tables = [
            Related(folder / t["file"], dict(zip(t["left_on"], t["right_on"], strict=True)), known=known)
            for t in about["tables"]
        ]
        model = AutoModel("rmse", target=target, time="time_hour", time_budget=budget, verbose=False)
        model.fit(train, tables=tables)
        weather = "the hour's own" if known else "only earlier"
        print(f"nycflights, {weather} weather: RMSE {model.evaluate(test)['rmse']:.2f}", flush=True)


def mean_speeds(points: pd.DataFrame) -> pd.DataFrame:
    def of_track(track: pd.DataFrame) -> float:
        north, east = (
            track["latitude"].diff(),
            track["longitude"].diff() * np.cos(np.radians(track["latitude"])),
        )
        seconds = (track["time"].max() - track["time"].min()).total_seconds()
        return 111_195 * np.hypot(north, east).sum() / seconds if seconds else 0.0

    return (
        points.sort_values("time")
        .groupby("track_id")[["latitude", "longitude", "time"]]
        .apply(of_track)
        .to_frame()
    )


def gps_tracks(data: Path, budget: float) -> None:
    train, test = splits(data / "gps_tracks")
    tracks, new = (points.groupby("track_id", as_index=False)["vehicle"].first() for points in (train, test))
    train, test = train.drop(columns="vehicle"), test.drop(columns="vehicle")

    peer = LogisticRegression().fit(mean_speeds(train), tracks["vehicle"])
    auc = roc_auc_score(new["vehicle"], peer.predict_proba(mean_speeds(test))[:, 1])
    print(f"gps_tracks, logistic regression on mean speed: AUC {auc:.4f}", flush=True)
    model = AutoModel("roc_auc", time_budget=min(budget, 10), verbose=False).fit(
        mean_speeds(train), tracks["vehicle"]
    )
    auc = roc_auc_score(new["vehicle"], model.predict_proba(mean_speeds(test))[:, 1])
    print(f"gps_tracks, our search on mean speed: AUC {auc:.4f}", flush=True)

    model = AutoModel("roc_auc", target="vehicle", time_budget=budget, verbose=False)
    model.fit(tracks, tables=[Related(train, on="track_id", order="time", known=True)])
    auc = roc_auc_score(new["vehicle"], model.predict_proba(new, tables=[Related(test, on="track_id")])[:, 1])
    print(f"gps_tracks, with the points: AUC {auc:.4f}", flush=True)


def history(data: Path, budget: float) -> None:
    """Each row gets aggregates of its key's earlier events. The time includes typing the result."""
    rng = np.random.default_rng(0)
    for rows in (50_000, 500_000):

        def events(count: int, keys: int = rows // 50) -> pd.DataFrame:
            moments = pd.to_datetime(rng.integers(0, 10**8, count), unit="s")
            return pd.DataFrame(
                {"key": rng.integers(0, keys, count), "time": moments, "value": rng.random(count)}
            )

        main, table = events(rows), events(10 * rows).rename(columns={"value": "amount"})
        table["kind"] = pd.Categorical.from_codes(rng.integers(0, 5, len(table)), list("abcde"))
        started = time.perf_counter()
        joining = Joining([Related(table, on="key")], Roles(target="value", time="time"), None)
        columns = len(joining.prepare(main, None, None).schema)
        seconds, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        )
        print(
            f"history, {rows:,} rows, {len(table):,} events: {columns} columns, "
            f"{seconds:.1f} s, {peak:.2f} GB",
            flush=True,
        )


def main() -> None:
    runs = {run.__name__: run for run in (history, gps_tracks, nycflights)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of data sets")
    parser.add_argument("--budget", type=float, default=60, help="seconds for each of our fits (default: 60)")
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    args = parser.parse_args()
    for name in args.only:
        runs[name](args.data, args.budget)


if __name__ == "__main__":
    main()
