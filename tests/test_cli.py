"""The `automl` command: in this process, except where the process itself matters."""

import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from automl import AutoModel
from automl.atomic import replacing
from automl.cli import main
from automl.cli.messages import in_command_terms

from conftest import InProcessWorkers
from tables import mixed_frame

QUICK = ["--time-budget", "none", "--max-trials", "2", "--families", "linear", "--cv", "3"]
IDS = ["007", " 1e3 ", "-x7Gk", "@ann", "-5", 'a,"b"', "NA", "é\nè", "1.10"]
FORMULAS = ["=1+1", "@SUM(A1)", "-2+3+cmd|' /C calc'!A0", "{=A1}"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), prog_name="automl", **options)
    assert result.exit_code == code, result.output
    return result


def start(*arguments):
    command = [sys.executable, "-m", "automl", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT
    )


def read_text_columns(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Training files, a saved classifier and a regression run."""
    folder = tmp_path_factory.mktemp("cli")
    for task in ("binary", "regression"):
        mixed_frame(task, 200).to_csv(folder / f"{task}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setattr("automl.search.case.start_workers", InProcessWorkers)
        run("fit", folder / "binary.csv", *QUICK, "-o", folder / "binary.automl")
        run("fit", folder / "regression.csv", *QUICK, "--run-dir", folder / "run")
    return folder


@pytest.fixture
def model(folder):
    return folder / "binary.automl"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_imports_no_heavy_library():
    code = (
        "import sys, automl.cli; automl.cli.main(['fit', '--help'], standalone_mode=False);"
        "assert not {'numpy', 'pandas', 'pyarrow', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, env=ENVIRONMENT)


def test_the_options_of_fit_mirror_the_arguments():
    plain = {field.name for field in fields(AutoModel)} - {"verbose", "callback", "plugins"}
    assert plain <= {parameter.name for parameter in main.commands["fit"].params}


def test_fit_gives_the_model_that_python_does_and_replaces_nothing(folder, in_process):
    Path("binary.automl").write_text("mine")
    result = run("fit", folder / "binary.csv", *QUICK, "-m", "f1", "--type", "code=category", "--json")
    summary = json.loads(result.stdout)
    arguments = {"time_budget": None, "max_trials": 2, "families": ["linear"], "cv": 3, "verbose": False}
    expected = AutoModel("f1", column_types={"code": "category"}, **arguments).fit(folder / "binary.csv")
    assert (summary["model"], summary["score"]) == ("binary-2.automl", expected.cv_score_)
    assert AutoModel.load("binary-2.automl").schema_["code"].kind == "category"
    assert Path("binary.automl").read_text() == "mine"
    assert "Target: 'target', going by its name" in result.stderr


def test_a_model_that_cannot_be_saved_where_asked_is_not_lost(folder, in_process, monkeypatch, tmp_path):
    fit = AutoModel.fit
    Path("out").mkdir()
    monkeypatch.setattr(AutoModel, "fit", lambda *arguments: (Path("out").rmdir(), fit(*arguments))[1])
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    error = run("fit", folder / "binary.csv", *QUICK, "-qo", "out/m.automl", code=1).stderr
    assert AutoModel.load(error.split()[-1].removesuffix(".")).classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit none.csv", "does not exist"),
        ("fit {0}/binary.csv --targt x", "--target"),
        ("fit {0}/binary.csv --target colr", "Did you mean 'colour'"),
        ("fit {0}/binary.csv --time-budget none", "--time-budget none, give --max-trials"),
        ("fit {0}/binary.csv --type code", "COLUMN=KIND"),
        ("fit {0}/binary.csv --encoding nope", "Unknown encoding"),
        ("fit {0}/binary.csv -o none/m.automl", "Cannot write"),
        ("fit {0}/binary.csv -o {0}/../{0.name}/binary.csv", "overwrite an input"),
        ("fit {0}/binary.automl", "--encoding cp1252."),
        ("predict {0}/binary.csv {0}/binary.csv", "not a saved model"),
        ("predict {0}/binary.automl {0}/binary.csv -o {0}/binary.csv", "overwrite an input"),
        ("predict {0}/binary.automl {0}/binary.csv -o a.xls", ".xlsx"),
        ("predict {0}/binary.automl {0}/binary.csv --keep twon", "Did you mean 'town'"),
        ("predict {0}/binary.automl {0}/binary.csv --interval 0.9", "--proba"),
        ("predict {0}/run {0}/binary.csv --proba", "--interval"),
        ("export {0}/binary.automl -o a.pkl", ".onnx or .automl"),
        ("export {0}/binary.automl -o {0}/binary.automl", "overwrite an input"),
        ("export {0}/run -o {0}/run/best.automl", "belongs to a run folder"),
        ("export {0}/binary.automl --compact", "run folder"),
        ("status .", "not a run folder"),
    ],
)
def test_an_error_is_one_line(folder, arguments, message):
    result = run(*(word.format(folder) for word in arguments.split()), code=2)
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert not list(Path().iterdir())


def test_predictions_stream_in_order(folder, model, monkeypatch):
    monkeypatch.setattr("automl.cli.predictions.CELLS_AT_ONCE", 500)
    monkeypatch.setattr("automl.data.files.delimited._BLOCK_BYTES", 1)
    frame, loaded = mixed_frame("binary", 300, seed=1), AutoModel.load(model)
    frame.rename(columns=str.upper).to_csv(
        "new.csv", index=False, sep=";", decimal=",", date_format="%m/%d/%Y"
    )
    labels = pd.read_csv(io.StringIO(run("predict", model, "new.csv", "--keep", "target").stdout))
    assert_array_equal(labels["predicted_target"], loaded.predict(frame))
    assert_array_equal(labels["target"], frame["target"])
    summary = run("predict", model, "new.csv", "--proba", "-o", "p.parquet", "--json").stdout
    assert json.loads(summary) == {"output": "p.parquet", "rows": 300}
    assert_allclose(pd.read_parquet("p.parquet")[["target_no", "target_yes"]], loaded.predict_proba(frame))
    lines = run(
        "predict", model, "-", "--proba-of", "yes", "--json", input=Path("new.csv").read_bytes()
    ).stdout
    assert_allclose(
        [json.loads(line)["target"] for line in lines.splitlines()], loaded.predict_proba(frame)[:, 1]
    )

    # A fault near the end leaves the earlier output as it was.
    frame.astype({"x": str}).replace(str(frame["x"].iloc[-1]), "oops").to_csv("new.csv", index=False)
    assert "'oops'" in run("predict", model, "new.csv", "-o", "p.parquet", code=2).stderr
    assert len(pd.read_parquet("p.parquet")) == 300
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "p.parquet"]


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # pandas' own use of calamine
@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv.gz", read_text_columns),
        ("a.parquet", pd.read_parquet),
        ("a.jsonl", lambda path: pd.read_json(path, lines=True, dtype=False)),
        ("a.xlsx", lambda path: pd.read_excel(path, engine="calamine", dtype=object, keep_default_na=False)),
    ],
)
def test_kept_columns_are_unchanged_and_run_no_formula(model, name, read):
    ids = IDS + FORMULAS
    mixed_frame("binary", len(ids)).assign(id=ids).to_csv("new.csv", index=False)
    result = run("predict", model, "new.csv", "--keep", "id", "-qo", name)
    if ".csv" in name:
        assert read(name)["id"].tolist() == [*IDS, *("'" + text for text in FORMULAS[:3]), "{=A1}"]
        assert result.stderr.startswith("Warning: Put an apostrophe")
        result = run("predict", model, "new.csv", "--keep", "id", "-qo", name, "--verbatim")
    assert read(name)["id"].tolist() == ids
    assert result.stderr == ""


def test_a_kept_column_of_days_and_times_loses_no_time(model):
    moments = pd.to_datetime(["2024-01-31 00:00", "2024-01-31 09:30"])
    mixed_frame("binary", 2).assign(seen=moments).to_excel("new.xlsx", index=False, engine="xlsxwriter")
    found = pd.read_csv(io.StringIO(run("predict", model, "new.xlsx", "-k", "seen").stdout))
    assert_array_equal(pd.to_datetime(found["seen"], format="ISO8601"), moments)


def test_a_file_without_rows_gives_a_header(folder, model):
    header = (folder / "binary.csv").read_text().splitlines()[0]
    assert run("predict", model, "-", "-k", "town", input=header).stdout == "town,target\n"


def test_intervals_from_a_run_folder(folder):
    data = folder / "regression.csv"
    found = pd.read_csv(io.StringIO(run("predict", folder / "run", data, "--interval", "0.9").stdout))
    loaded = AutoModel.load(folder / "run")
    assert list(found) == ["target", "target_low", "target_high"]
    assert_allclose(found, np.column_stack([loaded.predict(data), loaded.predict_interval(data, 0.9)]))


def test_leaderboard_and_status(folder, model):
    board = AutoModel.load(model).leaderboard()
    assert [row["name"] for row in json.loads(run("leaderboard", model, "--json").stdout)] == list(
        board["name"]
    )
    header, best = run("leaderboard", model, "--top", "1").stdout.splitlines()
    assert (header.split()[1], best.split()[1]) == ("score", f"{board['score'][0]:.5g}")
    for source in (model, folder / "run"):
        status = json.loads(run("status", source, "--json", "--watch").stdout)
        assert (status["state"], status["budget"]) == ("finished", None)
        assert status["score"] == AutoModel.load(source).cv_score_
        assert run("status", source).stdout.startswith("finished | 0:00:")


def test_report_and_export(folder, model):
    assert run("report", model, "--data", folder / "binary.csv").stdout == "binary.html\n"
    assert "New data" in Path("binary.html").read_text(encoding="utf-8")
    assert run("export", folder / "run", "--exportable-only").stdout == "run.onnx\n"
    assert "colour" in [given.name for given in onnxruntime.InferenceSession("run.onnx").get_inputs()]
    summary = json.loads(run("export", folder / "run", "--compact", "-o", "small.automl", "--json").stdout)
    assert AutoModel.load("small.automl").cv_score_ == summary["score"]


def test_a_closed_pipe_ends_predict_quietly(model):
    pd.concat([mixed_frame("binary")] * 20).to_csv("new.csv", index=False)
    with start("predict", model, "new.csv", "--proba") as process:
        assert process.stdout.readline() == "target_no,target_yes\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_sigterm_saves_the_best_model_so_far_while_status_watches(folder):
    arguments = ["--time-budget", "2m", "--families", "linear", "--n-jobs", "1", "--run-dir", "run"]
    with start("fit", folder / "binary.csv", *arguments, "-o", "m.automl") as process:
        try:
            assert any("best roc_auc 0." in line for line in process.stderr)
            assert run("status", "run").stdout.startswith("running | 0:0")
        finally:
            process.send_signal(signal.SIGTERM)
        assert not run("status", "run", "--watch").stdout.splitlines()[-1].startswith("running")
        output, errors = process.communicate()
    assert (process.returncode, output.splitlines()[-1]) == (0, "Saved in m.automl")
    assert "Traceback" not in errors
    assert AutoModel.load("m.automl").cv_score_ > 0.8


@pytest.mark.parametrize("path", ["group=a/time=3.csv", "time=3.csv", "a/cv=3", "run_dir/column_types.csv"])
def test_messages_leave_paths_alone(path):
    assert in_command_terms(f"No {path} here. Pass gap=0.5.") == f"No {path} here. Pass --gap 0.5."


def test_an_output_keeps_its_link_its_mode_and_its_pipe(tmp_path):
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, pipe):
            with replacing(path) as file:
                file.write(b"new")
        assert reader.read() == private.read_bytes() == b"new"
    assert link.is_symlink()
    assert private.stat().st_mode & 0o777 == 0o600
