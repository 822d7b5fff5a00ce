"""The compiled path of `predict`, against the NumPy definition and the libraries that grew the trees."""

import copy
import os
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest

from automl.data import Table
from automl.families import catboost as our_catboost
from automl.families import lightgbm as our_lightgbm
from automl.families import xgboost as our_xgboost
from automl.graph import program
from automl.graph.program import Program
from automl.predictor.latency import row_milliseconds

from ensembles import Doubling, everything, predictor_of, with_step
from tables import TASKS, mixed_frame, quick


@pytest.fixture(scope="module")
def small():
    frame = mixed_frame("multiclass", 200)
    predictor = predictor_of(
        frame, ("lightgbm", {}), ("neural_net", {}), ("kernel_ridge", {}), stacker="linear"
    )
    return predictor, predictor.schema.encode(frame)


@pytest.fixture
def compiled(monkeypatch):
    """The ONNX models that get compiled."""
    models, serialised = [], program.serialised

    def recording(*arguments):
        models.append(onnx.load_from_string(content := serialised(*arguments)))
        return content

    monkeypatch.setattr(program, "serialised", recording)
    return models


@pytest.mark.parametrize("task", TASKS)
def test_the_graph_agrees_with_numpy_alone_and_in_any_batch(task):
    predictor = everything(task)
    ensemble, table = predictor.ensemble, predictor.schema.encode(mixed_frame(task, 300, seed=2))
    together = ensemble.predict(table)
    np.testing.assert_allclose(together, ensemble.interpret(table), rtol=1e-8)
    for rows in (slice(1), slice(7, 10), slice(299, 300), slice(0)):
        np.testing.assert_allclose(ensemble.predict(table.take(rows)), together[rows], rtol=1e-10)


def test_more_folds_add_no_nodes_but_for_trees(small, compiled):
    predictor, table = small
    for copies in (1, 6):
        members = tuple(replace(m, fits=copy.deepcopy(m.fits * copies)) for m in predictor.ensemble.members)
        replace(predictor.ensemble, members=members).predict(table)
    few, many = (sum(node.op_type != "TreeEnsemble" for node in model.graph.node) for model in compiled)
    assert many <= few + 5


def test_a_plug_in_without_a_graph_runs_in_python_beside_the_rest(small, compiled):
    predictor, table = small
    ensemble = with_step(predictor, Doubling()).ensemble
    np.testing.assert_allclose(ensemble.predict(table), ensemble.interpret(table), rtol=1e-9)
    assert not np.allclose(ensemble.predict(table), predictor.ensemble.interpret(table))
    assert ensemble.predict(table.take(slice(0))).shape == (0, 3)
    (model,) = compiled
    assert model.graph.output[0].type.tensor_type.shape.dim[1].dim_value == 2 * 3


def test_a_large_model_answers_its_first_row_without_compiling(small, compiled, monkeypatch):
    monkeypatch.setattr("automl.predictor.runtime._QUICKLY_COMPILED_BYTES", 10_000)
    ensemble, row = replace(small[0].ensemble), small[1].take(slice(1))
    first = ensemble.predict(row)
    assert not compiled
    np.testing.assert_allclose(ensemble.predict(row), first, rtol=1e-10)
    assert len(compiled) == 1


def test_threads_share_one_compiled_graph(small, compiled):
    ensemble, table = replace(small[0].ensemble), small[1]
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda row: ensemble.predict(table.take([row])), range(len(table))))
    np.testing.assert_allclose(np.vstack(rows), ensemble.interpret(table), rtol=1e-9)
    assert len(compiled) == 1


def test_a_used_model_can_be_copied_and_is_freed_at_once(small):
    ensemble, table = replace(small[0].ensemble), small[1]
    expected = ensemble.predict(table)
    for twin in (copy.deepcopy(ensemble), pickle.loads(pickle.dumps(ensemble))):
        np.testing.assert_array_equal(twin.predict(table), expected)
    runtime = weakref.ref(ensemble.runtime)
    del ensemble
    assert runtime() is None


def test_a_large_table_goes_in_chunks_and_leaves_no_thread(small, monkeypatch):
    ensemble, table = small[0].ensemble, small[1]
    expected, sizes, run = ensemble.predict(table), [], Program._run
    monkeypatch.setattr(Program, "_run", lambda self, chunk: sizes.append(len(chunk)) or run(self, chunk))
    threads = threading.active_count()
    found = ensemble.predict(table.take(np.tile(np.arange(len(table)), 10)))
    np.testing.assert_allclose(found, np.tile(expected, (10, 1)), rtol=1e-10)
    assert max(sizes) <= 256
    assert threading.active_count() == threads


def test_latency_is_measured_on_the_compiled_graph_without_keeping_it(small, compiled):
    ensemble = replace(small[0].ensemble)
    assert row_milliseconds(ensemble, small[1].take(slice(2))) > 0
    assert len(compiled) == 1
    assert "runtime" not in vars(ensemble)


@pytest.mark.usefixtures("in_process")
def test_a_cold_process_imports_onnx_on_use_without_telemetry_and_no_booster(tmp_path):
    frame = mixed_frame("regression", 200)[["x", "size", "target"]]
    model = quick(max_trials=1).fit(frame)
    predictor = predictor_of(frame, ("lightgbm", {}), ("xgboost", {}), ("catboost", {}), ("extra_trees", {}))
    model._fitted = replace(model._fitted, predictor=predictor)
    model.save(tmp_path / "model.automl")
    script = """
import sys, automl
model = automl.AutoModel.load(sys.argv[1])
assert not {"onnx", "onnxruntime"} & set(sys.modules)
print(model.predict({"x": 1, "size": 2})[0])
assert not {"lightgbm", "xgboost", "catboost", "sklearn"} & set(sys.modules)
"""
    home = tmp_path / "home"
    home.mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_"))} | {
        "HOME": str(home)
    }
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "model.automl"], env=environment
    )
    assert not list(home.iterdir())  # where the runtime's telemetry would keep its identifier
    assert float(output) == model.predict({"x": 1, "size": 2})[0]


def grown(library, x, y, n_outputs):
    """The library's own scores after 15 of 20 rounds, and our reading of its model."""
    zeros, classes = np.zeros(n_outputs), {"num_class": n_outputs} if n_outputs > 1 else {}
    if library == "lightgbm":
        import lightgbm

        settings = {"objective": "multiclass" if classes else "l2", "min_data_per_group": 3, "cat_smooth": 1}
        data = lightgbm.Dataset(x, y, categorical_feature=[3, 4])
        booster = lightgbm.train({**settings, **classes, "verbosity": -1, "num_threads": 1}, data, 20)
        model = our_lightgbm.read_trees(booster.model_to_string(), zeros)
        assert model.trees.sets.shape[1] > 4
        return lambda x: booster.predict(x, num_iteration=15, raw_score=True), model
    if library == "xgboost":
        import xgboost

        settings = {
            "objective": "multi:softprob" if classes else "reg:squarederror",
            "base_score": 0,
            "gamma": 1,
        }
        booster = xgboost.train({**settings, **classes, "nthread": 1}, xgboost.DMatrix(x, y), 20)
        model = our_xgboost.read_trees(booster.save_raw("json").decode(), zeros)
        return lambda x: booster.inplace_predict(x, iteration_range=(0, 15), predict_type="margin"), model
    import catboost

    settings = {"loss_function": "MultiClass" if classes else "RMSE", "boost_from_average": False}
    booster = catboost.CatBoost(
        {**settings, "iterations": 20, "allow_writing_files": False, "thread_count": 1}
    )
    model = our_catboost.ObliviousTrees.of_booster(booster.fit(x.copy(), y, silent=True), zeros)
    return lambda x: booster.predict(x.copy(), "RawFormulaVal", ntree_end=15), model


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_trees_as_arrays_predict_as_their_library_does_on_every_threshold(library, n_outputs):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(900, 3)), rng.integers([4, 70], size=(900, 2))]).astype(np.float32)
    x[rng.random(900) < 0.2, 0] = np.nan
    y = (np.isnan(x[:, 0]) + (x[:, :3] > 0.3).sum(axis=1) + (x[:, 4] % 5 == 0) + (x[:, 3] == 2)) % 3
    native, model = grown(library, x, y, n_outputs)
    thresholds = model.borders if library == "catboost" else model.trees.thresholds
    marks = rng.choice(thresholds[np.abs(thresholds) < 3], (900, 3))
    x[:, :3] = np.choose(rng.integers(4, size=(900, 3)), [marks, np.nextafter(marks, 9), x[:, :3], np.nan])
    x[::10, 4] = 300
    cut, none = model.at(15), np.zeros((900, 0))
    np.testing.assert_allclose(cut.scores(x), native(x).reshape(900, -1), atol=2e-6)
    table = Table(x, none, np.zeros(0, int), none, none)
    np.testing.assert_allclose(
        Program(lambda t: cut.express(t.numbers), table).run(table), cut.scores(x), atol=1e-12
    )


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "catboost", "random_forest"])
def test_trees_that_found_nothing_to_split(family):
    frame = mixed_frame("multiclass", 30)[["x", "target"]].assign(x=np.arange(30) // 28)
    predictor = predictor_of(frame, (family, {}))
    table = predictor.schema.encode(frame)
    np.testing.assert_allclose(predictor.ensemble.predict(table), predictor.ensemble.interpret(table))
