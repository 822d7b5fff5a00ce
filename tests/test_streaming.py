"""Files that are read in parts, with a sample far smaller than the file."""

import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import r2_score, roc_auc_score

from automl import AutoModel, TableFile
from automl.cli.fit import fit as fit_command
from automl.data import Column
from automl.data.files.source import Source
from automl.errors import AutoMLWarning, InputError, SearchError
from automl.families.online.base import OnlineFamily
from automl.problems.streaming import scratch
from automl.problems.streaming.passes import Passes
from automl.problems.streaming.spool import Spool
from automl.workers.environment import child_environment

from tables import quick

pytestmark = pytest.mark.usefixtures("in_process")
ROWS = 12_000


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    for module in ("sample", "rows"):
        monkeypatch.setattr(f"automl.problems.streaming.{module}.CELLS_AT_ONCE", 10_000)
    monkeypatch.setattr("automl.data.files.delimited._BLOCK_BYTES", 2**15)
    monkeypatch.setattr("automl.problems.streaming.spool._BLOCK_BYTES", 2**8)
    monkeypatch.setattr("automl.problems.streaming.spool._BLOCKS_AT_ONCE", 100)


def log(task="binary", rows=ROWS, seed=0):
    """Most of the signal is in a category of which a sample sees only some levels."""
    rng = np.random.default_rng(seed)
    shop, x = rng.integers(600, size=rows), rng.normal(size=rows)
    signal = np.random.default_rng(9).normal(0, 2, 600)[shop] + x + rng.normal(0, 0.5, rows)
    targets = {"binary": signal > 1, "multiclass": np.array(["a", "b", "c"])[np.digitize(signal, [-1, 1])]}
    return pd.DataFrame({"shop": [f"s{n}" for n in shop], "x": x, "target": targets.get(task, 50 + signal)})


def saved(frame, folder, suffix="csv"):
    path = folder / f"log.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    return path


def streaming(**arguments):
    defaults = {"stream": True, "sample_rows": 500, "families": ["ftrl"], "max_trials": 1}
    return quick(**(defaults | {"space": {"ftrl": {"learning_rate": 0.4}}} | arguments))


def test_a_sorted_file_teaches_levels_that_its_sample_lacks(tmp_path, capsys):
    path, new = saved(log().sort_values("target"), tmp_path), log(rows=2000, seed=1)
    model = streaming(families=["ftrl", "lightgbm"], max_trials=3, verbose=True).fit(path)
    assert f"Streamed ftrl: {ROWS:,} rows" in (shown := capsys.readouterr().err)
    assert "rows/s, progressive loss 0." in shown
    scores = model.leaderboard().set_index("name")["score"]
    assert scores["ftrl"] > scores["quick_lightgbm"] + 0.1
    hashed = new[~new["shop"].isin(model.schema_["shop"].levels)]
    assert len(hashed) > 1000
    assert roc_auc_score(hashed["target"], model.predict_proba(hashed)[:, 1]) > 0.93

    model.save(tmp_path / "m.automl")
    model.export(tmp_path / "m.onnx")
    inputs = {"shop": new["shop"].to_numpy(object), "x": new["x"].to_numpy()}
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["probabilities"], inputs)[0]
    np.testing.assert_allclose(exported, model.predict_proba(new), atol=1e-6)
    script = (
        "import sys, automl; print(automl.AutoModel.load('m.automl').predict_proba({'shop': 's7', 'x': 0})"
    )
    script += "[0, 1], 'numba' in sys.modules)"
    cold = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=child_environment(), capture_output=True, text=True
    )
    probability, imports_numba = cold.stdout.split()
    assert float(probability) == pytest.approx(model.predict_proba({"shop": "s7", "x": 0})[0, 1])
    assert imports_numba == "False"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_regression_with_weights_and_missing_targets(suffix, tmp_path):
    frame, new = log("regression").assign(w=2.0), log("regression", 1000, 1)
    misleading = frame.assign(target=100 - frame["target"], w=np.tile([0, 1e-3], ROWS // 2))
    frame.loc[::10, "target"] = np.nan
    path = saved(pd.concat([frame.sort_values("target"), misleading]), tmp_path, suffix)
    with pytest.warns(AutoMLWarning, match="is missing"):
        model = streaming(weight="w", sample_rows=1000).fit(path)
    assert r2_score(new["target"], model.predict(new)) > 0.8


def test_every_family_streams_classes_and_the_rarest_keeps_its_column(tmp_path):
    frame, new = log("multiclass"), log("multiclass", 1000, 1)
    frame.loc[7777, "target"] = "lone"
    families = ["ftrl", "factorisation_machine", "pegasos"]
    model = streaming(families=families, max_trials=5).fit(saved(frame, tmp_path))
    board = model.leaderboard()
    assert set(board["family"]) == set(families)
    assert set(board["status"]) == {"complete"}
    assert board["features"].str.endswith("streamed").all()
    assert model.classes_.tolist() == ["a", "b", "c", "lone"]
    assert (model.predict(new) == new["target"]).mean() > 0.7


@pytest.mark.parametrize("role", [None, "group", "time"])
def test_validation_rows_and_their_kin_are_learned_only_after_they_are_scored(role, tmp_path):
    """A key gives the label away, and occurs only in one row, one group or one day."""
    rng = np.random.default_rng(0)
    key = rng.permutation(ROWS) // (20 if role else 1)
    frame = pd.DataFrame({"key": [f"k{n}" for n in key], "target": rng.random(ROWS)[key] < 0.5})
    if role:
        frame["unit"] = key if role == "group" else pd.Timestamp(0) + pd.to_timedelta(key, "D")
    types = {"key": "category"} | ({"unit": "ignore"} if role == "time" else {})
    model = streaming(sample_rows=3000, column_types=types, **({role: "unit"} if role else {}))
    model.fit(saved(frame, tmp_path))
    assert model.leaderboard()["score"][0] < 0.68
    assert roc_auc_score(frame["target"], model.predict_proba(frame)[:, 1]) > 0.9


def test_a_run_resumes_and_refits_from_the_file(tmp_path):
    path, new = saved(log(), tmp_path), log(rows=500, seed=1)
    first = streaming(run_dir=tmp_path / "run").fit(path)
    np.testing.assert_array_equal(streaming().fit(path).predict_proba(new), first.predict_proba(new))
    model = streaming(run_dir=tmp_path / "run", max_trials=2).fit(path)
    assert model.leaderboard()["status"].tolist() == ["complete"] * 2
    loaded = AutoModel.load(tmp_path / "run")
    assert loaded.reensemble("log_loss").cv_score_ < 0.45
    flipped = log().assign(target=lambda frame: ~frame["target"])
    for fresh in (saved(flipped, tmp_path), flipped):
        assert roc_auc_score(new["target"], model.refit(fresh).predict_proba(new)[:, 0]) > 0.9
    model.report(tmp_path / "report.html")


def test_what_only_the_whole_file_shows(tmp_path):
    frame = log().sort_values("target").assign(n=np.arange(ROWS), x=lambda f: f["x"].astype(object))
    frame.iloc[5000, 1] = "refused"
    with pytest.warns(AutoMLWarning, match="'refused' cannot be read"):
        model = streaming(target="target").fit(saved(frame, tmp_path))
    assert model.schema_.dropped == {"n": "row counter"}


def test_it_is_chosen_by_the_free_memory_or_on_the_command_line(tmp_path, monkeypatch):
    path = saved(log(rows=2000), tmp_path)
    assert "streamed" not in streaming(stream=None).fit(path).leaderboard()["features"][0]
    options = ["--stream", "--sample-rows", "300", "--families", "pegasos", "--max-trials", "1", "--output"]
    done = CliRunner().invoke(fit_command, [str(path), *options, str(tmp_path / "m.automl")])
    assert "a sample of 30" in done.output
    monkeypatch.setattr("automl.problems.streaming.choice.available_memory", lambda: path.stat().st_size)
    assert "streamed" in streaming(stream=None).fit(path).leaderboard()["features"][0]
    with pytest.raises(InputError, match=r"too large for the memory.*cv=5"):
        streaming(stream=None, cv=5).fit(path)
    with pytest.raises(InputError, match="whole lists"):
        streaming(metric="ndcg@10", group="shop").fit(path)
    with pytest.raises(InputError, match="needs the path"):
        streaming().fit(log(rows=100))


@pytest.mark.filterwarnings("ignore:There was (no )?time")
def test_the_budget_covers_reading(tmp_path):
    with pytest.raises(InputError, match="sorted by its target"):
        streaming(time_budget=1e-3).fit(saved(log().sort_values("target"), tmp_path))
    with pytest.warns(AutoMLWarning, match="reading only the first"):
        model = streaming(time_budget=1e-3).fit(saved(log(), tmp_path))
    assert model.cv_score_ > 0.5


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("is_sorted", [True, False])
def test_a_short_pass_learns_the_start_of_a_file_only_if_it_is_like_the_rest(
    task, is_sorted, tmp_path, monkeypatch
):
    frame, new = log(task), log(task, 1000, 1)
    path = saved(frame.sort_values("target") if is_sorted else frame, tmp_path)
    monkeypatch.setattr(OnlineFamily, "cost", lambda self, shape, _: 1e9 if 0 < shape.rows < ROWS else 0.1)
    with pytest.warns(AutoMLWarning, match="to learn only") as caught:
        model = streaming(sample_rows=3000, time_budget=600).fit(path)
    assert any("only 3,000 of" in str(warning.message) for warning in caught) == is_sorted
    predicted = model.predict_proba(new)[:, 1] if task == "binary" else model.predict(new)
    assert np.corrcoef(predicted, new["target"])[0, 1] > 0.5


@pytest.mark.filterwarnings("ignore:Column 'x' gives the target away")
def test_a_rare_class_is_sampled_more_but_predicted_at_its_own_rate(tmp_path):
    x = np.random.default_rng(0).normal(size=ROWS)
    frame = pd.DataFrame({"x": x, "target": x > np.sort(x)[-21]})
    path = saved(frame, tmp_path)
    model = streaming(families=["linear"], sample_rows=2000).fit(path)
    assert model.cv_score_ > 0.95
    assert len(model.oof_predictions_) > 2010
    assert model.predict_proba(frame)[:, 1].sum() == pytest.approx(20, rel=0.6)
    streaming(metric=lambda y_true, y_pred: (y_true == y_pred).mean(), sample_rows=2000).fit(path)


def test_a_count_that_is_nearly_always_small_is_not_taken_for_classes(tmp_path):
    frame = log().assign(target=lambda f: f["target"] * 1)
    frame.loc[:39, "target"] = range(2, 42)
    assert not hasattr(streaming().fit(saved(frame, tmp_path)), "classes_")


def test_a_hand_made_file_streams_every_row(tmp_path, capsys):
    frame, path = log("regression", 4000), tmp_path / "log.csv"
    days = (pd.Timestamp("2020") + pd.to_timedelta(frame.index % 90, "D")).strftime("%d.%m.%Y")
    written = frame.assign(day=days, target=[f"{y:.1f} kg".replace(".", ",") for y in frame["target"]])
    written.loc[3333, "day"] = "später"
    path.write_text("Bericht\n\n" + written.to_csv(sep=";", decimal=",", index=False), "cp1252")
    with pytest.warns(AutoMLWarning, match="'später' cannot be read"):
        model = streaming(verbose=True).fit(TableFile(path, encoding="cp1252"))
    assert "Streamed ftrl: 4,000 rows" in capsys.readouterr().err
    assert r2_score(frame["target"], model.predict(frame.assign(day=days))) > 0.5


@pytest.mark.skipif(sys.platform == "win32", reason="an open file keeps its name")
def test_an_unpacked_copy_has_no_name_to_outlive_a_killed_run(tmp_path, monkeypatch):
    log(rows=10).to_csv(path := tmp_path / "log.csv.xz", index=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Source(TableFile(path)).native_utf8() as text:
        assert text.read(4) == b"shop"
        assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_rows_are_not_kept_in_a_temporary_folder_that_would_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_ON_DISK", tmp_path)
    monkeypatch.setattr(scratch, "_is_in_memory", lambda folder: folder != tmp_path)
    monkeypatch.setattr(scratch, "available_memory", lambda: 4000)
    monkeypatch.delenv("TMPDIR", raising=False)
    assert scratch.folder_with_room(2000) == tmp_path != scratch.folder_with_room(500)
    monkeypatch.setenv("TMPDIR", tempfile.gettempdir())
    with pytest.raises(SearchError, match=r"is in memory.*Set TMPDIR"):
        streaming().fit(saved(log(rows=1000), tmp_path))


def test_a_short_budget_takes_a_smaller_sample_unless_the_run_may_be_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr("automl.problems.streaming.stream._CELLS_PER_SECOND", 30)
    path, arguments = saved(log(), tmp_path), {"sample_rows": None, "time_budget": 600}
    assert len(streaming(**arguments).fit(path).oof_predictions_) == 6000
    assert len(streaming(**arguments, run_dir=tmp_path / "run").fit(path).oof_predictions_) == ROWS


def test_a_search_that_ends_before_any_pass_says_so(tmp_path, monkeypatch):
    def interrupt(_row):
        raise KeyboardInterrupt

    monkeypatch.setattr(Passes, "run", lambda self, job, stopped: stopped.wait())
    model = streaming(families=["ftrl", "neighbours"], max_trials=2, time_budget=600, callback=interrupt)
    with pytest.warns(AutoMLWarning) as caught:
        model.fit(saved(log(rows=1000), tmp_path))
    assert any("knows only its sample" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("seed", range(3))
def test_a_spool_gives_each_row_once_and_mixes_or_orders_them(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = np.arange(20_000, dtype=np.float32)[:, None] * np.float32([1, -1])
    mixed, ordered = Spool(2, seed, tmp_path), Spool(2, seed, tmp_path)
    for part in np.split(rows, np.sort(rng.integers(len(rows), size=9))):
        mixed.add(part, None)
        ordered.add(part, part[:, 1])
    for spool in (mixed, ordered):
        read = np.concatenate(list(spool.batches(len(rows))))
        np.testing.assert_array_equal(read[np.argsort(read[:, 0])], rows)
    np.testing.assert_allclose([batch[:, 0].mean() for batch in mixed.batches(len(rows))], 10_000, rtol=0.08)
    assert (np.diff([batch[:, 1].mean() for batch in ordered.batches(len(rows))]) > 0).all()
    mixed.close()
    ordered.close()


@pytest.mark.parametrize("buckets", [0, 1000])
@pytest.mark.parametrize("levels", [("Oslo", "é", "7"), ("007", "012")])
def test_a_long_column_is_coded_as_its_values_are_alone(levels, buckets):
    column = Column("c", "category", "", levels, buckets=buckets)
    values = [*levels, None, "", " ", "\t\x1f", "NA", "nan", "oslo", "12", "0012", "999", "новый"]
    drawn = np.random.default_rng(0).choice(np.array(values, object), 2000)
    codes = column.encode(pd.array(drawn, "string[pyarrow]"))
    assert codes.tolist() == [column.read(value) for value in drawn]
    assert column.read(7) == levels.index("7" if "7" in levels else "007") + 1
