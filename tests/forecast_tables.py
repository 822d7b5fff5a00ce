import numpy as np
import pandas as pd

SHOPS = {"target": "sales", "time": "date", "series": ["shop", "item"], "horizon": 5, "known": ["promotion"]}


def shops(days=120, seed=0):
    """Weekly seasons and promotions, from a series that is mostly zero to one in the thousands."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=days)
    index = pd.MultiIndex.from_product(
        [["east", "north", "west"], [1, 2], dates], names=["shop", "item", "date"]
    )
    frame = index.to_frame(index=False)
    frame["promotion"] = rng.random(len(frame)) < 0.2
    usual = np.repeat([50, 0.3, 200, 20, 2000, 500], days) * np.where(
        frame["date"].dt.day_of_week >= 5, 1.6, 1
    )
    frame["sales"] = rng.poisson(usual * (1 + 0.5 * frame["promotion"])).astype(float)
    frame["visitors"] = 3 * frame["sales"] + rng.normal(size=len(frame))
    frame["sky"] = rng.choice(["sun", "rain"], len(frame))
    return frame
