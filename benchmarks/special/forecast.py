"""Forecasts of sales and of an interest rate beside MLForecast, and features for five million rows.

python -m benchmarks.special.forecast DATA [--budget 120] [--only NAME] [--peer-python PYTHON]
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from automl import AutoForecaster
from automl.data import Roles
from automl.data.frames import as_frame
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.frequency import find_seasons
from automl.problems.forecasting.layout import Layout
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows
from automl.problems.forecasting.windows import windows

BACKTESTED_MONTHS, MONTHS_PER_SEARCH = 83, 7
PEER = Path(__file__).with_name("forecast_peer.py")


def panel(folder: Path, budget: float, peer_python: str | None) -> None:
    """Every other column is taken as known, as it is for the hand-built baselines and for the peer."""
    about = json.loads((folder / "about.json").read_text())
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    target, series, date = about["target"], about["series_keys"], about["time"]
    known = [name for name in train if name not in (target, date, *series)]
    started = time.perf_counter()
    model = AutoForecaster(
        "mae",
        target=target,
        time=date,
        series=series,
        horizon=about["horizon"],
        known=known,
        time_budget=budget,
        verbose=False,
    ).fit(train)
    seconds = time.perf_counter() - started
    forecast = model.predict(test.drop(columns=target), coverage=0.9)
    actual = test[target].to_numpy()
    covered = np.mean((forecast["lower"] <= actual) & (actual <= forecast["upper"]))
    print(
        f"{folder.name}: MAE {np.abs(forecast['prediction'] - actual).mean():,.2f} in {seconds:.0f} s; "
        f"validation {model.cv_score_:,.2f}; the 90% intervals hold {covered:.1%}",
        flush=True,
    )
    if peer_python:
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([peer_python, PEER, folder.absolute()], check=True, cwd=scratch)


def six_lags(values: np.ndarray) -> float:
    """The MAPE of a linear regression that is fitted anew on the months before each one."""
    lagged = np.lib.stride_tricks.sliding_window_view(values, 7)
    x, y = np.column_stack([lagged[:, :-1], np.ones(len(lagged))]), lagged[:, -1]
    months = range(len(y) - BACKTESTED_MONTHS, len(y))
    return float(np.mean([abs(x[t] @ np.linalg.lstsq(x[:t], y[:t])[0] / y[t] - 1) for t in months]))


def monthly_rate(folder: Path, budget: float) -> None:
    """Each search sees only the months before those that it forecasts. Members are refitted monthly."""
    df = pd.concat(
        [pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test")], ignore_index=True
    )
    starts = range(len(df) - BACKTESTED_MONTHS, len(df), MONTHS_PER_SEARCH)
    started, parts = time.perf_counter(), []
    for start in starts:
        seconds = 0.8 * budget / len(starts)
        model = AutoForecaster(
            "mape", target="Value", time="Date", horizon=1, time_budget=seconds, verbose=False
        )
        parts.append(model.fit(df[:start]).backtest(df[start : start + MONTHS_PER_SEARCH], refit=True))
    tried = pd.concat(parts)
    error, naive = (
        (tried["prediction"] / tried["actual"] - 1).abs(),
        (df["Value"].shift() / df["Value"] - 1).abs(),
    )
    print(
        f"{folder.name}: MAPE {error.mean():.3%} over {len(tried)} months in "
        f"{time.perf_counter() - started:.0f} s; last value {naive[-BACKTESTED_MONTHS:].mean():.3%}; "
        f"least squares on six lags {six_lags(df['Value'].to_numpy()):.3%}",
        flush=True,
    )


def features(n_series: int = 10_000, n_days: int = 500, horizon: int = 14) -> None:
    """From a shuffled frame to every feature for each of its rows. A search samples fewer rows than that."""
    rng, count = np.random.default_rng(0), n_series * n_days
    series, day = np.divmod(rng.permutation(count), n_days)
    df = pd.DataFrame(
        {"store": series // 100, "item": series % 100, "date": np.datetime64("2022-01-01") + day}
    )
    df = df.assign(promotion=rng.random(count) < 0.1, visits=rng.random(count), sales=rng.poisson(5, count))
    started, frame = time.perf_counter(), as_frame(df)
    layout = Layout.of(frame, Roles(target="sales", time="date"), ["store", "item"], ["promotion"])
    history = Panel().updated(layout.history(frame))
    design = Design.of(layout, history, horizon, find_seasons(layout.clock, history.target, None), False)
    origins = np.maximum(day - rng.integers(1, horizon + 1, count), 0)
    table = windows(history, design, Rows(series, origins, np.maximum(day - origins, 1)))
    print(
        f"features: {len(table):,} rows by {table.numbers.shape[1] + table.categories.shape[1]} in "
        f"{time.perf_counter() - started:.1f} s ({time.process_time():.1f} s of CPU in all), "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
        flush=True,
    )


def main() -> None:
    names = ("features", "bakery_daily", "walmart_weekly", "brazil_prime")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--budget", type=float, default=120)
    parser.add_argument("--only", choices=names)
    parser.add_argument("--peer-python", help="An interpreter that has mlforecast, lightgbm and pyarrow.")
    options = parser.parse_args()
    for name in [options.only] if options.only else names:
        if name == "features":
            features()
        elif name == "brazil_prime":
            monthly_rate(options.data / name, options.budget)
        else:
            panel(options.data / name, options.budget, options.peer_python)


if __name__ == "__main__":
    main()
