"""Predicts the size of an order from customers, the weather and earlier visits. The data is generated."""

import numpy as np
import pandas as pd

from automl import AutoModel, Related

rng = np.random.default_rng(0)
days = pd.date_range("2025-01-01", periods=200)
customers = pd.DataFrame({"customer": range(150), "household": rng.integers(1, 6, 150)})
weather = pd.DataFrame({"day": days, "rain": rng.exponential(2, len(days))})
visits = pd.DataFrame({"customer": rng.integers(0, 150, 6000), "day": rng.choice(days, 6000)})
visits["minutes"] = rng.exponential(5 + visits["customer"] % 7)

orders = pd.DataFrame({"customer": rng.integers(0, 150, 2500), "day": np.sort(rng.choice(days, 2500))})
truth = orders.merge(customers, how="left").merge(weather, how="left")
orders["amount"] = (
    10 * truth["household"] + 4 * truth["rain"] + 3 * (truth["customer"] % 7) + rng.normal(0, 3, 2500)
)
past, coming = orders[:2000], orders[2000:]

model = AutoModel(metric="rmse", target="amount", time="day", time_budget=5).fit(
    past,
    tables=[
        Related(customers, on="customer", name="customers"),
        Related(
            weather, on="day", name="weather", known=True
        ),  # a forecast, so the same day's row may be used
        Related(visits, on="customer", name="visits"),  # only visits before each order
    ],
)
print(model.joins_[["table", "join", "rows_used", "matched"]])
print(model.evaluate(coming, tables={"weather": weather, "visits": visits}))
