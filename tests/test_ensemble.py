import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax

from automl.data import Task
from automl.ensemble.blending import Blender, Entry
from automl.ensemble.calibration import fit_calibration
from automl.ensemble.estimate import _student_t, estimate
from automl.ensemble.selection import forward_selection
from automl.ensemble.stacking import StackingJob, clearly_wins
from automl.labels import Labels
from automl.search.space import load_space
from automl.validation import Objective
from automl.validation.guide import MetricLoss

from tables import posed


def blender_for(y, **columns):
    frame = pd.DataFrame({"x": np.random.default_rng(9).normal(size=len(y)), "target": y, **columns})
    problem, _, _ = posed(frame, **{role: role for role in columns})
    return problem, Blender(problem.labels, problem.scorer, problem.folds, 0)


def entries(*predictions):
    return [Entry(number, "family", False, p[:, None]) for number, p in enumerate(predictions)]


@pytest.mark.parametrize("seed", range(10))
def test_selection_is_never_worse_than_the_best_candidate(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=200)
    guide = blender_for(y)[0].guide(np.arange(200))
    projections = [guide.project((y + rng.normal(0, rng.uniform(0.1, 3), 200))[:, None]) for _ in range(25)]
    weights = forward_selection(guide, projections)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert guide.loss(weights @ np.array(projections)) <= min(map(guide.loss, projections))


def test_selection_finds_the_mix_and_ignores_a_twin():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 500))
    guide = blender_for(0.75 * a + 0.25 * b)[0].guide(np.arange(500))
    weights = forward_selection(guide, [guide.project(p[:, None]) for p in (a, b, a)])
    assert weights.tolist() == [0.75, 0.25, 0]


def test_selection_calls_a_slow_loss_about_as_often_as_allowed():
    rng = np.random.default_rng(0)
    calls = []
    guide = MetricLoss(lambda errors: calls.append(1) or float(np.mean(errors**2)))
    weights = forward_selection(guide, list(rng.normal(size=(20, 100))), evaluations=80)
    assert 80 <= len(calls) <= 85
    assert np.count_nonzero(weights) >= 5


def test_sample_weights_decide_the_blend():
    y = np.random.default_rng(0).normal(size=400)
    heavy = np.arange(400) < 100
    _, blender = blender_for(y, weight=np.where(heavy, 1000, 1))
    on_heavy, on_light = entries(np.where(heavy, y, 0), np.where(heavy, 0, y))
    assert blender.blend([on_heavy, on_light]).weights[on_heavy] > 0.9


@pytest.mark.parametrize("outputs", [1, 4])
def test_calibration_undoes_overconfidence(outputs):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(8000, outputs))
    if outputs == 1:
        y, stated, task = rng.random(8000) < expit(scores[:, 0]), expit(2.5 * scores), Task.BINARY
    else:
        y, task = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), Task.MULTICLASS
        stated = softmax(2.5 * scores, axis=1)
    labels = Labels(y.astype(int), None, task, outputs, Objective("log_loss"))
    assert fit_calibration(labels, stated).slope == pytest.approx(1 / 2.5, abs=0.03)


def test_the_best_of_many_useless_candidates_is_not_believed():
    rng = np.random.default_rng(0)
    _, blender = blender_for(rng.integers(2, size=300))
    useless = entries(*rng.uniform(0.3, 0.7, (200, 300)).astype(np.float32))
    assert blender.score(blender.blend(useless).predict(blender.rows)) > 0.65
    assert estimate(blender, blender.cross_fitted(useless)).score == pytest.approx(0.5, abs=0.1)


def test_under_time_later_rows_do_not_choose_for_earlier_ones():
    y = np.random.default_rng(0).normal(size=1200)
    problem, blender = blender_for(y, time=np.arange(1200))
    y = y[problem.folds.validated]
    late = np.arange(len(y)) > len(y) / 2
    early_expert, late_expert = entries(np.where(late, 99, y), np.where(late, y, y + 1))
    prediction = blender.cross_fitted([early_expert, late_expert])
    early = blender.judged[~late[blender.judged]]
    assert len(early) > 200
    np.testing.assert_allclose(prediction[early, 0], y[early], atol=1e-6)


@pytest.mark.parametrize("rows_per_group", [1, 20])
def test_the_interval_covers_the_truth_95_times_in_100(rows_per_group):
    covered = []
    group = np.arange(600) // rows_per_group
    for seed in range(60):
        y = np.random.default_rng(seed).normal(size=600)[group]
        _, blender = blender_for(y, group=group)
        low, high = estimate(blender, np.zeros((600, 1))).interval
        covered.append(low < 1 < high)
        assert high - low < 5 * np.sqrt(rows_per_group / 600)
    assert np.mean(covered) >= 0.88


def test_the_t_percentile_matches_scipy():
    for degrees in (1, 2, 4, 10, 41, 1000):
        assert _student_t(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.02)


@pytest.mark.parametrize("family", ["linear", "lightgbm"])
@pytest.mark.parametrize("room_to_improve", [True, False])
def test_a_stacker_wins_only_where_there_is_something_to_learn(family, room_to_improve):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 3000))
    problem, blender = blender_for((a + b) * (1 if room_to_improve else 0.5) + 0.5 * noise)
    blend = (a + b)[:, None] / 2
    members = tuple((a[fold.valid, None], b[fold.valid, None]) for fold in problem.folds.splits)
    parameters = load_space().families[family].candidate({"rounds": 60}, {}).parameters
    stacked = StackingJob(family, parameters, blend, members)(problem)
    assert clearly_wins(blender, stacked.prediction, blend) == room_to_improve
    if room_to_improve:
        assert np.std(stacked.stacker.predict(blend, [a[:, None], b[:, None]])[:, 0] - a - b) < 0.3


@pytest.mark.parametrize("positives", [1, 2, 5])
def test_cross_fitting_keeps_the_order_of_a_very_rare_class(positives):
    y = np.arange(3000) < positives
    _, blender = blender_for(y)
    prediction = expit(np.random.default_rng(0).normal(-6, 0.3, len(y)) + y)[blender.folds.validated]
    (entry,) = entries(prediction)
    assert blender.score(blender.cross_fitted([entry])) == pytest.approx(blender.score(entry.prediction))
