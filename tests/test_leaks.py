"""Where there is nothing honest to learn, the reported score says so."""

import numpy as np
import pandas as pd
import pytest

from tables import SHORT, quick

pytestmark = [
    pytest.mark.usefixtures("in_process"),
    pytest.mark.filterwarnings("ignore::automl.AutoMLWarning"),
]


def test_random_labels_stay_at_chance_after_hundreds_of_trials():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 6))).assign(
        code=rng.integers(30, size=400),
        kind=rng.choice(list("abcdefgh"), 400),
        target=rng.integers(2, size=400),
    )
    model = quick(max_trials=250, cv=3).fit(frame)
    assert model.cv_score_ == pytest.approx(0.5, abs=0.06)
    assert model.cv_interval_[0] < 0.5 < model.cv_interval_[1]


def test_a_target_that_depends_only_on_the_group_is_not_learned():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(120), 8)
    frame = pd.DataFrame(
        {"patient": group, "ward": [f"w{g}" for g in group], "height": rng.normal(size=120)[group]}
    )
    frame["target"] = rng.normal(size=120)[group]
    arguments = {"metric": "r2", "cv": 3}
    assert quick(**arguments, max_trials=8).fit(frame).cv_score_ > 0.9
    assert quick(**arguments, max_trials=40, group="patient").fit(frame).cv_score_ < 0.05


def test_a_target_that_depends_only_on_the_future_is_not_learned():
    """Each week has its own level, which only that week's rows reveal."""
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(120), 8)
    frame = pd.DataFrame({"start": pd.Timestamp("2020-01-06") + pd.to_timedelta(week, "W")})
    frame = frame.assign(name=[f"week {w}" for w in week], target=rng.normal(size=120)[week])
    arguments = {"metric": "r2", "cv": 3}
    assert quick(**arguments, max_trials=8).fit(frame).cv_score_ > 0.9
    assert quick(**arguments, max_trials=40, time="start").fit(frame).cv_score_ < 0.05


def test_a_unique_category_gains_nothing_from_target_encoding():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"r{n}" for n in range(1000)], "x": rng.normal(size=1000)})
    frame["target"] = rng.integers(2, size=1000)
    space = {**SHORT, "features": {"categories": "target"}}
    model = quick(max_trials=10, column_types={"id": "category"}, space=space).fit(frame)
    assert model.cv_score_ == pytest.approx(0.5, abs=0.05)
    assert np.abs(model.predict_proba(frame) - model.predict_proba(frame.assign(id="new"))).max() < 1e-6
