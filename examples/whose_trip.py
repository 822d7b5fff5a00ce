"""Asks whether a trip is a given driver's, from its GPS points. The trips are generated.

A driver's own trips are the positive rows. Trips sampled from the other drivers are the negative ones.
"""

import numpy as np
import pandas as pd

from automl import AutoModel, Related

rng = np.random.default_rng(0)
DRIVERS, TRIPS_EACH = 12, 100
abruptness, reaction = rng.uniform(0.3, 1.5, DRIVERS), rng.uniform(0.05, 0.4, DRIVERS)


def drive(trip, driver):
    """Every driver has the same roads, and so the same speeds, but not the same foot."""
    seconds, limit = rng.integers(80, 160), rng.uniform(8, 25)
    speed = np.full(seconds, limit)
    for t, push in enumerate(rng.normal(0, abruptness[driver], seconds - 1), 1):
        speed[t] = speed[t - 1] + reaction[driver] * (limit - speed[t - 1]) + push
    heading = rng.uniform(0, 6) + rng.normal(0, 0.05, seconds).cumsum()
    x, y = (speed * np.cos(heading)).cumsum(), (speed * np.sin(heading)).cumsum()
    return pd.DataFrame({"trip_id": trip, "second": range(seconds), "x": x, "y": y})


trips = pd.DataFrame(
    {"trip_id": range(DRIVERS * TRIPS_EACH), "driver": np.arange(DRIVERS).repeat(TRIPS_EACH)}
)
own = trips[trips["driver"] == 0]
others = trips[trips["driver"] != 0].sample(3 * len(own), random_state=0)
rows = pd.concat([own, others]).sample(frac=1, random_state=0)
rows["is_own"] = rows["driver"] == 0
train, new = rows[:300], rows[300:]


def points_of(rows):
    points = pd.concat(map(drive, rows["trip_id"], rows["driver"]))
    return [Related(points, on="trip_id", name="points", order="second", known=True)]


model = AutoModel(metric="roc_auc", target="is_own", time_budget=5)
model.fit(train[["trip_id", "is_own"]], tables=points_of(train))
print(model.evaluate(new, tables=points_of(new)))
