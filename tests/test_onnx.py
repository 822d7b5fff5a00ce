"""The exported file, run in ONNX Runtime as a user would, against the model's NumPy definition."""

import json
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

from automl import ExportError
from automl.families.linear import LinearModel
from automl.features import Pipeline
from automl.features.dates import Dates, calendar_parts
from automl.features.words import Words
from automl.graph.program import Program
from automl.graph.quiet_runtime import import_onnxruntime
from automl.predictor.export import export
from automl.predictor.members import Fitted, Member
from automl.predictor.output import Output
from automl.validation import Decision

from ensembles import Doubling, everything, predictor_of, with_step
from tables import KEYLESS, TASKS, mixed_frame, quick


def feed(predictor, frame):
    def column(values, kind):
        if kind == "datetime":
            return (values - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        return values.to_numpy(float) if kind == "number" else values.fillna("").astype(str).to_numpy(object)

    return {str(c.name): column(frame[c.name], c.kind) for c in predictor.schema if c.kind != "ignore"}


def exported(predictor, folder):
    export(predictor, folder / "model.onnx")
    return import_onnxruntime().InferenceSession(folder / "model.onnx")


def assert_parity(predictor, session, frame):
    prediction = predictor.ensemble.interpret(predictor.schema.encode(frame))
    values, *labels = session.run(None, feed(predictor, frame))
    np.testing.assert_allclose(values, predictor.presented(prediction), rtol=1e-7, atol=1e-9)
    if labels:
        assert labels[0].tolist() == predictor.target.decode(predictor.decision.labels(prediction)).tolist()


@cache
def linear(task):
    return predictor_of(mixed_frame(task, 200)[["x", "size", "colour", "target"]], ("linear", {}))


@pytest.mark.parametrize("task", TASKS)
def test_every_family_and_step_in_one_file(task, tmp_path):
    predictor, frame = everything(task), mixed_frame(task, 150, seed=1)
    assert len(predictor.ensemble.members) > len(KEYLESS)
    frame.loc[::7, ["x", "day", "note"]] = None
    frame.loc[::5, "town"] = "elsewhere"
    frame.loc[1::5, ["town", "colour"]] = "TOWN 1", "Rød"
    frame.loc[::9, "size"] = np.inf
    session = exported(predictor, tmp_path)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    for rows in (frame, frame[:1], mixed_frame(task, 200)):
        assert_parity(predictor, session, rows)


@pytest.mark.usefixtures("in_process")
def test_a_searched_model_has_the_promised_inputs_and_outputs(tmp_path):
    frame = mixed_frame("binary", 200).assign(constant=1, flag=lambda f: f["x"] > 1)
    model = quick(metric="f1").fit(frame)
    predictor = model._result.predictor
    session = exported(predictor, tmp_path)
    strings = {"colour", "town", "note"}
    assert [(i.name, i.type, i.shape) for i in session.get_inputs()] == [
        (name, "tensor(string)" if name in strings else "tensor(double)", ["rows"])
        for name in frame.columns.drop(["target", "constant"])
    ]
    probabilities, labels = session.run(["probabilities", "label"], feed(predictor, frame))
    np.testing.assert_allclose(probabilities, model.predict_proba(frame), atol=1e-9)
    assert labels.tolist() == model.predict(frame).tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
    assert [len(output) for output in session.run(None, feed(predictor, frame[:0]))] == [0, 0]


@pytest.mark.parametrize(
    ("task", "decision"),
    [
        ("binary", Decision(threshold=0.2)),
        ("binary", Decision(threshold=0.1, positive=0)),
        ("multiclass", Decision(multipliers=(1, 9, 0.2))),
        ("multiclass", Decision(cuts=(0.4, 1.1), ranks=(2, 0, 1))),
    ],
)
def test_the_decision_rule_gives_the_label(task, decision, tmp_path):
    predictor, frame = replace(linear(task), decision=decision), mixed_frame(task)
    assert (predictor.predict(frame) != linear(task).predict(frame)).any()
    assert_parity(predictor, exported(predictor, tmp_path), frame)


@pytest.mark.parametrize("labels", [(False, True), (-1, 2**60), (0.5, 1.5), ("é", "ü")], ids=str)
def test_labels_keep_their_type(labels, tmp_path):
    target = replace(linear("binary").target, labels=labels)
    predictor = replace(linear("binary"), target=target)
    found = exported(predictor, tmp_path).run(["label"], feed(predictor, mixed_frame("binary")))[0].tolist()
    assert {(label, type(label)) for label in found} == {(label, type(label)) for label in labels}


@pytest.mark.parametrize("metric", ["rmsle", "poisson"])
def test_regression_returns_to_the_users_scale(metric, tmp_path):
    frame = mixed_frame("regression", 200)[["x", "size", "target"]]
    predictor = predictor_of(frame, ("linear", {}), metric=metric)
    assert_parity(predictor, exported(predictor, tmp_path), frame)


def test_inputs_take_any_column_name(tmp_path):
    names = {
        "x": "label",
        "size": "probabilities",
        "gappy": 7,
        "colour": "größe / {a b}",
        "noise": "t3",
        "code": "",
    }
    frame = mixed_frame("binary", 200)[[*names, "target"]].rename(columns=names)
    predictor = predictor_of(frame, ("linear", {}), target="target")
    session = exported(predictor, tmp_path)
    assert [i.name for i in session.get_inputs()] == [
        "label",
        "probabilities",
        "7",
        "größe / {a b}",
        "t3",
        "_",
    ]
    assert [output.name for output in session.get_outputs()] == ["probabilities_", "label_"]


def test_numbers_of_any_magnitude(tmp_path):
    rng = np.random.default_rng(0)
    code = rng.integers(8, size=300)
    frame = pd.DataFrame(
        {
            "shifted": 1.7e12 + rng.normal(size=300),
            "tiny": 1e-40 * rng.normal(size=300),
            "ranked": np.array([3, 4, 2**40, 2**40 + 1, 2**50, 2**50 + 1, 2**62 + 1, 2**62 + 3])[code],
            "target": code + rng.normal(size=300),
        }
    )
    predictor = predictor_of(frame, ("linear", {}), ("xgboost", {}))
    scales = [column.scale for column in predictor.schema]
    assert all((scales[0].shift, scales[1].unit != 1, scales[2].ranked))
    frame["ranked"] = frame["ranked"].astype(float) + rng.choice([0, 0, 1, -9, 1e19, np.nan, np.inf], 300)
    assert_parity(predictor, exported(predictor, tmp_path), frame)


def test_words_and_lengths_in_any_script():
    rng = np.random.default_rng(0)
    words = ["Straße", "STRASSE", "STRAẞE", "ΟΔΟΣ", "οδος", "İz", "iz", "猫", "a_1", "a", "µ²", "Да"]
    pieces = np.array([*words, *" .\n\t'-+\0", "\N{COMBINING ACUTE ACCENT}", "🙂", "\ud800"], object)
    texts = ["".join(rng.choice(pieces, size)) for size in (*rng.integers(30, size=600), 40_000)]
    table = replace(
        linear("binary").schema.encode(mixed_frame("binary", 601)), texts=np.array([texts], object).T
    )
    step, _ = Words.fit(table, {"words": 100}, None)
    assert {"straße", "strasse", "猫"} <= set(step.vocabularies[0])
    pipeline = Pipeline((step,))
    np.testing.assert_array_equal(Program(pipeline.express, table).run(table), pipeline.matrix(table))


def test_calendar_parts_over_eight_centuries():
    days = np.arange(-140_000, 160_000)
    times = (86_400.0 * days + np.random.default_rng(0).choice([0, 3600.5, 86_399.9], len(days)))[:, None]
    table = replace(linear("binary").schema.encode(mixed_frame("binary", 9)).take(0 * days), times=times)
    program = Program(Pipeline((Dates(np.zeros(1), np.arange(6)),)).express, table)
    np.testing.assert_array_equal(program.run(table)[:, 3:9], calendar_parts(times))


def test_a_part_without_a_graph_is_named_and_nothing_is_written(tmp_path):
    predictor = with_step(linear("binary"), Doubling())
    assert not linear("binary").ensemble.members[0].inexpressible()
    assert predictor.ensemble.members[0].inexpressible()
    with pytest.raises(ExportError, match=r"Doubling in member 'linear'.*reensemble\(exportable=True\)"):
        export(predictor, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_an_overriding_model_does_not_inherit_its_parents_graph():
    class Negated(LinearModel):
        def scores(self, x):
            return -super().scores(x)

    fit = Fitted(Pipeline(()), Negated(np.ones((3, 1)), np.zeros(1)), Output("logit"))
    assert Member("negated", (fit,), None).inexpressible()


@pytest.mark.parametrize("fault", ["missing", "boundary", "unseen"])
def test_the_check_catches_a_graph_that_is_wrong_only_on_rare_values(fault, tmp_path):
    frame = mixed_frame("regression", 200)[["x", "size", "colour", "target"]]

    class Faulty(Doubling):
        def transform(self, table):
            if fault == "unseen":
                return replace(table, categories=np.where(table.categories == 4, 3, table.categories))
            if fault == "missing":
                return replace(table, numbers=np.nan_to_num(table.numbers, nan=-9))
            return replace(table, numbers=np.nextafter(table.numbers, np.float32(np.inf)))

        def express(self, table):
            return table

    predictor = with_step(predictor_of(frame, ("lightgbm", {})), Faulty())
    (tmp_path / "model.onnx").write_text("an earlier file")
    with pytest.raises(ExportError, match="differs from predict"):
        export(predictor, tmp_path / "model.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an earlier file"]


def test_a_model_beyond_the_formats_limit_is_refused_but_still_predicts(tmp_path, monkeypatch):
    monkeypatch.setattr("automl.graph.protobuf.LARGEST_BYTES", 100)
    with pytest.raises(ExportError, match="2 GiB at most"):
        export(linear("binary"), tmp_path / "model.onnx")
    ensemble, table = (
        replace(linear("binary").ensemble),
        linear("binary").schema.encode(mixed_frame("binary")),
    )
    np.testing.assert_array_equal(ensemble.predict(table), ensemble.interpret(table))


def test_the_python_example_scores_the_file_that_its_companion_writes(
    tmp_path, monkeypatch, capsys, in_process
):
    examples = Path(__file__).parents[1] / "examples" / "onnx"
    monkeypatch.chdir(tmp_path)
    model = runpy.run_path(examples / "fit_and_export.py")["model"]
    capsys.readouterr()
    runpy.run_path(examples / "score.py")
    row = {"monthly fee": 95, "contract": "monthly", "joined": "2021-03-01"}
    no, yes = model.predict_proba(row)[0]
    assert capsys.readouterr().out.startswith(f"yes {no:.6f} {yes:.6f}\nno ")
