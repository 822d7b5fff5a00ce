"""A model per weather station, on generated data where the weather acts differently at each."""

import numpy as np
import pandas as pd

from automl import AutoModel

rng = np.random.default_rng(0)
n_stations, n_rows = 8, 3000
station = rng.integers(n_stations, size=n_rows)
weather = pd.DataFrame(
    rng.normal(size=(n_rows, 5)), columns=["wind", "cloud", "pressure", "humidity", "rain"]
)
effects = rng.normal(size=(n_stations, 5))
days = weather.assign(
    station=[f"station-{number}" for number in station],
    temperature=12 + (weather * effects[station]).sum(axis=1) + rng.normal(0, 0.5, n_rows),
)

# On real data, give it a time_budget instead.
model = AutoModel(target="temperature", segment="station", time_budget=None, max_trials=2, cv=3).fit(days)
board = model.leaderboard()
print(board[["name", "features", "score", "weight"]].to_string(index=False))
print(f"The best candidate is {board['name'][0]}")

elsewhere = days.head(3).assign(station="a new one")
print("At a station without a model of its own:", model.predict(elsewhere).round(1))
