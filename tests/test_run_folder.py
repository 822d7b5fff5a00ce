"""Durable runs: recording, resuming, refusing, bounding and recovering."""

import errno
import json
import shutil
import zipfile

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from automl import (
    AutoMLError,
    AutoMLWarning,
    AutoModel,
    InputError,
    Metric,
    ModelFileError,
    RunFolderError,
    SearchError,
)
from automl.store import journal
from automl.store.folder import claimed
from automl.store.place import run_folder_path
from automl.store.status import read_status

from tables import mixed_frame, quick

pytestmark = pytest.mark.usefixtures("in_process")
FRAME = mixed_frame("binary", 200)[["x", "size", "colour", "target"]]


def durable(folder, **arguments):
    return quick(**{"run_dir": folder, "families": ["linear", "neighbours"], "cv": 3, **arguments})


def recorded(folder):
    return [record.row for record in journal.read(folder / "trials.journal")]


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def folder(tmp_path):
    durable(tmp_path / "run").fit(FRAME)
    return tmp_path / "run"


def test_a_moved_folder_loads_as_the_model_that_fit_returned(tmp_path):
    model = durable(tmp_path / "run").fit(FRAME)
    loaded = AutoModel.load(shutil.move(model.run_dir_, tmp_path / "elsewhere"))
    np.testing.assert_array_equal(loaded.predict_proba(FRAME), model.predict_proba(FRAME))
    pd.testing.assert_frame_equal(loaded.leaderboard(), model.leaderboard())
    status = read_status(tmp_path / "elsewhere")
    assert (status.state, status.trials, status.score) == ("finished", 3, model.cv_score_)
    assert len(durable(tmp_path / "elsewhere", max_trials=4).fit(FRAME).leaderboard()) == 4


def test_each_result_and_a_model_are_on_disk_during_the_run(tmp_path):
    seen = []

    def look(result):
        assert result["name"] in [row.name for row in recorded(tmp_path)]
        if (tmp_path / "best.automl").exists():
            seen.append((read_status(tmp_path).state, AutoModel.load(tmp_path).predict(FRAME)))

    durable(tmp_path, callback=look, time_budget=4, max_trials=None).fit(FRAME)
    assert {state for state, _ in seen} == {"running"}
    assert np.mean(seen[-1][1] == FRAME["target"]) > 0.8


def test_a_finished_run_is_returned_and_a_larger_budget_extends_it(folder):
    before, results = recorded(folder), []
    again = durable(folder, callback=results.append).fit(FRAME)
    assert (results, len(again.leaderboard())) == ([], 3)
    board = durable(folder, max_trials=9, callback=results.append).fit(FRAME).leaderboard()
    assert len(results) == 6
    assert len(board) == len(set(board["name"])) == 9
    assert repr(recorded(folder)[:3]) == repr(before)
    assert len({repr((row.parameters, row.recipe)) for row in recorded(folder)}) == 9


def test_a_resumed_run_has_only_the_time_that_is_left_and_keeps_its_folds(tmp_path):
    first = durable(tmp_path, time_budget=30, max_trials=2, cv="auto").fit(FRAME)
    status = json.loads((tmp_path / "status.json").read_text())
    (tmp_path / "status.json").write_text(json.dumps({**status, "elapsed": 7199.99, "state": "running"}))
    assert read_status(tmp_path).state == "stopped"
    second = durable(tmp_path, time_budget="2h", max_trials=None, cv="auto").fit(FRAME)
    np.testing.assert_array_equal(second.oof_predictions_, first.oof_predictions_)
    assert len(second.leaderboard()) == 2


def test_refitted_members_survive_a_resume(tmp_path):
    first = durable(tmp_path, cv="holdout").fit(FRAME)
    (tmp_path / "best.automl").unlink()
    second = durable(tmp_path, cv="holdout").fit(FRAME)
    np.testing.assert_array_equal(second.predict_proba(FRAME), first.predict_proba(FRAME))


@pytest.mark.parametrize(
    ("frame", "arguments", "cause"),
    [
        (FRAME[:150], {}, "rows is 200 there and 150 here"),
        (FRAME.drop(columns="size"), {}, "columns differ in 'size"),
        (FRAME.assign(x=FRAME["x"] + (FRAME.index == 7)), {}, "features' values"),
        (FRAME.assign(colour=FRAME["colour"].replace("red", "rose")), {}, "features' values"),
        (FRAME.assign(target=np.roll(FRAME["target"], 1)), {}, "target's values"),
        (FRAME.assign(w=np.arange(1.0, 201)), {"weight": "w", "target": "target"}, "weights differ"),
        (FRAME, {"metric": "log_loss"}, "metric is 'roc_auc' there and 'log_loss' here"),
        (
            FRAME,
            {
                "metric": Metric(
                    lambda y, p: np.mean(p), greater_is_better=True, needs="proba", name="roc_auc"
                )
            },
            "scores differently",
        ),
        (FRAME, {"cv": 4}, "folds are .*3.* there and .*4.* here"),
        (FRAME, {"random_state": 1}, "folds hold other rows"),
    ],
)
def test_another_search_is_refused_and_changes_nothing(folder, frame, arguments, cause):
    before = {file: file.read_bytes() for file in folder.rglob("*.*") if file.suffix != ".lock"}
    with pytest.raises(RunFolderError, match=cause):
        durable(folder, **arguments).fit(frame)
    assert all(file.read_bytes() == content for file, content in before.items())


def test_a_second_writer_and_a_strange_folder_are_refused(folder, tmp_path):
    with claimed(folder), pytest.raises(RunFolderError, match="Another search is writing"):
        durable(folder).fit(FRAME)
    with pytest.raises(RunFolderError, match=r"not a run folder.*'run'"):
        durable(tmp_path).fit(FRAME)
    assert [file.name for file in tmp_path.iterdir()] == ["run"]


def test_only_a_long_budget_gets_a_folder_by_default(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert durable(None, time_budget="10m").fit(FRAME).run_dir_ is None
    assert durable(False, time_budget="11m").fit(FRAME).run_dir_ is None
    assert not list(tmp_path.iterdir())
    model = durable(None, time_budget="11m", verbose=True).fit(FRAME)
    assert model.run_dir_.parent == tmp_path / "automl-runs"
    assert str(model.run_dir_) in capsys.readouterr().err


def test_a_folder_that_would_vanish_with_a_ray_job_is_refused(tmp_path, monkeypatch):
    job = tmp_path / "ray/session_2027-01-01_00-00-00_1_2/runtime_resources/working_dir_files/_ray_pkg_1"
    job.mkdir(parents=True)
    monkeypatch.chdir(job)
    with pytest.raises(InputError, match="would vanish"):
        run_folder_path("runs/churn", 60)
    assert not run_folder_path(None, 3600).is_relative_to(job)


def test_the_disk_bound_costs_outclassed_models_first(tmp_path):
    arguments = {"families": "neighbours", "max_trials": 24}
    free = durable(tmp_path / "free", **arguments).fit(FRAME)
    bound = size_of(tmp_path / "free") * 0.85
    bounded = durable(tmp_path / "bounded", max_disk=bound, **arguments).fit(FRAME)
    assert size_of(tmp_path / "bounded") <= bound
    np.testing.assert_array_equal(bounded.predict_proba(FRAME), free.predict_proba(FRAME))
    complete = (bounded.leaderboard()["status"] == "complete").sum()
    assert len(list((tmp_path / "bounded/models").iterdir())) < complete
    assert (
        len(durable(tmp_path / "bounded", families="neighbours", max_trials=25).fit(FRAME).leaderboard())
        == 25
    )


def test_a_full_disk_is_named_and_the_run_resumes(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        model = durable(folder, max_trials=8, callback=lambda _: patch.setattr("automl.atomic.fsync", full))
        with pytest.raises(RunFolderError, match="is full"):
            model.fit(FRAME)
    kept = {row.name for row in recorded(folder)}
    assert len(kept) > 3
    assert kept < set(durable(folder, max_trials=8).fit(FRAME).leaderboard()["name"])


def test_a_run_in_which_everything_failed_recovers_once_the_cause_is_gone(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("automl.search.evaluation.FoldJob.__call__", lambda *_: 1 / 0)
        with pytest.raises(SearchError, match="ZeroDivisionError"):
            durable(tmp_path, max_trials=30).fit(FRAME)
    with pytest.warns(AutoMLWarning, match="trials failed"):
        assert durable(tmp_path, max_trials=30).fit(FRAME).cv_score_ > 0.9


def test_an_interrupted_run_keeps_its_model_and_its_time(tmp_path):
    def interrupt(result):
        if len(recorded(tmp_path)) == 2:
            raise KeyboardInterrupt

    with pytest.warns(AutoMLWarning, match="interrupted"):
        model = durable(tmp_path, max_trials=6, callback=interrupt).fit(FRAME)
    assert read_status(tmp_path).state == "stopped"
    assert AutoModel.load(tmp_path).cv_score_ == model.cv_score_
    assert len(durable(tmp_path, max_trials=6).fit(FRAME).leaderboard()) == 6


def test_truncating_any_file_gives_recovery_or_a_clear_error(folder, tmp_path):
    expected, rng = AutoModel.load(folder).predict_proba(FRAME), np.random.default_rng(0)
    files = [file.relative_to(folder) for file in sorted(folder.rglob("*.*")) if file.stat().st_size]
    for index, name in enumerate(files * 2):
        copy = shutil.copytree(folder, tmp_path / str(index))
        content = (copy / name).read_bytes()
        (copy / name).write_bytes(content[: rng.integers(len(content))])
        try:
            np.testing.assert_array_equal(AutoModel.load(copy).predict_proba(FRAME), expected)
        except ModelFileError:
            assert name.name in ("run.json", "best.automl")
        try:
            resumed = durable(copy, max_trials=4).fit(FRAME)
        except AutoMLError:
            assert name.name == "run.json"
        else:
            assert resumed.leaderboard()["name"].is_unique
            assert np.abs(resumed.predict_proba(FRAME) - expected).mean() < 0.1


def test_the_trials_open_in_optuna(folder):
    board = durable(folder, max_trials=7).fit(FRAME).leaderboard().set_index("name")
    storage = JournalStorage(JournalFileBackend(str(folder / "optuna.log")))
    studies = [optuna.load_study(study_name=name, storage=storage) for name in ("linear", "neighbours")]
    trials = {trial.user_attrs["name"]: trial for study in studies for trial in study.trials}
    assert sum(len(study.trials) for study in studies) == len(trials) == 7
    best = max(study.best_value for study in studies)
    assert best == board["score"].max() == trials[board.index[0]].value


def test_the_folder_holds_only_json_and_plain_bytes(folder):
    for file in [*folder.rglob("*.zip"), folder / "best.automl"]:
        with zipfile.ZipFile(file) as archive:
            assert sorted(archive.namelist()) == ["bytes.bin", "manifest.json", "structure.json"]
    header = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps({**header, "format_version": 99}))
    with pytest.raises(ModelFileError, match="Upgrade"):
        AutoModel.load(folder)
