from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from automl.errors import AutoMLWarning, InputError
from automl.predictor.members import Ensemble
from automl.report.contributions import contributions
from automl.report.drift import drift
from automl.report.evaluation import evaluate
from automl.report.importance import importance
from automl.report.insights import for_saving, insights
from automl.validation import parse_metric

from reported import fit, mixed_result, reloaded
from tables import TASKS, mixed_frame

SLOPES = {"a": 3.0, "b": -1.0, "c": 0.0}


def linear_frame(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list(SLOPES))
    return frame.assign(target=50 + frame @ pd.Series(SLOPES) + rng.normal(0, 0.5, rows))


@pytest.fixture(scope="module")
def linear():
    return fit(linear_frame())


def test_binary_scores_match_scikit_learn_with_weights_and_a_chosen_positive_label():
    train, new = (mixed_frame("binary", seed=seed).assign(w=np.arange(400) % 4) for seed in (0, 1))
    result = fit(train, metric="f1", weight="w", positive_label="no")
    y, labels, weighted = new["target"], result.predictor.predict(new), {"sample_weight": new["w"]}
    no = result.predictor.predict_proba(new)[:, 0]
    scores = evaluate(result, new)
    assert next(iter(scores)) == "f1"
    assert scores == pytest.approx(
        {
            "f1": metrics.f1_score(y, labels, pos_label="no", **weighted),
            "precision": metrics.precision_score(y, labels, pos_label="no", **weighted),
            "recall": metrics.recall_score(y, labels, pos_label="no", **weighted),
            "roc_auc": metrics.roc_auc_score(y == "no", no, **weighted),
            "average_precision": metrics.average_precision_score(y == "no", no, **weighted),
            "log_loss": metrics.log_loss(y == "no", no, **weighted),
            "brier": metrics.brier_score_loss(y == "no", no, **weighted),
            "accuracy": metrics.accuracy_score(y, labels, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **weighted),
            "mcc": metrics.matthews_corrcoef(y, labels, **weighted),
        }
    )
    with pytest.warns(AutoMLWarning, match="lacks the weight column 'w'"):
        evaluate(result, new.drop(columns="w"))


def test_multiclass_scores_match_scikit_learn():
    result, new = mixed_result("multiclass"), mixed_frame("multiclass", seed=1)
    y, labels, shares = new["target"], result.predictor.predict(new), result.predictor.predict_proba(new)
    assert evaluate(result, new.drop(columns="target"), y.tolist()) == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, shares),
            "roc_auc": metrics.roc_auc_score(y, shares, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(y, labels),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
            "f1_macro": metrics.f1_score(y, labels, average="macro"),
            "mcc": metrics.matthews_corrcoef(y, labels),
        },
        rel=1e-5,
    )


def test_scores_are_on_the_users_scale_when_training_is_not():
    result, new = fit(linear_frame(), metric="rmsle"), linear_frame(seed=1)
    y, predicted = new["target"], result.predictor.predict(new)
    assert evaluate(result, new) == pytest.approx(
        {
            "rmsle": metrics.root_mean_squared_log_error(y, predicted),
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "mae": metrics.mean_absolute_error(y, predicted),
            "r2": metrics.r2_score(y, predicted),
        }
    )
    with pytest.raises(InputError, match="negative"):
        evaluate(result, new.assign(target=-y))


def test_a_users_metric_is_never_mistaken_for_the_built_in_one_of_its_name():
    def mae(y, predicted):
        return 100 * np.abs(y - predicted).mean()

    result, new = fit(linear_frame(), metric=mae), linear_frame(seed=1)
    scorer = parse_metric(mae).bind(result.predictor.target, result.evidence.y, None, False)
    assert evaluate(result, new, scorer=scorer)["mae"] == pytest.approx(
        mae(new["target"], result.predictor.predict(new))
    )
    with pytest.warns(AutoMLWarning, match="name of metric 'mae'"):
        assert list(evaluate(result, new)) == ["rmse", "r2"]
    assert importance(result).attrs["metric"] == "rmse"
    assert importance(result, scorer=scorer).attrs["metric"] == "mae"


def test_files_and_matrices_give_the_frames_answers(linear, tmp_path):
    new, path = linear_frame(50, seed=1), tmp_path / "new.csv"
    new.to_csv(path, sep=";", decimal=",", index=False)
    expected = pytest.approx(evaluate(linear, new))
    assert evaluate(linear, path) == expected
    assert evaluate(linear, new.to_numpy()[:, :3], new["target"]) == expected
    assert evaluate(fit(linear_frame().to_numpy()), new.to_numpy()) == expected
    for explain in (importance, contributions, drift):
        pd.testing.assert_frame_equal(explain(linear, path), explain(linear, new))


def test_labelled_rows_are_checked():
    result, new = mixed_result("binary"), mixed_frame("binary", rows=30, seed=1)
    for rows, y, message in [
        (new.drop(columns="target"), None, "lacks the target column 'target'"),
        (new.replace({"target": {"yes": "maybe"}}), None, "has 'maybe', which training never had"),
        (new, ["yes"], "y has 1 values"),
        (new.assign(target=None), None, "missing in every row"),
        (new[:0], None, "no rows"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(result, rows, y)
    with pytest.warns(AutoMLWarning, match="Left out 10 of 30 rows"):
        scores = evaluate(result, new.assign(target=new["target"].where(new.index >= 10)))
    assert scores == evaluate(result, new[10:])
    assert np.isnan(evaluate(result, new[new["target"] == "no"])["roc_auc"])


@pytest.mark.parametrize("given", [None, linear_frame(3000, seed=1)], ids=["withheld", "given"])
def test_importance_matches_the_known_answer(linear, given):
    found = importance(linear, given).set_index("column")
    assert found.index.tolist() == ["a", "b", "c"]
    for name in "ab":
        # Shuffling adds the slope times the difference of two standard normals to the error.
        expected = np.sqrt(0.25 + 2 * SLOPES[name] ** 2) - 0.5
        assert found["importance"][name] == pytest.approx(expected, rel=0.1)
        assert 0.7 * expected < found["low"][name] < found["importance"][name] < found["high"][name]
    assert abs(found["importance"]["c"]) < 0.01


def test_importance_gives_no_credit_for_memorised_rows():
    frame = linear_frame(300).assign(target=np.random.default_rng(5).normal(size=300))
    result = fit(frame, families=["random_forest"])
    assert importance(result)["importance"].max() < 0.05 < importance(result, frame)["importance"].min()


def test_importance_keeps_enough_rows_of_a_rare_class():
    frame = linear_frame(20_000)
    frame["target"] = frame["target"] > frame["target"].quantile(0.998)
    result = fit(frame)
    y, mass = (
        np.concatenate([getattr(part, name) for part in result.evidence.withheld]) for name in ("y", "mass")
    )
    assert y.sum() == 40
    assert np.average(y, weights=mass) == pytest.approx(0.002, rel=0.05)
    assert importance(result)["low"][0] > 0.1


def test_a_wide_table_is_screened_for_saving_but_measured_in_full_on_request():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(210, 170))).add_prefix("x")
    result = fit(frame.assign(target=frame["x160"] + 0.1 * frame["x3"] ** 2))
    saved = importance(for_saving(result))
    assert len(saved) < 170 == len(importance(result))
    assert saved["column"][0] == "x160"


def test_effects_follow_the_true_slopes(linear):
    for effect in insights(linear).effects[:2]:
        slope = np.polyfit(effect.values, effect.means[:, 0], 1)[0]
        assert slope == pytest.approx(SLOPES[effect.column], rel=0.1)


@pytest.mark.parametrize("task", TASKS)
def test_a_saved_file_keeps_the_insights_and_no_rows(task, tmp_path, monkeypatch):
    result = mixed_result(task)
    before = importance(result)
    assert set(before["column"][:3]) == {"x", "size", "colour"}
    monkeypatch.delattr(Ensemble, "predict")  # nothing may be computed again
    loaded = reloaded(result, tmp_path)
    assert loaded.evidence.withheld == ()
    pd.testing.assert_frame_equal(importance(reloaded(loaded, tmp_path)), before)


def test_importance_asks_for_rows_when_it_has_too_few(linear):
    bare = replace(linear, evidence=replace(linear.evidence, withheld=()))
    with pytest.raises(InputError, match="Pass labelled rows"):
        importance(for_saving(bare))
    with pytest.raises(InputError, match="at least 20"):
        importance(linear, linear_frame(5))


@pytest.mark.parametrize("task", TASKS)
def test_contributions_add_up_to_the_prediction(task, tmp_path):
    result, new = mixed_result(task), mixed_frame(task, rows=6, seed=1).set_axis(list("uvwxyz"))
    found, predictor = contributions(result, new), result.predictor
    assert found.columns.tolist() == [*new.columns[:-1], "base_value"]
    assert found.index.equals(new.index)
    if task == "regression":
        expected = predictor.predict(new)
    else:
        shares = predictor.predict_proba(new)
        expected = shares[:, 1] if task == "binary" else shares.max(axis=1)
        of_first = contributions(result, new[:2], label=predictor.target.labels[0])
        assert of_first.sum(axis=1).tolist() == pytest.approx(shares[:2, 0], abs=1e-6)
    assert found.sum(axis=1).tolist() == pytest.approx(expected, abs=1e-5)
    alone = contributions(reloaded(result, tmp_path), new[3:4])
    pd.testing.assert_frame_equal(alone, found[3:4], atol=1e-5)
    assert contributions(result, new[:0]).shape == (0, 10)


def test_contributions_of_a_linear_model_are_its_terms(linear):
    new = linear_frame(20, seed=1)[list(SLOPES)].clip(-1.5, 1.5)
    expected = (new - linear_frame()[list(SLOPES)].mean()) * pd.Series(SLOPES)
    assert np.abs(contributions(linear, new)[list(SLOPES)] - expected).max(axis=None) < 0.3


def test_contributions_refuse_what_they_cannot_do(linear):
    with pytest.raises(InputError, match="at most 66,666 rows"):
        contributions(linear, linear_frame(70_000))
    with pytest.raises(InputError, match="Unknown label 'yess'"):
        contributions(mixed_result("binary"), mixed_frame("binary", rows=4), label="yess")


@pytest.mark.parametrize("rows", [3, 30, 300, 10_000])
def test_rows_like_the_training_rows_never_drift(rows):
    pool, result = mixed_frame("regression", rows=max(rows, 1500), seed=1), mixed_result("regression")
    for seed in range(10 if rows < len(pool) else 1):
        assert not drift(result, pool.sample(rows, random_state=seed))["drifted"].any()


@pytest.mark.parametrize(
    ("column", "change", "detail"),
    [
        ("x", lambda x: x + 1, "in training"),
        ("size", lambda size: size.where(size.index % 3 > 0), "Missing: 0% in training, 34% now"),
        ("code", lambda code: code.replace(5, 4.5).replace(4, 3.5) - 0.2, "in training"),
        ("colour", lambda colour: colour.replace("red", "RED!"), "Levels that training never had"),
        ("colour", lambda colour: colour.replace("red", "blue"), "in training"),
        ("town", lambda town: "new " + town, "Levels that training never had: 100% now"),
        ("day", lambda day: day + pd.Timedelta(days=400), "Up to 202"),
        ("note", lambda note: note + note, "characters"),
    ],
)
def test_drift_names_just_the_changed_column(column, change, detail, tmp_path):
    new = mixed_frame("regression", seed=1)
    found = drift(reloaded(mixed_result("regression"), tmp_path), new.assign(**{column: change(new[column])}))
    assert found["column"][found["drifted"]].tolist() == [column]
    assert detail in found["detail"][0]
