"""Whole searches on real worker processes and real Ray, and the programs that the docs show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from automl import AutoModel, Metric

from ray_cluster import two_node_cluster
from tables import mixed_frame, quick

ROOT = Path(__file__).parents[1]


def python(*arguments, cwd, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_one_seed_gives_one_model_locally_and_on_two_ray_nodes():
    frame = mixed_frame("binary", 1100)
    metric = Metric(lambda y, p: np.mean(((y == "yes") - p) ** 2), greater_is_better=False, needs="proba")

    def search(**arguments):
        model = quick(metric=metric, max_trials=36, cv=3, **arguments).fit(frame)
        return model.predict_proba(frame).tolist(), model.cv_score_, model.leaderboard()["name"].tolist()

    local = search()
    assert search() == local
    with two_node_cluster() as address:
        assert search(cluster=address) == local


def test_the_seed_matters(in_process):
    frame = mixed_frame("regression")
    first, second = (quick(random_state=seed, max_trials=1).fit(frame).predict(frame) for seed in (0, 1))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("arguments", [{"time_budget": "6s", "time": "day"}, {"time_budget": 0.1}], ids=str)
def test_a_timed_search_gives_a_model_and_leaves_no_process(arguments):
    before = set(psutil.Process().children(recursive=True))
    model = AutoModel(verbose=False, **arguments).fit(mixed_frame("binary", 2000))
    assert model.cv_score_ > 0.9
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_private_ray_is_started_and_stopped():
    before = set(psutil.Process().children(recursive=True))
    assert quick(cluster="local").fit(mixed_frame("binary")).cv_score_ > 0.9
    assert not sys.modules["ray"].is_initialized()
    assert set(psutil.Process().children(recursive=True)) <= before


def test_loading_and_predicting_import_neither_ray_nor_optuna(tmp_path, in_process):
    frame = mixed_frame("regression")[["x", "size", "target"]]
    model = quick().fit(frame)
    model.save(tmp_path / "model.automl")
    script = """
import sys, automl
assert not {"lightgbm", "xgboost", "catboost", "sklearn"} & set(sys.modules)
print(automl.AutoModel.load("model.automl").predict({"x": 1, "size": 2})[0])
assert not {"ray", "optuna"} & set(sys.modules)
"""
    assert float(python("-c", script, cwd=tmp_path).stdout) == model.predict({"x": 1, "size": 2})[0]


def test_the_readme_example_runs_with_a_live_display(tmp_path):
    (example, *_) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = tmp_path / "example.py"
    script.write_text(re.sub(r"time_budget=\d+", "time_budget=5", example))
    done = python(script, cwd=tmp_path, TTY_COMPATIBLE="1", TTY_INTERACTIVE="1", TERM="xterm")
    assert re.search(r"\x1b\[.*left \| trials: \d+", done.stderr)
    assert list(tmp_path.glob("*.automl"))


EXAMPLES = {
    "quick_start": "AUC on new rows 0.9",
    "click_log": "Streamed once: log loss 0.",
    "own_metric_and_space": "lightgbm",
    "forecast_sales": "over the next two weeks",
    "related_tables": "as-of join",
    "whose_trip": "roc_auc",
    "plugins": "least_squares",
    "resume_and_deploy": "within their 90% intervals",
    "text_columns": "Routed to delivery, account, billing",
    "track_with_mlflow": "MLflow has 4 runs",
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_examples(example, tmp_path):
    done = python(ROOT / "examples" / f"{example}.py", cwd=tmp_path, MLFLOW_DISABLE_TELEMETRY="true")
    assert EXAMPLES[example] in done.stdout
    assert "failed" not in done.stderr
