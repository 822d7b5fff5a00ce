"""The conformance suite that every family passes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.tree import ExtraTreeRegressor

from automl.data import Task
from automl.families import FAMILIES, Shape, TrainingSet
from automl.families.forests import Forest
from automl.families.linear import fit_linear
from automl.families.losses import row_losses
from automl.families.network import _Trainer
from automl.families.watches import Curve, RefitWatch, best_position
from automl.graph.program import Program
from automl.labels import Labels
from automl.search.evaluation import FoldJob
from automl.search.space import load_space
from automl.validation import Objective

from tables import KEYLESS, TASKS, mixed_frame, posed

LEARNERS = [name for name in KEYLESS if FAMILIES[name].learns]
SMALL = {"rounds": 80, "learning_rate": 0.1, "trees": 15}


def fit(name, frame, fold=0, parameters=(), recipe=(), job=(), **arguments):
    problem, _, space = posed(frame, **arguments)
    small = {} if name == "neural_net" else SMALL
    candidate = space.families[name].candidate({**small, **dict(parameters)}, dict(recipe))
    return problem, FoldJob(candidate, 0, fold, **dict(job))(problem)


def least_loss(problem, result):
    guide = problem.guide(problem.folds.splits[0].valid)
    return min(guide.loss(guide.project(prediction)) for prediction in result.curve.predictions)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_and_its_stored_model_repeats_its_curve(name, task):
    frame = mixed_frame(task)
    problem, result = fit(name, frame)
    assert least_loss(problem, result) < 0.92 * least_loss(*fit("prior", frame))
    valid = problem.table.take(problem.folds.splits[0].valid)
    for position in {result.curve.positions[0], result.curve.positions[-1]}:
        fitted = result.fitted.at(position)
        together = fitted.predict(valid)
        np.testing.assert_allclose(together, result.curve.at(position), rtol=2e-3, atol=2e-3)
        alone = np.vstack([fitted.predict(valid.take(slice(row, row + 1))) for row in range(5)])
        np.testing.assert_allclose(alone, together[:5], rtol=1e-9, atol=1e-10)
        np.testing.assert_allclose(Program(fitted.express, valid).run(valid), together, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("name", KEYLESS)
def test_the_same_job_gives_the_same_model(name):
    first, second = (fit(name, mixed_frame("binary"))[1].curve for _ in range(2))
    assert np.array_equal(first.predictions, second.predictions)


@pytest.mark.parametrize("name", KEYLESS)
def test_weights_reach_training(name):
    x = np.tile(np.linspace(0, 1, 200), 2)
    frame = pd.DataFrame({"x": x, "w": np.repeat([50, 1], 200), "target": np.repeat([0.0, 10.0], 200) + x})
    _, result = fit(
        name, frame, weight="w", recipe={"scale": "standard"}, parameters={"min_samples_leaf": 20}
    )
    assert result.curve.predictions[0].mean() < 3  # 5.5 without the weights


@pytest.mark.parametrize("name", LEARNERS)
def test_a_class_missing_from_training_keeps_its_column(name):
    frame = mixed_frame("multiclass", 150)
    frame.loc[0, "target"] = "lone"
    _, result = fit(name, frame, cv=[(np.arange(30, 150), np.arange(30))])
    prediction = result.curve.predictions[-1]
    assert prediction.shape == (30, 4)
    np.testing.assert_allclose(prediction.sum(axis=1), 1, atol=1e-5)
    assert prediction[:, 0].mean() < 0.15


@pytest.mark.parametrize("name", LEARNERS)
def test_a_fit_past_its_deadline_still_gives_a_model(name):
    problem, result = fit(name, mixed_frame("binary"), job={"deadline": 0})
    prediction = result.fitted.at(result.curve.positions[-1]).predict(problem.table)
    assert ((prediction >= 0) & (prediction <= 1)).all()


@pytest.mark.parametrize("name", [name for name in KEYLESS if FAMILIES[name].follows_objective])
def test_the_metric_sets_the_objective(name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=1500), "target": rng.exponential(size=1500) + 0.01})
    for metric, expected in [("rmse", 1), ("mae", np.log(2)), ("pinball@0.9", np.log(10)), ("poisson", 1)]:
        _, result = fit(name, frame, metric=metric, parameters={"rounds": 20, "epochs": 15})
        assert result.curve.predictions[-1].mean() == pytest.approx(expected, rel=0.15), metric


@pytest.mark.parametrize("name", ["kernel_ridge", "svm"])
def test_kernel_approximations_learn_a_curve(name):
    x = np.random.default_rng(0).normal(size=(5500, 2))
    frame = pd.DataFrame(x).assign(target=np.sin(2 * x[:, 0]) * x[:, 1])
    problem, result = fit(name, frame, parameters={"centres": 150, "passes": 1})
    assert least_loss(problem, result) < 0.1 * frame["target"].var()


@pytest.mark.parametrize("name", LEARNERS)
def test_economising_never_costs_more(name):
    family, shape = FAMILIES[name], Shape(50_000, 40, 3)
    parameters = load_space().families[name].candidate({}, {}).parameters
    cost = family.cost(shape, parameters)
    assert 0 < family.cost(shape, family.economise(shape, parameters, cost / 10)) <= cost


@pytest.mark.parametrize("name", LEARNERS)
def test_a_refit_ends_at_the_position_that_validation_chose(name):
    frame = mixed_frame("regression", 1600)[["x", "size", "colour", "target"]]
    position = fit(name, frame, cv="holdout")[1].curve.positions[:3][-1]
    assert fit(name, frame, None, job={"position": position})[1].curve.positions[-1] == position


def test_class_weights_are_undone_in_the_probabilities():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "target": rng.random(2000) < 0.1})
    _, result = fit("linear", frame, recipe={"class_weight": "balanced"})
    assert result.curve.predictions[0].mean() == pytest.approx(0.1, abs=0.02)


def test_forest_arrays_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((600, 4)) < 0.1, np.nan, rng.normal(size=(600, 4))).astype(np.float32)
    y = np.nan_to_num(x).sum(axis=1)
    trees = [ExtraTreeRegressor(random_state=seed).fit(x[:300], y[:300]) for seed in range(5)]
    trees.append(ExtraTreeRegressor().fit(x[:1], y[:1]))  # a single leaf
    forest = Forest.joined([Forest.of_tree(t.tree_, t.tree_.value[:, 0]) for t in trees])
    np.testing.assert_allclose(forest.scores(x)[:, 0], np.mean([t.predict(x) for t in trees], axis=0))


@pytest.mark.parametrize(
    ("penalty", "strength", "task", "reference"),
    [
        ("l2", 30, Task.REGRESSION, Ridge(30)),
        ("l1", 30, Task.REGRESSION, Lasso(30 / 300)),
        ("l2", 1, Task.BINARY, LogisticRegression(tol=1e-8)),
    ],
)
def test_linear_models_match_scikit_learn(penalty, strength, task, reference):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(300, 4)) * [1, 2, 0.5, 1] + 1).astype(np.float32)
    y = x @ [1, -1, 0, 0] + rng.normal(size=300)
    y, loss = (y, "squared") if task is Task.REGRESSION else ((y > 0).astype(int), "log_loss")
    data = TrainingSet(x, Labels(y, None, task, 1, Objective(loss)), 0)
    (model,) = fit_linear(data, penalty, [strength], 200, RefitWatch(x, np.inf, 0))
    np.testing.assert_allclose(model.coefficients.ravel(), reference.fit(x, y).coef_.ravel(), atol=5e-3)


@pytest.mark.parametrize(
    ("task", "outputs", "loss"),
    [(Task.MULTICLASS, 3, "log_loss"), (Task.BINARY, 1, "log_loss")]
    + [(Task.REGRESSION, 1, loss) for loss in ("squared", "quantile", "poisson")],
)
def test_the_nets_gradient_matches_finite_differences(task, outputs, loss):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 3)).astype(np.float32)
    labels = Labels(rng.integers(max(outputs, 2), size=8), None, task, outputs, Objective(loss, 0.8))
    defaults = load_space().families["neural_net"].candidate({}, {}).parameters
    trainer = _Trainer(TrainingSet(x, labels, 0), {**defaults, "width": 5, "dropout": 0})
    trainer.values += rng.normal(0, 0.3, len(trainer.values))
    trainer._backpropagate()

    def total(values):
        return row_losses(labels, trainer.view(values).scores(x), labels.matrix).mean()

    direction = rng.normal(size=len(trainer.values))
    slope = (total(trainer.values + 1e-6 * direction) - total(trainer.values - 1e-6 * direction)) / 2e-6
    assert trainer.slopes @ direction == pytest.approx(slope, rel=1e-3)


def test_folds_share_the_position_that_is_best_for_all_together():
    def curve(losses):
        return Curve([10, 20, 40][: len(losses)], [np.array([[loss]]) for loss in losses])

    assert best_position([curve([1, 2, 9]), curve([9, 2, 1]), curve([3, 2])], np.sum) == 20
