"""Forecasts two weeks of daily sales for several shops, given the promotions that are planned."""

import numpy as np
import pandas as pd

from automl import AutoForecaster

rng = np.random.default_rng(0)
days = pd.date_range("2024-01-01", periods=150)
df = pd.MultiIndex.from_product([["north", "south", "harbour"], days], names=["shop", "date"]).to_frame(
    index=False
)
df["promotion"] = rng.random(len(df)) < 0.15
usual = df["shop"].map({"north": 40, "south": 120, "harbour": 300})
df["sales"] = rng.poisson(
    usual * np.where(df["date"].dt.day_of_week >= 5, 1.5, 1) * (1 + 0.4 * df["promotion"])
)
history, coming = df[df["date"] < days[-14]], df[df["date"] >= days[-14]]

if __name__ == "__main__":
    model = AutoForecaster(
        metric="mae",
        target="sales",
        time="date",
        series="shop",
        horizon=14,
        known=["promotion"],
        max_trials=4,
    ).fit(history)
    print(model.leaderboard()[["name", "score", "weight"]])

    forecast = model.predict(coming.drop(columns="sales"), coverage=0.9)
    print(forecast.head())
    error = np.abs(forecast["prediction"].to_numpy() - coming["sales"].to_numpy()).mean()
    print(f"Expected error {model.cv_score_:.1f}; over the next two weeks it was {error:.1f}")

    # A week later: the same model, newer history, and no training.
    model.save("sales.automl")
    seen, rest = coming[coming["date"] < days[-7]], coming[coming["date"] >= days[-7]]
    print(AutoForecaster.load("sales.automl").predict(rest, history=seen).head())
    model.report("sales.html", future=coming)
