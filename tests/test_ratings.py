"""Users and items: finding them, the scores' values and honesty, and recommendations."""

import runpy
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from automl import AutoModel, InputError, Related
from automl.cli import main
from automl.data import Roles, prepare
from automl.features.ratings.factors import Factors, standardised
from automl.features.ratings.layout import Pairs
from automl.search.evaluation import FoldJob
from automl.search.relevance import narrowed
from automl.validation import Fold

from tables import mixed_frame, posed, quick
from test_features import assert_the_graph_gives_the_same_matrix, fitted

pytestmark = pytest.mark.usefixtures("in_process")
NOISE = 0.4


def ratings(users=120, items=60, share=0.4, seed=0):
    """Biases and two factors, under names that give nothing away."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 0.7, (users, 2)) @ rng.normal(0, 0.7, (2, items))
    truth += rng.normal(3, 0.6, (users, 1)) + rng.normal(0, 0.6, items)
    a, b = rng.permutation(np.argwhere(rng.random(truth.shape) < share)).T
    target = rng.normal(truth[a, b], NOISE)
    return pd.DataFrame({"a": a, "b": [f"i{n}" for n in b], "kind": b % 3, "target": target})


def pair_of(frame, **roles):
    return [key.name for key in prepare(frame, None, Roles(**roles)).table.keys.pair]


def test_the_pair_is_found_by_its_values_and_raises_no_warning():
    frame = ratings()
    assert pair_of(frame) == ["a", "b"]
    assert pair_of(frame.assign(b=frame["b"].str[1:].astype(int), target=frame["target"] > 3)) == ["a", "b"]
    assert pair_of(frame, group="a") == []
    dataset = prepare(frame.rename(columns={"a": "user_id", "b": "movie_id"}), None, Roles())
    assert dataset.warnings == ()
    assert "group='user_id'" in dataset.notes[-1]


def test_measurements_nested_ids_and_repeated_pairs_are_no_pair():
    rng = np.random.default_rng(0)
    a, b = rng.integers(60, size=(2, 3000))
    noise = rng.normal(size=3000)
    assert pair_of(pd.DataFrame({"age": a, "hours": b, "target": np.sin(a / 8) + b / 20 + noise})) == []
    assert pair_of(pd.DataFrame({"town_id": a, "street_id": a * 4 + b % 4, "target": noise})) == []
    assert pair_of(pd.DataFrame({"from_id": a % 21, "to_id": b % 21, "target": noise})) == []


def test_two_identifiers_that_merely_cross_keep_the_warning_that_suggests_a_group():
    visits = ratings().rename(columns={"a": "patient_id", "b": "doctor_id"})
    assert "group='patient_id'" in prepare(visits, None, Roles()).warnings[0]
    orders = ratings().rename(columns={"a": "customer", "b": "product"})
    churn = orders.assign(target=orders["customer"] % 3 == 0, customer=orders["customer"].map("c{}".format))
    assert pair_of(churn) == []
    assert any("group='customer'" in warning for warning in prepare(churn, None, Roles()).warnings)


def test_names_tell_the_items_from_the_users_and_from_other_identifiers():
    frame = ratings(40, 150).rename(columns={"b": "movie"})
    assert pair_of(frame) == ["a", "movie"]
    others = {
        f"{name}_id": np.random.default_rng(n).integers(300, size=len(frame)) for n, name in enumerate("xyz")
    }
    assert pair_of(frame.assign(**others).rename(columns={"a": "user"})) == ["user", "movie"]


def test_the_candidates_that_suit_a_table_best_go_before_other_topics():
    def families(frame, **arguments):
        problem, traits, space = posed(frame, target="target", **arguments)
        return [e.candidate.family for e in narrowed(space, traits, problem.scorer.objective).portfolio]

    frame = ratings(40, 300, 0.15)
    assert families(frame)[1:6] == ["factorisation", "linear_boost", "lightgbm", "neural_net", "ftrl"]
    ranked = families(frame.assign(target=frame["target"] > 3), metric="ndcg@5", group="a")
    assert ranked[1] == "lightgbm_ranker"
    assert "ftrl" in ranked
    rng = np.random.default_rng(0)
    log = families(frame.assign(**{name: rng.choice(frame["b"], len(frame)) for name in "xyz"}))
    assert log[1:3] == ["neural_net", "ftrl"]
    assert "factorisation" not in log


@pytest.mark.parametrize("roles", [{}, {"time": "t"}])
def test_a_small_samples_scores_use_the_rows_left_out_but_not_its_own_targets(roles):
    frame = ratings(300, 100, 0.15).rename(columns={"a": "user"}).assign(t=lambda f: f.index * 1.5)
    problem, _, space = posed(frame, target="target", cv="holdout", **roles)
    candidate = space.families["lightgbm"].candidate({}, {"user_item": "biases"})
    job = FoldJob(candidate, 0, 0, most_rows=600)
    train, valid = job._rows(problem, 0)

    def features(problem, train=train):
        problem.cache.clear()
        return job._features(problem, train, valid, problem.labels.take(train), 0)

    def error(features):
        return np.std(features.watched[:, 8] - problem.labels.y[valid])  # the biases' sum

    wide = features(problem)
    alone = features(replace(problem, folds=replace(problem.folds, splits=(Fold(train, valid),))))
    assert error(wide) < 0.95 * error(alone)
    y = problem.labels.y.copy()
    y[np.r_[train, valid]] *= -1
    blind = features(replace(problem, labels=replace(problem.labels, y=y)))
    np.testing.assert_allclose(blind.train, wide.train, atol=1e-4)


def test_other_tables_run_none_of_it():
    problem, traits, space = posed(mixed_frame("regression", 1500))
    space = narrowed(space, traits, problem.scorer.objective)
    assert not {"factorisation", "segmented"} & set(space.families)
    assert {entry.candidate.recipe["user_item"] for entry in space.portfolio} == {"none"}
    assert space.families["lightgbm"].features["user_item"].is_fixed


def test_the_biases_are_a_weighted_ridge_regression_on_the_ids():
    frame = ratings(share=0.15)
    ids = np.column_stack([pd.factorize(frame[name])[0] for name in "ab"]).astype(np.float32)
    weight = np.random.default_rng(0).uniform(0.2, 1.8, len(frame)).astype(np.float32)
    y = standardised(frame["target"].to_numpy(), weight)[0]
    factors = Factors(Pairs(ids), y, weight)
    for _ in range(60):
        factors.sweep()
    spreads = np.concatenate(
        [np.full(len(v), p[0] ** 0.5) for v, p in zip(factors.vectors, factors.priors, strict=True)]
    )
    x = OneHotEncoder(sparse_output=False).fit_transform(ids) * spreads
    expected = Ridge(factors.noise, fit_intercept=False).fit(x, y, weight).coef_ * spreads
    np.testing.assert_allclose(np.vstack(factors.vectors)[:, 0], expected, atol=2e-3)


@pytest.mark.parametrize("method", ["biases", "neighbours", "factors", "all"])
def test_the_graph_gives_the_same_scores_even_for_strange_rows(method):
    frame = ratings(60, 40).assign(
        x=lambda f: np.sin(f.index), colour=lambda f: np.where(f["a"] % 2, "red", "tan")
    )
    pipeline, train, problem = fitted(frame, {"user_item": method})
    table = problem.table
    numbers, categories = table.numbers.copy(), table.categories.copy()
    numbers[:4] = np.float32([[np.nan], [1e30], [-7], [2.5]])
    categories[2:6] = table.code_counts - 1
    table = replace(table, numbers=numbers, categories=categories)
    matrix = pipeline.matrix(table)
    assert matrix.shape == train.shape
    assert np.isfinite(matrix[:, 2:]).all()
    assert not matrix[2:4, 2:8].any()  # neither id is known
    np.testing.assert_array_equal(pipeline.matrix(table.take(slice(9, 10))), matrix[9:10])
    assert_the_graph_gives_the_same_matrix(pipeline, table)


def test_a_rows_scores_ignore_its_own_target_and_under_time_all_later_ones():
    frame = ratings(60, 40).rename(columns={"a": "user"}).assign(t=lambda f: f.index * 1.5)
    changed = frame.assign(target=np.r_[frame["target"][:500], frame["target"][:499:-1]])
    before, after = (fitted(f, {"user_item": "all"}, time="t")[1] for f in (frame, changed))
    np.testing.assert_allclose(before[:500], after[:500], atol=1e-3)
    assert not np.allclose(before, after, atol=0.1)

    clicks = frame.assign(target=np.random.default_rng(0).normal(size=len(frame)))
    scores = fitted(clicks, {"user_item": "all"})[1]
    assert max(np.corrcoef(column, clicks["target"])[0, 1] for column in scores.T if column.std()) < 0.12


def test_neighbour_scores_find_tastes_for_attributes_and_for_items_with_the_same_raters():
    rng = np.random.default_rng(0)
    circles, item = np.argsort(rng.random((200, 6)))[:, :2], rng.integers(20, size=8000)
    user = rng.integers(200, size=8000)
    favourite = rng.integers(2, size=8000)
    item += 20 * circles[user, favourite]
    by_raters, by_price = favourite - 0.5, rng.normal(size=200)[user] * (price := rng.normal(size=120)[item])
    frame = pd.DataFrame({"user": user, "item_id": item, "price": price})
    for signal, column in ((by_raters, 9), (by_price, 10)):
        scores = fitted(frame.assign(target=rng.normal(signal, 0.5)), {"user_item": "neighbours"})[1]
        assert np.corrcoef(scores[:, column], signal)[0, 1] > 0.75


def test_a_search_nears_the_noise_and_survives_saving_export_and_refit(tmp_path):
    frame = ratings()
    train, test = frame[:-400], frame[-400:]
    model = quick(families=["lightgbm", "factorisation", "linear_boost"], cv="holdout").fit(train)
    scores = model.leaderboard().set_index("name")["score"]
    assert max(scores["factorisation"], scores["user_item_linear_boost"]) < 0.75 * scores["quick_lightgbm"]
    assert (model.predict(test) - test["target"]).std() < 1.25 * NOISE
    strangers = model.predict(test.assign(a=-1))
    assert (strangers - test["target"]).std() < test["target"].std()

    model.export(tmp_path / "model.onnx")  # it checks itself against predict
    model.save(tmp_path / "model.automl")
    loaded = AutoModel.load(tmp_path / "model.automl").set_params(verbose=False)
    np.testing.assert_allclose(loaded.predict(test), model.predict(test))
    few = loaded.refit(train[:450][["target", "kind", "b", "a"]])  # too few for the pair to be found anew
    assert [key.name for key in few.schema_.keys.pair] == ["a", "b"]
    assert (few.predict(test) - test["target"]).std() < 0.95 * test["target"].std()


def test_stars_as_classes_are_learned_and_recommended_by_their_mean():
    frame = ratings(60, 40).assign(target=lambda f: f["target"].round().clip(1, 5).astype(int))
    model = quick(families=["lightgbm"], max_trials=2, cv="holdout").fit(frame)
    assert model.leaderboard()["name"][0] == "user_item_lightgbm"
    top = model.recommend(frame, 2, users=[3]).merge(frame[["b", "kind"]].drop_duplicates())
    np.testing.assert_allclose(top["score"], model.predict_proba(top) @ [1, 2, 3, 4, 5])


@pytest.fixture
def clicks():
    frame = ratings().assign(target=lambda f: np.where(f["target"] > 3.3, "yes", "no"))
    return frame, quick(families=["factorisation"], max_trials=1, cv=3).fit(frame)


def test_recommendations_are_the_best_of_all_new_pairs(clicks):
    frame, model = clicks
    assert roc_auc_score(frame["target"], model.oof_predictions_[:, 1]) > 0.85
    grid = frame[["a"]].drop_duplicates().merge(frame[["b", "kind"]].drop_duplicates(), how="cross")
    grid = grid.merge(frame, how="left").loc[lambda f: f["target"].isna()]
    grid["score"] = model.predict_proba(grid)[:, 1]
    expected = grid.sort_values(["a", "score"], ascending=[True, False]).groupby("a").head(4)
    top = model.recommend(frame, 4).sort_values(["a", "rank"])
    assert list(top) == ["a", "b", "rank", "score"]
    np.testing.assert_allclose(top[["a", "score"]], expected[["a", "score"]])
    np.testing.assert_allclose(top.merge(grid, on=["a", "b"])["score_y"], top["score"])
    assert len(model.recommend(frame, 100, users=[999])) == 60
    for same in (np.int64(3), [3, "3", 3.0]):
        assert len(model.recommend(frame, 1, users=same)) == 1
    assert list(model.recommend(frame, 1, user="b"))[:2] == ["b", "a"]
    for wrong, message in [
        ({"k": 0}, "k must"),
        ({"user": "c"}, "user column 'c'"),
        ({"users": []}, "0 users"),
    ]:
        with pytest.raises(InputError, match=message):
            model.recommend(frame, **wrong)


def test_the_command_recommends_from_a_file(clicks, tmp_path):
    frame, model = clicks
    model.save(saved := tmp_path / "model.automl")
    frame.to_csv(history := tmp_path / "clicks.csv", index=False)
    done = CliRunner().invoke(main, ["recommend", str(saved), str(history), "--top", "3", "--for", "7"])
    pd.testing.assert_frame_equal(pd.read_csv(StringIO(done.stdout)), model.recommend(frame, 3, users=[7]))
    frame.assign(a=frame["a"] + 10**15).to_csv(history, index=False)
    done = CliRunner().invoke(main, ["recommend", str(saved), str(history), "--top", "1", "--json"])
    assert f'"a":{frame["a"][0] + 10**15},' in done.stdout.replace(" ", "")


def test_each_column_of_a_new_pair_comes_from_whom_it_describes():
    frame = ratings(60, 40).rename(columns={"a": "user", "b": "item"}).assign(t=lambda f: f.index * 1.5)
    frame["vip"] = frame["user"] == frame["user"][0]  # so rare that an item's rows nearly all agree on it
    frame["price"] = frame["item"].str[1:].astype(int) * np.where(frame["t"] > 1200, 1.1, 1)
    grid = frame[["user"]].drop_duplicates().merge(frame[["item"]].drop_duplicates(), how="cross")
    views = Related(grid.assign(seen=np.sin(grid.index)), on=["user", "item"], name="views")
    model = quick(families=["linear"], max_trials=1, cv=2, time="t", target="target").fit(
        frame, tables=[views]
    )
    top = model.recommend(frame, 40)
    pairs = top.merge(frame.groupby("item", as_index=False)[["kind", "price"]].last(), how="left")
    pairs = pairs.assign(vip=pairs["user"] == frame["user"][0], t=frame["t"].max())
    np.testing.assert_allclose(top["score"], model.predict(pairs))


def test_the_example():
    example = runpy.run_path(Path(__file__).parents[1] / "examples" / "recommendations.py")
    assert len(example["top"]) == 3000
    assert example["true_liking"].mean() > example["liking"].mean() + 1
