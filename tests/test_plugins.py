"""The user's own estimators, families and steps; callbacks and logging."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from automl import (
    AutoMLWarning,
    AutoModel,
    Estimator,
    ExportError,
    InputError,
    ModelFileError,
    RunFolderError,
)
from automl.families import Family, Model, Snapshots
from automl.features import Step
from automl.features.base import with_more_numbers
from automl.storable import storable

from tables import mixed_frame, quick

pytestmark = pytest.mark.usefixtures("in_process")


class Product(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.coefficients_ = np.polyfit(x[:, 0] * x[:, 1], y, 1)
        return self

    def predict(self, x):
        return np.polyval(self.coefficients_, x[:, 0] * x[:, 1])


@storable("test_product_step")
@dataclass(frozen=True)
class ProductStep(Step):
    options = ("product",)

    @classmethod
    def fit(cls, table, recipe, supervision):
        return cls().applied_to(table) if recipe["product"] else None

    def transform(self, table):
        return with_more_numbers(table, table.numbers[:, :1] * table.numbers[:, 1:2])


class Unsavable(Family):
    name = "unsavable"

    class Zero(Model):
        def scores(self, x):
            return np.zeros((len(x), 1))

    def fit(self, data, parameters, watch):
        path = Snapshots()
        path.add(1, self.Zero(), watch)
        return path

    def cost(self, shape, parameters):
        return 0.01


@pytest.fixture
def products():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    return pd.DataFrame({"a": a, "b": b, "target": a * b})


def test_an_estimator_joins_the_search_and_is_trusted_by_name(products, tmp_path):
    arguments = {"families": "linear", "cv": 3, "run_dir": tmp_path / "run"}
    model = quick(plugins=[Product()], max_trials=2, **arguments).fit(products)
    assert model.leaderboard()["family"][0] == "product"
    model.save(tmp_path / "model.automl")
    with pytest.raises(ModelFileError, match=r"trusted=\['test_plugins.Product'\]"):
        AutoModel.load(tmp_path / "model.automl")
    loaded = AutoModel.load(tmp_path / "model.automl", trusted=["test_plugins.Product"])
    np.testing.assert_array_equal(loaded.predict(products), model.predict(products))
    with pytest.raises(RunFolderError, match=r"plug-ins.*product"):
        quick(**arguments).fit(products)
    assert quick(plugins=[Product()], max_trials=3, **arguments).fit(products).cv_score_ < 0.2
    with pytest.raises(ExportError, match="reensemble"):
        model.export(tmp_path / "model.onnx")
    model.reensemble(exportable=True).export(tmp_path / "model.onnx")


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_an_estimator_is_tuned_within_its_space(task):
    frame = mixed_frame(task, 200)[["x", "gappy", "colour", "target"]]
    frame.loc[0, "target"] = "yes" if task == "binary" else "rare"
    ridge = Estimator(RidgeClassifier(), {"alpha": {"low": 2, "high": 50, "log": True}}, name="ridge")
    model = quick(plugins=[ridge, GaussianNB()], families="ridge", max_trials=5, cv=2).fit(frame)
    board = model.leaderboard()
    alphas = [parameters["alpha"] for parameters in board.query("family == 'ridge'")["parameters"]]
    assert set(board["family"]) == {"ridge", "gaussiannb"}
    assert len(set(alphas)) > 1
    assert all(2 <= alpha <= 50 for alpha in alphas)
    assert np.mean(model.predict(frame) == frame["target"]) > 0.65


def test_a_step_is_searched_saved_and_refitted(products, tmp_path):
    model = quick(plugins=[ProductStep], families="linear", max_trials=2).fit(products)
    assert model.leaderboard()["name"][0] == "product_linear"
    assert model.cv_score_ < 0.2
    model.save(tmp_path / "model.automl")
    loaded = AutoModel.load(tmp_path / "model.automl")
    np.testing.assert_array_equal(loaded.predict(products), model.predict(products))
    with pytest.raises(InputError, match="needs the plug-in 'product'"):
        loaded.refit(products)
    assert loaded.set_params(plugins=[ProductStep]).refit(products).cv_score_ < 0.2


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (make_pipeline(FunctionTransformer(lambda x: x), Product()), "cannot be saved"),
        (GaussianNB(), "a classifier, and the task is regression"),
        (GaussianNB, "must be a scikit-learn estimator"),
        (Estimator(Product(), name="linear"), "is taken"),
    ],
)
def test_an_unusable_plugin_is_refused_before_the_search(products, plugin, cause):
    with pytest.raises(InputError, match=cause):
        quick(plugins=[plugin]).fit(products)


def test_a_family_that_cannot_be_saved_fails_its_trials(products):
    with pytest.warns(AutoMLWarning, match="Zero cannot be saved"):
        model = quick(plugins=[Unsavable()], families="linear", max_trials=2).fit(products)
    assert model.leaderboard()["status"].tolist() == ["complete", "failed"]


def test_the_callback_receives_each_result_once(products):
    results = []
    board = quick(families="linear", max_trials=5, callback=results.append).fit(products).leaderboard()
    columns = ["name", "score", "status", "parameters"]
    received = pd.DataFrame(results)[columns].sort_values("name", ignore_index=True)
    pd.testing.assert_frame_equal(received, board[columns].sort_values("name", ignore_index=True))


def test_messages_go_to_logging_once_it_asks_for_them(products, caplog, capsys):
    with caplog.at_level(logging.INFO, "automl"):
        quick(families="linear", max_trials=1, verbose=True).fit(products)
    assert "Task: regression." in caplog.messages
    assert capsys.readouterr().err == ""
