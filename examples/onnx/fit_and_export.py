"""Fit a model of invented customers, and write churn.onnx for score.py and score.mjs to run."""

import numpy as np
import pandas as pd

from automl import AutoModel

rng, rows = np.random.default_rng(0), 1000
customers = pd.DataFrame(
    {
        "monthly fee": rng.uniform(10, 100, rows),
        "contract": rng.choice(["monthly", "yearly"], rows),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D"),
    }
)
risk = customers["monthly fee"] / 20 + 2 * (customers["contract"] == "monthly") + rng.logistic(size=rows)
customers["churn"] = np.where(risk > 4, "yes", "no")

model = AutoModel(metric="roc_auc", target="churn", time_budget=None, max_trials=3).fit(customers)
model.export("churn.onnx")
