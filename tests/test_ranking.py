"""Rankers, from `fit` to everything that a model can do."""

import io
import runpy
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.metrics import ndcg_score

from automl import AutoModel, InputError
from automl.cli import main
from automl.families import FAMILIES
from automl.graph.program import Program
from automl.search.evaluation import FoldJob

from conftest import InProcessWorkers
from tables import SHORT, posed, quick

RANKERS = ("lightgbm_ranker", "xgboost_ranker", "catboost_ranker")
SPACE = SHORT | {name: {"rounds": 40} for name in RANKERS}
RANKING = {"metric": "ndcg@5", "target": "relevance", "group": "query"}


def searches(count=80, items=10, seed=0):
    """`match` orders the items. `mood` lifts a whole query's relevance, and so bears on no order."""
    rng = np.random.default_rng(seed)
    query = np.repeat(np.arange(count), items)
    frame = pd.DataFrame(
        {
            "query": [f"q{number}" for number in query],
            "match": rng.normal(size=len(query)),
            "noise": rng.normal(size=len(query)),
            "mood": rng.uniform(0, 2, count)[query],
        }
    )
    relevance = frame["match"] + frame["mood"] + rng.normal(0, 0.5, len(query))
    return frame.assign(relevance=relevance.clip(0, 4).round()).sample(frac=1, random_state=seed)


def ndcg(frame, scores):
    lists = frame.assign(score=scores).groupby("query")
    return [ndcg_score([one["relevance"]], [one["score"]], k=5) for _, one in lists]


def small(frame, **arguments):
    defaults = {"families": ["lightgbm_ranker"], "max_trials": 1, "cv": 3, "space": SPACE}
    return quick(**RANKING | defaults | arguments).fit(frame)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("automl.search.case.start_workers", InProcessWorkers)
        return small(searches(), families=None, max_trials=7, run_dir=tmp_path_factory.mktemp("run"))


def test_the_score_is_the_mean_over_queries_and_so_is_its_interval(model):
    assert set(RANKERS) < set(model.leaderboard().query("status == 'complete'")["family"])
    by_query = ndcg(searches(), model.oof_predictions_)
    assert model.cv_score_ == pytest.approx(np.mean(by_query))
    assert model.cv_score_ - model.cv_interval_[0] == pytest.approx(2 * np.std(by_query) / 80**0.5, rel=0.2)
    new = searches(seed=1)
    expected = np.mean(ndcg(new, model.predict(new)))
    assert model.evaluate(new)["ndcg@5"] == pytest.approx(expected)
    assert expected > np.mean(ndcg(new, new["match"])) - 0.03


def test_members_share_the_scale_of_the_relevance(model):
    new = searches(seed=1)
    table = model.schema_.encode(new)

    def within(values):
        values = pd.Series(values, new.index)
        return values - values.groupby(new["query"]).transform("mean")

    for member in model._result.predictor.ensemble.members:
        slope = np.polyfit(within(member.predict(table)[:, 0]), within(new["relevance"]), 1)[0]
        assert slope == pytest.approx(1, abs=0.2), member.name
    alone = [model.predict(new.iloc[[row]].drop(columns="query"))[0] for row in range(3)]
    assert_allclose(alone, model.predict(new)[:3])


def test_rank_lists_the_best_rows_of_each_query(model):
    new = searches(6, seed=1)
    ranked, scored = model.rank(new, 3), new.assign(score=model.predict(new))
    assert ranked["query"].tolist() == np.repeat(new["query"].unique(), 3).tolist()
    assert ranked["rank"].tolist() == [1, 2, 3] * 6
    pd.testing.assert_frame_equal(ranked.drop(columns="rank"), scored.loc[ranked.index])
    for query, best in ranked.groupby("query"):
        assert best["score"].tolist() == scored[scored["query"] == query]["score"].nlargest(3).tolist()
    assert model.rank(scored, 1, group=False)["predicted_score"].item() == scored["score"].max()
    assert model.rank(new.iloc[:0]).empty
    tied = model.rank(new.assign(match=0, noise=0, mood=0, query="one").reset_index(drop=True))
    assert not tied.index.is_monotonic_increasing
    for call in (model.rank, model.evaluate):
        with pytest.raises(InputError, match="lacks the column 'query'"):
            call(new.drop(columns="query"))
    with pytest.raises(InputError, match="k must be"):
        model.rank(new, 0)


def test_a_ranker_is_saved_exported_and_explained(model, tmp_path):
    new = searches(30, seed=1)
    model.save(tmp_path / "ranker.automl")
    loaded = AutoModel.load(tmp_path / "ranker.automl")
    assert loaded.rank(new).equals(model.rank(new))
    assert loaded.evaluate(new) == model.evaluate(new)
    loaded.export(tmp_path / "ranker.onnx")
    feed = {name: new[name].to_numpy() for name in ("match", "noise", "mood")}
    (scores,) = onnxruntime.InferenceSession(tmp_path / "ranker.onnx").run(None, feed)
    assert_allclose(scores, model.predict(new))
    for found in (loaded.importance(), loaded.importance(new)):
        importance = found.set_index("column")["importance"]
        assert importance["match"] > 0.15 > 5 * abs(importance["mood"])
    loaded.report(tmp_path / "ranker.html", new)
    page = (tmp_path / "ranker.html").read_text()
    assert "Relevance by rank" in page
    assert "Clearly better than a random order" in page


def test_a_run_is_resumed_reensembled_and_refitted(model, in_process):
    again = small(searches(), families=None, max_trials=7, run_dir=model.run_dir_)
    assert again.cv_score_ == model.cv_score_
    loaded, new = AutoModel.load(model.run_dir_), searches(40, seed=1)
    assert next(iter(loaded.reensemble("MRR").evaluate(new))) == "mrr"
    with pytest.raises(InputError, match="Choose a ranking metric"):
        loaded.reensemble("rmse")
    for other in (loaded.refit(new), loaded.compact()):
        assert other.evaluate(new)["ndcg@5"] > 0.8


def test_the_command_ranks_a_file(model, tmp_path):
    new = searches(6, seed=1).reset_index(drop=True).assign(item=lambda rows: rows.index.map("{:03}".format))
    new.to_csv(tmp_path / "new.csv", index=False)

    def ranked(*options):
        done = CliRunner().invoke(main, ["rank", str(model.run_dir_), str(tmp_path / "new.csv"), *options])
        assert done.exit_code == 0, done.output
        return pd.read_csv(io.StringIO(done.stdout), dtype={"item": str})

    found, expected = ranked("--top", "2", "--keep", "item"), model.rank(new, 2)
    assert list(found) == ["query", "item", "row", "rank", "score"]
    assert found["item"].tolist() == expected["item"].tolist()
    assert (found["row"] - 1).tolist() == expected.index.tolist()
    assert_allclose(ranked("--whole-table")["score"], np.sort(model.predict(new))[::-1])


def fold(name, frame, parameters, **arguments):
    problem, _, space = posed(frame, **RANKING | arguments)
    result = FoldJob(space.families[name].candidate({"rounds": 25, **parameters}, {}), 0, 0)(problem)
    return problem, result, result.fitted.at(result.curve.positions[-1])


OBJECTIVES = [
    ("lightgbm_ranker", {"objective": "lambdarank"}),
    ("lightgbm_ranker", {"objective": "rank_xendcg"}),
    ("xgboost_ranker", {"objective": "rank:ndcg", "lambdarank_pair_method": "topk"}),
    ("xgboost_ranker", {"objective": "rank:pairwise"}),
    ("catboost_ranker", {"loss_function": "QueryRMSE"}),
    ("catboost_ranker", {"loss_function": "YetiRank"}),
]


@pytest.mark.parametrize(("name", "parameters"), OBJECTIVES)
def test_each_objective_follows_the_heavier_queries_and_its_model_repeats_its_curve(name, parameters):
    frame = searches()
    heavy = frame["query"].str[1:].astype(int) % 3 == 0
    frame = frame.assign(w=np.where(heavy, 30, 1), relevance=np.exp(np.where(heavy, 1, -1) * frame["match"]))
    problem, result, fitted = fold(name, frame, parameters, weight="w")
    valid = problem.table.take(problem.folds.splits[0].valid)
    scores = fitted.predict(valid)
    assert np.corrcoef(scores[:, 0], valid.numbers[:, 0])[0, 1] > 0.5
    assert_allclose(scores, result.curve.predictions[-1], atol=1e-4)
    assert_allclose(Program(fitted.express, valid).run(valid), scores)
    assert (fold(name, frame, parameters, weight="w")[2].predict(valid) == scores).all()


@pytest.mark.parametrize("name", RANKERS)
def test_a_ranker_takes_a_huge_query_and_a_fold_with_nothing_to_order(name):
    problem, _, fitted = fold(name, searches(2, 10_500), {"rounds": 4})
    assert np.corrcoef(fitted.predict(problem.table)[:, 0], problem.table.numbers[:, 0])[0, 1] > 0.5
    frame = searches(6).sort_values("query")
    frame["relevance"] = np.r_[np.arange(10), np.repeat(np.arange(5), 10)]
    problem, _, fitted = fold(name, frame, {}, cv=[(np.arange(10, 60), np.arange(10))])
    assert np.ptp(fitted.predict(problem.table)) == 0
    assert not FAMILIES[name].suits(posed(frame, target="relevance", group="query")[1])


def test_folds_go_forward_in_time_with_queries_whole():
    frame = searches()
    frame["time"] = frame["query"].str[1:].astype(int) + np.random.default_rng(0).uniform(0, 20, len(frame))
    for split in posed(frame, **RANKING, time="time")[0].folds.splits:
        train, valid = (frame.iloc[rows].groupby("query")["time"] for rows in (split.train, split.valid))
        assert set(train.size()) == set(valid.size()) == {10}
        assert train.max().max() < valid.max().min()


def test_a_sample_of_training_rows_keeps_queries_whole():
    problem, _, space = posed(searches(), **RANKING)
    job = FoldJob(space.families["linear"].candidate({}, {}), 0, 0, most_rows=200)
    assert set(np.bincount(problem.labels.queries[job._rows(problem, 0)[0]])) == {0, 10}


def test_a_ranked_file_is_not_streamed(in_process, tmp_path):
    searches().to_csv(tmp_path / "searches.csv", index=False)
    with pytest.raises(InputError, match="needs whole lists"):
        small(tmp_path / "searches.csv", stream=True, cv="auto")


def test_rows_sorted_by_relevance_do_not_flatter_a_useless_model(in_process):
    frame = searches().sort_values("relevance", ascending=False)[["query", "mood", "relevance"]]
    assert small(frame).cv_score_ == pytest.approx(np.mean(ndcg(frame, 0.0)))


@pytest.mark.parametrize(
    "spell",
    [
        lambda hit: hit,
        lambda hit: np.where(hit, 1, -1),
        lambda hit: np.where(hit, "clicked", "skipped"),
        lambda hit: pd.Categorical(np.where(hit, "good", "poor"), ["poor", "good", "great"], ordered=True),
    ],
)
def test_labels_become_relevance(spell, in_process):
    frame = searches(30)
    hit = frame["relevance"] > 1
    spelled, plain = frame.assign(relevance=spell(hit)), frame.assign(relevance=hit.astype(int))
    model = small(spelled, metric=None, task="ranking")
    assert model.evaluate(spelled) == small(plain, metric="ndcg@10").evaluate(plain)
    assert model.refit(spelled).cv_score_ == pytest.approx(model.cv_score_)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"relevance": lambda rows: rows["relevance"] - 1}, {}, "zero or more"),
        ({"relevance": lambda rows: rows["relevance"].map("grade {}".format)}, {}, "ordered categorical"),
        ({"relevance": lambda rows: rows["relevance"] * 100}, {"metric": "ndcg_exp"}, "limit is 60"),
        ({"relevance": lambda rows: rows["relevance"] + 1}, {"metric": "map"}, "no order to learn"),
        ({"query": lambda rows: rows.index}, {}, "no order to learn"),
        ({"w": 2}, {"group": None, "weight": "w"}, "weights cannot change"),
        ({}, {"task": "multiclass"}, "is for ranking tasks"),
        ({}, {"metric": "rmse"}, "needs a ranking metric"),
    ],
)
def test_what_cannot_be_ranked_is_refused(change, arguments, message, in_process):
    with pytest.raises(InputError, match=message):
        small(searches(10).assign(**change), **arguments)


def test_without_a_group_the_whole_table_is_a_queue(in_process, tmp_path):
    train, new = (
        frame[["match", "noise"]].assign(relevance=np.where(frame["relevance"] > 2, "spam", "fine"))
        for frame in (searches(), searches(20, seed=1))
    )
    model = small(train, metric="precision@40", group=None, families=["linear"])
    first = train["relevance"].iloc[np.argsort(-model.oof_predictions_[:, 1])[:40]]
    assert model.cv_score_ == pytest.approx((first == "spam").mean())
    queue = model.rank(new, 40)
    assert_allclose(queue["score"], np.sort(model.predict_proba(new)[:, 1])[::-1][:40])
    assert model.evaluate(new)["precision@40"] == pytest.approx((queue["relevance"] == "spam").mean())
    model.report(tmp_path / "queue.html", new)
    assert model.importance()["column"][0] == "match"


def test_the_example(in_process, capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "rank_search_results.py"))
    assert "ndcg@10 on new searches 0.9" in capsys.readouterr().out
