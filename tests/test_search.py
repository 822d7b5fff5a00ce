"""The parts of the driver, on made-up costs and predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from automl import AutoMLWarning
from automl.families.watches import Curve
from automl.search.budget import Budget
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.planning import Plan, Planner, automatic_folds
from automl.search.racing import Race
from automl.search.trial import Trial

from tables import mixed_frame, posed, quick


@pytest.mark.parametrize(
    ("given", "seconds"),
    [(5, 5), ("90s", 90), ("20m", 1200), ("8H", 28_800), ("1.5 minutes", 90), ("30", 30)],
)
def test_budgets(given, seconds):
    assert Budget.start(given, None).seconds == seconds


def test_automatic_folds_follow_size_and_budget():
    _, traits, _ = posed(mixed_frame("binary"))
    assert automatic_folds(replace(traits, rows=30_000), 120) == (5, 1)
    assert automatic_folds(replace(traits, rows=400_000), 20) == (1, 1)
    assert automatic_folds(traits, 120) == (8, 1)
    assert automatic_folds(traits, 7200) == (8, 3)


@pytest.mark.parametrize("seed", range(5))
def test_a_plan_fits_its_allowance_or_is_refused(seed):
    rng = np.random.default_rng(seed)
    _, traits, space = posed(mixed_frame("multiclass"))
    rows, seconds = int(10 ** rng.uniform(3, 7)), 10 ** rng.uniform(-0.5, 2)
    planner = Planner(space, replace(traits, rows=rows), rows)
    plans = [plan for entry in space.portfolio if (plan := planner.plan(entry.candidate, seconds))]
    assert plans
    assert all(plan.seconds <= 1.1 * seconds and plan.sampled == (plan.rows < rows) for plan in plans)


def test_a_short_budget_raises_the_learning_rate_instead_of_cutting_boosting_off():
    _, traits, space = posed(mixed_frame("binary"))
    planner = Planner(space, replace(traits, rows=100_000), 100_000)
    slow = space.families["lightgbm"].candidate({"learning_rate": 0.02}, {})
    hurried, leisurely = (planner.plan(slow, seconds).candidate.parameters for seconds in (5, 5000))
    assert leisurely == slow.parameters
    assert hurried["rounds"] < 500
    assert hurried["learning_rate"] > 0.05


def test_under_time_a_sample_is_of_the_latest_rows():
    frame = pd.DataFrame({"t": np.arange(1000), "target": np.arange(1000.0) // 100 * 1.5})
    problem, _, space = posed(frame.sample(frac=1, random_state=0), time="t", task="regression")
    fitted = FoldJob(space.families["prior"].candidate({}, {}), 0, None, 1, most_rows=100)(problem).fitted
    assert fitted.at(1).predict(problem.table)[0, 0] == pytest.approx(13.5)


def test_on_a_large_table_a_weak_but_different_candidate_passes_and_a_twin_does_not():
    a, b = np.random.default_rng(0).normal(size=(2, 10_000))
    problem, _, space = posed(pd.DataFrame({"a": a, "b": b, "target": 2 * a + b}))
    race, rows = Race(problem), problem.folds.splits[0].valid

    def passes(number, prediction):
        trial = Trial(number, Plan(space.families["linear"].candidate({}, {}), 8000, False, 1))
        trial.results[0] = FoldResult(Curve([1], [prediction[rows, None]]), None, 0, 0)
        assert race.ends_heat(trial, 0)
        return race.passes(trial, None, 0)

    assert [passes(0, 2 * a), passes(1, 2 * a), passes(2, 2 * b), passes(3, -a)] == [True, False, True, False]


def test_without_time_to_refit_the_validated_model_stands_in(in_process):
    def interrupt(_):
        raise KeyboardInterrupt

    frame = mixed_frame("binary")
    with pytest.warns(AutoMLWarning) as caught:
        model = quick(cv="holdout", callback=interrupt).fit(frame)
    assert any("no time to refit" in str(warning.message) for warning in caught)
    assert np.mean(model.predict(frame) == frame["target"]) > 0.85


def test_the_interval_allows_for_a_steep_learning_curve(in_process):
    """Each level has three rows, so every withheld row matters."""
    rng = np.random.default_rng(0)
    effects = rng.normal(size=1000)

    def sample():
        level = rng.integers(1000, size=3000)
        return pd.DataFrame({"level": [f"n{n}" for n in level], "target": effects[level]})

    model = quick(families="linear", max_trials=1, cv=3).fit(sample())
    new = sample()
    error = np.sqrt(np.mean((model.predict(new) - new["target"]) ** 2))
    low, high = model.cv_interval_
    assert error < model.cv_score_ - (high - model.cv_score_)
    assert low < error < high
