"""`AutoClassifier` and `AutoRegressor` among scikit-learn's own tools."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import StackingRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from automl import AutoClassifier, AutoModel, AutoRegressor
from automl.estimators import EXPECTED_FAILED_CHECKS

from tables import mixed_frame

pytestmark = [
    pytest.mark.usefixtures("in_process"),
    pytest.mark.filterwarnings("ignore::automl.AutoMLWarning"),
]
LIGHT = {"time_budget": None, "max_trials": 1, "families": ("linear",), "cv": 2, "verbose": False}


@parametrize_with_checks(
    [AutoClassifier(**LIGHT), AutoRegressor(**LIGHT)], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_pipelines_searches_and_cross_validation():
    frame = mixed_frame("binary", 200)
    x, y = frame[["x", "size", "colour"]], frame["target"]
    assert cross_val_score(AutoClassifier(**LIGHT), x, y, cv=2, scoring="roc_auc").min() > 0.9
    pipeline = make_pipeline(StandardScaler(), AutoClassifier(**LIGHT))
    search = GridSearchCV(pipeline, {"autoclassifier__families": [["prior"], ["linear"]]}, cv=2)
    assert search.fit(x[["x", "size"]], y).best_params_ == {"autoclassifier__families": ["linear"]}
    stack = StackingRegressor([("auto", AutoRegressor(**LIGHT))], cv=2)
    assert stack.fit(x[["x"]], 3 * x["x"] + x["size"] / 10).score(x[["x"]], 3 * x["x"]) > 0.95


@pytest.mark.parametrize("kind", [AutoModel, AutoRegressor])
def test_cloning_and_pickling_after_use(kind):
    frame = mixed_frame("regression", 100)
    model = kind("mae", **LIGHT).fit(frame)
    expected = model.predict(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), expected)
    np.testing.assert_array_equal(clone(model).fit(frame).predict(frame), expected)
    assert "mae" in model._repr_html_().lower()
