"""Predicts clicks from categories of many levels: first in memory, then streamed from a file."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from automl import AutoModel

rng = np.random.default_rng(0)
site, advert = (rng.zipf(1.15, size=(2, 60_000)) - 1) % 2000
appeal, taste = rng.normal(size=(2, 2, 2000))
odds = appeal[0, site] + appeal[1, advert] + taste[0, site] * taste[1, advert] - 2
log = pd.DataFrame({"site": [f"site-{n}.example" for n in site], "advert": advert})
log["click"] = rng.logistic(size=len(log)) < odds
train, test = log[:50_000], log[50_000:]

# Left to itself, the search adds the online families on such a table. One trial keeps the example short.
model = AutoModel("log_loss", target="click", cv="holdout", max_trials=1, n_jobs=1)
model.set_params(families=["factorisation_machine"])
print(f"In memory: log loss {log_loss(test['click'], model.fit(train).predict_proba(test)):.3f}")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "clicks.csv")
    train.sort_values("click").to_csv(path, index=False)
    # A file that is too large for memory is streamed without being asked.
    model.set_params(families=["ftrl"], stream=True, sample_rows=5000).fit(path)
print(f"Streamed once: log loss {log_loss(test['click'], model.predict_proba(test)):.3f}")
print(model.leaderboard()[["name", "features", "score", "weight"]])
