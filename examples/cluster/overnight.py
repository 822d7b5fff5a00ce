"""A long search as a Ray job. Running it again with the same folder continues it."""

import argparse
from pathlib import Path

import pandas as pd
from business import cost_of_errors
from sklearn.datasets import load_breast_cancer

from automl import AutoModel, Metric

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--run-dir", type=Path, required=True, help="an absolute path on the head node")
parser.add_argument("--time-budget", default="8h")
parser.add_argument("--data", help="a Parquet file with a column 'target'; by default a small built-in table")
options = parser.parse_args()

frame = pd.read_parquet(options.data) if options.data else load_breast_cancer(as_frame=True).frame
model = AutoModel(
    metric=Metric(cost_of_errors, greater_is_better=False, needs="label"),
    target="target",
    time_budget=options.time_budget,
    run_dir=options.run_dir,
    cluster="auto",
).fit(frame)
print(model.leaderboard()[["name", "score", "seconds", "weight"]].head(10).to_string(index=False))
