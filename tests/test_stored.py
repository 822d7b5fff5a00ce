"""What users stored with each released format must open, whole, for ever.

After raising the format version, add its fixtures with make_fixtures.py. Never rewrite older ones.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from automl import AutoForecaster, AutoModel
from automl.container import FORMAT_VERSION
from automl.store.status import read_status

FIXTURES = Path(__file__).with_name("fixtures")
VERSIONS = range(1, FORMAT_VERSION + 1)
RUN = {
    "metric": "f1",
    "families": ["linear"],
    "cv": "holdout",
    "time_budget": None,
    "n_jobs": 2,
    "verbose": False,
}


def expected(version):
    return json.loads((FIXTURES / f"v{version}" / "expected.json").read_text())


@pytest.mark.parametrize("version", VERSIONS)
def test_a_saved_model_of_every_family_and_step_opens(version, tmp_path):
    folder = FIXTURES / f"v{version}"
    model = AutoModel.load(folder / "model.automl")
    np.testing.assert_allclose(
        model.predict(folder / "regression.csv"), expected(version)["predict"], rtol=1e-6
    )
    np.testing.assert_allclose(
        model.predict_interval(folder / "regression.csv"), expected(version)["interval"], rtol=1e-6
    )
    assert model.cv_score_ == expected(version)["score"]
    assert model.importance()["column"][0] == "x"
    model.report(tmp_path / "report.html")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_run_folder_loads_and_resumes(version, tmp_path, in_process):
    folder, data = (
        shutil.copytree(FIXTURES / f"v{version}/run", tmp_path / "run"),
        FIXTURES / f"v{version}/binary.csv",
    )
    model = AutoModel.load(folder)
    for same in (model, model.reensemble()):
        np.testing.assert_allclose(same.predict_proba(data), expected(version)["proba"], atol=1e-6)
    assert read_status(folder).state == "finished"
    board = AutoModel(max_trials=3, run_dir=folder, **RUN).fit(data).leaderboard()
    assert set(model.leaderboard()["name"]) < set(board["name"])


def predicted(model, rows):
    found = model.predict(rows)
    return found["prediction"].to_numpy() if isinstance(model, AutoForecaster) else found


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_saved_model_of_each_kind_of_problem_opens(version):
    folder = FIXTURES / f"v{version}"
    for name, values in expected(version)["special"].items():
        model = (AutoForecaster if name.startswith("forecast") else AutoModel).load(folder / f"{name}.automl")
        np.testing.assert_allclose(predicted(model, folder / f"{name}.csv"), values, rtol=1e-6, err_msg=name)
