"""Small generated tables, and shortcuts from them to the search's own types."""

import numpy as np
import pandas as pd

from automl import AutoModel
from automl.data import prepare
from automl.families import FAMILIES, Family
from automl.families.rankers import Ranker
from automl.search.case import Draft
from automl.search.planning import automatic_folds

TASKS = ("binary", "multiclass", "regression")
KEYLESS = [
    name
    for name, family in FAMILIES.items()
    if type(family).keys is Family.keys and not isinstance(family, Ranker)
]
"""The families that need no column of users, items, segments or queries."""
SHORT = {
    **{name: {"rounds": 60} for name in ("lightgbm", "xgboost", "catboost", "linear_boost")},
    **{name: {"trees": 10} for name in ("random_forest", "extra_trees")},
    "neural_net": {"steps": 100, "width": 48},
}
"""A search space of short fits."""


def mixed_frame(task, rows=400, seed=0):
    """Every kind of column, with missing values. The target depends on `x`, `size` and `colour`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "size": rng.lognormal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            "code": rng.integers(6, size=rows),
            "noise": rng.normal(size=rows),
            "colour": rng.choice(["red", "green", "blue", None], rows),
            "town": [f"town {n}" for n in rng.zipf(1.3, rows) % 60],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D"),
            "note": [
                " ".join(rng.choice(["fast", "slow", "red", "old", "new", "car"], 7)) for _ in range(rows)
            ],
        }
    )
    signal = (
        2 * frame["x"] + np.log(frame["size"]) + 2 * (frame["colour"] == "red") + rng.normal(0, 0.5, rows)
    )
    if task == "regression":
        return frame.assign(target=100 + 10 * signal)
    names = ["no", "yes"] if task == "binary" else ["low", "mid", "top"]
    return frame.assign(target=pd.qcut(signal, len(names), labels=names).astype(str))


def quick(**arguments):
    """A silent, repeatable search of a few trials."""
    defaults = {"time_budget": None, "max_trials": 3, "n_jobs": 2, "verbose": False, "space": SHORT}
    return AutoModel(**(defaults | arguments))


def posed(frame, **arguments):
    """The problem that `fit` would hand to its workers, its traits and the search space."""
    request = quick(space=None, **arguments)._request()
    draft = Draft.of(request, prepare(frame, None, request.roles))
    case = draft.posed(request, automatic_folds(draft.traits, 2 * request.budget.seconds))
    return case.problem, case.traits, request.space
