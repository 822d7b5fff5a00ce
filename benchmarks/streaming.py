"""Time and peak memory of `automl predict` on a large CSV, against reading it and predicting in memory.

python -m benchmarks.streaming --rows 5000000
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from automl import AutoModel
from benchmarks.monitor import watch
from benchmarks.processes import running

_TRAINING_ROWS = 20_000
_ROWS_AT_ONCE = 250_000


def customers(start: int, rows: int) -> pd.DataFrame:
    """An identifier, eight numbers, two categories, a date and a target."""
    generator = np.random.default_rng(start)
    frame = pd.DataFrame({"id": pd.Series(np.arange(start, start + rows)).astype(str).str.zfill(9)})
    for position in range(6):
        frame[f"x{position}"] = generator.normal(size=rows).round(4)
    frame["age"], frame["visits"] = generator.integers(18, 90, rows), generator.poisson(5, rows)
    frame["plan"] = generator.choice(["basic", "plus", "family"], rows)
    frame["town"] = generator.choice([f"town {number}" for number in range(200)], rows)
    frame["joined"] = (np.datetime64("2020-01-01") + generator.integers(0, 1500, rows)).astype(str)
    signal = frame["x0"] * frame["x1"] + frame["x2"] + (frame["plan"] == "basic")
    return frame.assign(churn=signal + generator.normal(size=rows) > 0.5)


def write_customers(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = customers(_TRAINING_ROWS + start, min(_ROWS_AT_ONCE, rows - start)).drop(columns="churn")
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(part), file, options)


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def measure(rows: int, folder: Path) -> str:
    data, saved, scores = folder / "new.csv", folder / "model.automl", folder / "scores.csv"
    write_customers(data, rows)
    # A light model is the hard case: reading and writing are then most of the time.
    light = {"families": ["lightgbm"], "space": {"lightgbm": {"rounds": 30}}, "cv": "holdout"}
    model = AutoModel(target="churn", time_budget=None, max_trials=1, n_jobs=1, verbose=False, **light)
    model.fit(customers(0, _TRAINING_ROWS)).save(saved)

    command = [
        sys.executable,
        "-m",
        "automl",
        "predict",
        saved,
        data,
        "--proba",
        "--keep",
        "id",
        "-qo",
        scores,
    ]
    with running(command) as process:
        samples, streamed = timed(lambda: watch(process, with_memory=True))
    if process.returncode:
        raise SystemExit(f"automl predict failed with exit status {process.returncode}.")

    cpu_before = time.process_time()
    frame, read = timed(lambda: pd.read_csv(data, dtype={"id": str}))
    expected, predicted = timed(lambda: model.predict_proba(frame))
    cpu_in_memory = time.process_time() - cpu_before
    written = pd.read_csv(scores, dtype={"id": str})
    np.testing.assert_allclose(written.iloc[:, 1:], expected, atol=1e-9)
    if not written["id"].equals(frame["id"]):
        raise SystemExit("The identifiers were changed.")
    return (
        f"- File: {rows:,} rows, {data.stat().st_size / 1e6:,.0f} MB\n"
        f"- pandas.read_csv: {read:.1f} s\n"
        f"- predict_proba in memory: {predicted:.1f} s\n"
        f"- automl predict, with its start and its output: {streamed:.1f} s, "
        f"{streamed / (read + predicted):.2f} times their sum\n"
        f"- CPU time: {samples[-1].cpu_s:.1f} s, against {cpu_in_memory:.1f} s\n"
        f"- Peak memory of the command (sampled RSS): {max(sample.rss for sample in samples) / 1e9:.2f} GB"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        print(measure(parser.parse_args(argv).rows, Path(scratch)))


if __name__ == "__main__":
    main()
