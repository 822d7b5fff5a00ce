"""A metric of your own and a narrowed search space, on the diabetes data that scikit-learn ships."""

import numpy as np
from sklearn.datasets import load_diabetes

from automl import AutoModel, Metric


def cost(actual, predicted):
    """Underestimating costs three times as much as overestimating."""
    error = actual - predicted
    return np.mean(np.where(error > 0, 3 * error, -error))


model = AutoModel(
    metric=Metric(cost, greater_is_better=False, needs="value"),
    families=["lightgbm", "linear"],
    space={"lightgbm": {"num_leaves": {"low": 2, "high": 12}}, "features": {"scale": "robust"}},
    time_budget=None,
    max_trials=12,  # with no clock, every run gives the same model
).fit(load_diabetes(as_frame=True).frame)

print(model.schema_)
print(model.leaderboard()[["name", "features", "score", "weight"]].to_string(index=False))
