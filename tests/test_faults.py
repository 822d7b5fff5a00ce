"""Real processes that hang, crash, and are interrupted or killed."""

import os
import random
import signal
import subprocess
import sys

import pytest

from automl import AutoMLWarning, AutoModel, SearchError
from automl.store.status import read_status
from benchmarks.deadline import Hanging
from benchmarks.driver_faults import run_to_the_end

from tables import mixed_frame

FRAME = mixed_frame("binary", 200)[["x", "size", "colour", "target"]]
LONG_FIT = """
import signal, sys
from automl import AutoModel

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
model = AutoModel(time_budget="1h", families="linear", cv=2, n_jobs=1, run_dir=sys.argv[1], verbose=False)
model.callback = lambda result: print(flush=True)
print(model.fit(sys.argv[2]).cv_score_)
"""


class Crashing(Hanging):
    name = "crashing"

    def fit(self, data, parameters, watch):
        os.kill(os.getpid(), signal.SIGSEGV)


def test_a_killed_driver_loses_and_repeats_nothing(tmp_path):
    assert run_to_the_end(tmp_path, trials=24, kills=2, rng=random.Random(1)) >= 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_search_with_its_model_saved(tmp_path, number):
    command = [sys.executable, "-c", LONG_FIT, tmp_path / "run", tmp_path / "train.csv"]
    FRAME.to_csv(tmp_path / "train.csv", index=False)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
        driver.stdout.readline()
        driver.send_signal(number)
        output, errors = driver.communicate(timeout=60)
    assert "interrupted" in errors
    assert float(output) == AutoModel.load(tmp_path / "run").cv_score_
    assert read_status(tmp_path / "run").state == "stopped"


def test_a_family_that_hangs_or_crashes_costs_only_its_own_trials(monkeypatch):
    monkeypatch.setattr("automl.search.pacing._MOST_SLACK", 2.0)
    model = AutoModel(families="linear", plugins=[Hanging(), Crashing()], cv=2, n_jobs=2, verbose=False)
    with pytest.warns(AutoMLWarning, match="2 trials failed"):
        board = model.set_params(max_trials=6, time_budget=120).fit(FRAME).leaderboard().set_index("name")
    assert "hung" in board["error"]["hanging"]
    assert "Segmentation fault" in board["error"]["crashing"]
    assert (board.query("family == 'linear'")["status"] != "failed").sum() == 4
    assert model.cv_score_ > 0.9


def test_a_search_in_which_everything_hangs_says_so(monkeypatch):
    monkeypatch.setattr("automl.search.pacing._MOST_SLACK", 0.1)
    model = AutoModel(families=["hanging", "prior"], plugins=[Hanging()], cv=2, n_jobs=2, verbose=False)
    with pytest.raises(SearchError, match=r"No model could be fitted.*hung"):
        model.set_params(max_trials=2).fit(FRAME)
