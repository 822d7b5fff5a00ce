"""The online families, against their papers' algorithms written out plainly."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from automl.data import Task
from automl.families import FAMILIES, TrainingSet
from automl.families.online.hashing import slots
from automl.graph.program import Program
from automl.labels import Labels
from automl.search.evaluation import FoldJob
from automl.search.relevance import narrowed
from automl.search.space import load_space
from automl.validation import Objective

from tables import mixed_frame, posed

ONLINE = {"ftrl", "factorisation_machine", "pegasos"}


def learner_of(family, x, y, n_categories, **parameters):
    labels = Labels(y, None, Task.BINARY, 1, Objective("log_loss"))
    settings = load_space().families[family].candidate({}, {}).parameters | parameters
    return FAMILIES[family].learner(TrainingSet(x, labels, 0, n_categories), settings, len(x)), labels


def test_ftrl_follows_the_papers_algorithm():
    rng = np.random.default_rng(0)
    x = rng.integers(30, size=(600, 1)).astype(np.float32)
    y = (rng.random(600) < 0.1 + 0.7 * (x[:, 0] % 2)).astype(int)
    alpha, l1, l2 = 0.3, 0.5, 2.0
    learner, labels = learner_of("ftrl", x, y, 1, learning_rate=alpha, l1=l1, l2=l2)
    progressive, model = learner.learn(x, labels), learner.model()

    z, n, expected = defaultdict(float), defaultdict(float), []
    start = np.log(labels.mean[0] / (1 - labels.mean[0]))

    def weight(key):
        return (
            0 if abs(z[key]) <= l1 else (np.sign(z[key]) * l1 - z[key]) / ((1 + n[key] ** 0.5) / alpha + l2)
        )

    found = slots(model.hashing.keys(x), len(model.weights))[:, 0]
    for slot, label in zip(found, y, strict=True):
        weights = {key: weight(key) for key in (slot, "bias")}
        expected.append(start + sum(weights.values()))
        g = 1 / (1 + np.exp(-expected[-1])) - label
        for key, w in weights.items():
            z[key] += g - ((n[key] + g * g) ** 0.5 - n[key] ** 0.5) / alpha * w
            n[key] += g * g
    np.testing.assert_allclose(progressive[:, 0], expected, atol=1e-9)
    final = [start + weight(slot) + weight("bias") for slot in found]
    np.testing.assert_allclose(model.scores(x)[:, 0], final, atol=2e-3)


def test_pegasos_gives_the_average_of_the_papers_steps():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2)).astype(np.float32)
    y = (x @ [2, -1] + rng.normal(size=500) > 0).astype(int)
    learner, labels = learner_of("pegasos", x, y, 0, C=0.1, bins=0)
    for half in (slice(250), slice(250, None)):
        learner.learn(x[half], labels.take(half))

    rows = np.column_stack([(x - x.mean(axis=0)) / x.std(axis=0), np.ones(500)])
    start, penalty, w, steps = np.log(labels.mean[0] / (1 - labels.mean[0])), 1 / (0.1 * 500), np.zeros(3), []
    for t, (row, side) in enumerate(zip(rows, 2 * y - 1, strict=True), 1):
        w = (1 - 1 / t) * w
        w = w + side * row / (penalty * t) * (side * (start + w @ row) < 2)
        steps.append(w)
    expected = start + rows @ np.average(steps, axis=0, weights=np.arange(1, 501))
    np.testing.assert_allclose(learner.model().machine.scores(x)[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("field_aware", [False, True])
def test_a_machine_trains_on_the_scores_that_it_predicts_and_exports(field_aware):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(20, size=3000) for name in "abc"})
    frame["x"] = np.where(rng.random(3000) < 0.1, np.nan, rng.normal(size=3000))
    frame["target"] = (frame["a"] % 2 == frame["b"] % 2).astype(int)
    x, y = frame.to_numpy(np.float32)[:, :-1], frame["target"].to_numpy()
    learner, labels = learner_of("factorisation_machine", x, y, 0, field_aware=field_aware, pairs=1)
    for _ in range(3):
        learner.learn(x, labels)
    model = learner.model()
    np.testing.assert_allclose(model.scores(x[:1]), learner.learn(x[:1], labels.take(slice(1))), atol=0.02)
    table = posed(frame)[0].table
    graph = Program(lambda columns: model.express(columns.numbers), table)
    np.testing.assert_allclose(graph.run(table), model.scores(x), atol=1e-9)


def least_loss(frame, family, **parameters):
    problem, _, space = posed(frame, cv="holdout", metric="log_loss")
    result = FoldJob(space.families[family].candidate(parameters, {}), 0, 0)(problem)
    return min(map(problem.guide(problem.folds.splits[0].valid).loss_of, result.curve.predictions)), result


@pytest.mark.parametrize("field_aware", [False, True])
def test_machines_learn_pairs_of_levels_that_they_have_not_seen(field_aware):
    rng = np.random.default_rng(0)
    user, item = rng.integers(300, size=(2, 20_000))
    taste = rng.choice([-1, 1], size=(2, 300))
    frame = pd.DataFrame({"user": user.astype(str).astype(object) + "u", "item": item})
    frame["target"] = rng.logistic(size=len(frame)) < 3 * taste[0, user] * taste[1, item]
    assert least_loss(frame, "factorisation_machine", field_aware=field_aware)[0] < 0.45
    assert least_loss(frame, "ftrl", pairs=3)[0] > 0.6


def test_the_search_for_pairs_finds_the_one_that_matters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(8, size=(4000, 9)))
    frame["target"] = rng.logistic(size=4000) < 4 * ((frame[2] + frame[6]) % 2) - 2 + (frame[0] - 3.5) / 2
    loss, result = least_loss(frame, "ftrl", pairs=1, learning_rate=0.2)
    assert result.fitted.at(10**6).model.hashing.pairs.tolist() == [[2, 6]]
    assert loss < 0.8 * least_loss(frame, "ftrl")[0]


def test_they_run_only_where_there_are_many_levels():
    def running(frame):
        problem, traits, space = posed(frame)
        return ONLINE & set(narrowed(space, traits, problem.scorer.objective).families)

    rng = np.random.default_rng(0)
    numbers, effects = rng.integers(400, size=5000), rng.normal(size=400)
    noise, both = rng.logistic(size=5000), {"ftrl", "factorisation_machine"}
    frame = pd.DataFrame({"n": numbers, "x": rng.normal(size=5000)})
    assert not running(mixed_frame("binary"))
    assert not running(frame.assign(target=noise < np.sin(numbers / 30) * 2))
    assert not running(frame.assign(target=np.exp(numbers / 50 + noise)))
    assert running(frame.assign(target=noise < effects[numbers])) == both
    assert running(frame.assign(n=[f"v{n}" for n in numbers], target=noise < 0)) == both
