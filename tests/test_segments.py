"""Models per segment."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.tree import ExtraTreeRegressor

from automl import AutoMLWarning, AutoModel, InputError, RunFolderError
from automl.cli import main
from automl.data import Roles, prepare
from automl.families.forests import Forest
from automl.graph.program import Program
from automl.search.evaluation import FoldJob
from automl.search.relevance import narrowed
from automl.trees import Trees

from tables import TASKS, posed, quick

pytestmark = pytest.mark.usefixtures("in_process")


def stations(task="regression", rows=1600, unlike=1.0):
    """Three large stations with their own slopes, and a small one."""
    rng = np.random.default_rng(0)
    station, x = rng.choice(4, rows, p=[0.33, 0.33, 0.32, 0.02]), rng.normal(size=(rows, 4))
    slopes = 0.3 + unlike * rng.normal(size=(4, 4))
    y = (x * slopes[station]).sum(axis=1) + station + rng.normal(0, 0.3, rows)
    y = y if task == "regression" else pd.qcut(y, 2 if task == "binary" else 3, labels=False)
    return pd.DataFrame(x).assign(shade=rng.choice(["dark", "pale"], rows), station=station * 10, target=y)


def fit(frame, family="segmented", **arguments):
    problem, _, space = posed(frame, segment="station", **arguments)
    return problem, FoldJob(space.families[family].candidate({"rounds": 60}, {}), 0, 0)(problem)


@pytest.mark.parametrize("n_parts", [1, 2, 3, 5])
def test_switched_trees_answer_as_the_chosen_part(n_parts):
    rng = np.random.default_rng(n_parts)
    x = rng.normal(size=(200, 3)).astype(np.float32)

    def tree():
        rows = rng.choice([1, 8, 30])
        grown = ExtraTreeRegressor(random_state=0).fit(x[:rows], rng.normal(size=rows)).tree_
        return Forest.of_tree(grown, grown.value[:, 0])

    parts = [Forest.joined([tree() for _ in range(rng.integers(1, 5))]) for _ in range(n_parts)]
    trees, leaves = Trees.switched(3, [part.trees for part in parts])
    values = np.concatenate([*(part.leaves[:, 0] for part in parts), [0]])[leaves]
    for number, part in enumerate(parts):
        (reached,) = trees.leaves_reached(np.column_stack([x, np.full(200, number, np.float32)]))
        expected = part.scores(x)[:, 0] * len(part.trees)
        np.testing.assert_allclose(values[reached].sum(axis=0), expected, atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_it_beats_one_model_where_segments_differ_and_its_graph_agrees(task):
    frame = stations(task)
    (problem, result), (_, rival) = fit(frame), fit(frame, "linear_boost")
    valid = problem.folds.splits[0].valid
    loss, table, model = problem.guide(valid).loss_of, problem.table.take(valid), result.fitted.at(1)
    assert loss(result.curve.at(1)) < 0.8 * min(map(loss, rival.curve.predictions))
    np.testing.assert_allclose(model.predict(table), result.curve.at(1), atol=1e-4)
    table.numbers[:3, -1] = np.nan, 5, 1e30
    np.testing.assert_allclose(Program(model.express, table).run(table), model.predict(table), atol=1e-9)


def test_small_and_unseen_segments_get_the_overall_model():
    model = fit(stations())[1].fitted.at(1).model
    numbers = model.numbers.rows(np.float32([0, 10, 20, 30, 40, np.nan]))[:, 0]
    assert (sorted(numbers[:3]), list(numbers[3:])) == ([1, 2, 3], [0, 0, 0])


def test_each_segment_stops_on_its_own_and_never_by_the_validation_rows():
    frame = stations(unlike=0)
    frame["target"] += np.where(frame["station"] == 0, 3 * frame[0].abs(), 0)  # only here do trees help
    problem, result = fit(frame, cv=[(np.arange(1300), np.arange(1300, 1600))])
    model = result.fitted.at(1).model
    x = np.zeros((2, model.coefficients.shape[1]), np.float32)
    x[:, -1] = model.numbers.rows(np.float32([0, 10]))[:, 0]
    (reached,) = model.trees.trees.leaves_reached(x)
    curved, straight = np.count_nonzero(model.trees.leaves[reached], axis=0)
    assert curved > 2 * straight

    labels = replace(problem.labels, y=np.r_[problem.labels.y[:1300], -problem.labels.y[1300:]])
    candidate = posed(frame)[2].families["segmented"].candidate({"rounds": 60}, {})
    misled = FoldJob(candidate, 0, 0)(replace(problem, labels=labels))
    np.testing.assert_array_equal(misled.curve.at(1), result.curve.at(1))


def test_the_column_is_found_only_where_it_matters_and_runs_early_only_if_named():
    def turns(frame, **arguments):
        problem, traits, space = posed(frame, **arguments)
        entries = narrowed(space, traits, problem.scorer.objective).portfolio
        found = [key.name for key in traits.keys.segments]
        return found, [turn for turn, entry in enumerate(entries) if entry.candidate.family == "segmented"]

    assert turns(stations(unlike=0)) == turns(stations(rows=600)) == ([], [])
    found, (turn,) = turns(stations())
    assert (found, turn > 8) == (["station"], True)
    found, (turn, _) = turns(stations(), segment="shade")
    assert (found, turn) == (["shade"], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"segment": "statoin"}, "Did you mean 'station'"),
        ({"segment": "target"}, "both the target and the segment"),
        ({"segment": 0}, "categories or whole numbers"),
        ({"segment": "station", "group": "station"}, "the group column"),
        ({"segment": "station", "families": ["linear"]}, "needs the family 'segmented'"),
    ],
)
def test_a_bad_segment_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        quick(**arguments).fit(stations(rows=100))


def test_ranking_refuses_a_segment_rather_than_ignoring_it():
    frame = stations("binary", rows=600).assign(query=np.arange(600) // 10)
    with pytest.raises(InputError, match="does not apply to ranking"):
        quick(segment="station", metric="ndcg@5", group="query", target="target").fit(frame)


def test_segments_that_are_all_small_get_a_warning_and_the_overall_model():
    frame = stations(rows=150)
    with pytest.warns(AutoMLWarning, match="largest segment of 'station'"):
        model = quick(segment="station", families=["segmented"], max_trials=1, cv=2).fit(frame)
    assert model.cv_score_ < frame["target"].std()
    assert prepare(frame, None, Roles()).warnings == ()


def test_from_the_command_line_through_resuming_export_and_refit(tmp_path):
    frame = stations(rows=900).rename(columns=str).assign(day=np.arange(900) // 3)
    frame.to_csv(file := tmp_path / "days.csv", index=False)
    options = f"--segment station --families segmented --time day --cv holdout --run-dir {tmp_path / 'run'}"
    done = CliRunner().invoke(main, f"fit {file} {options} --max-trials 1 --time-budget none")
    assert done.exit_code == 0, done.output
    model = AutoModel.load(tmp_path / "run").set_params(verbose=False)
    assert model.leaderboard()["features"][0].startswith("by 'station'")
    model.export(tmp_path / "model.onnx")  # it checks itself against predict
    assert model.refit(frame[frame.columns[::-1]]).cv_score_ == pytest.approx(model.cv_score_, rel=0.2)
    with pytest.raises(RunFolderError, match=r"shade \(segment\)"):
        quick(segment="shade", time="day", cv="holdout", run_dir=tmp_path / "run").fit(file)


def test_the_example():
    board = runpy.run_path(Path(__file__).parents[1] / "examples" / "segments.py")["board"]
    assert board["family"][0] == "segmented"
    assert board["score"][0] < 0.7 * board["score"][1]
