import json
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from benchmarks.compare import main
from benchmarks.results import Result, append_result, read_results
from benchmarks.scoring import Outcome
from benchmarks.tables import interval_is_consistent, side_by_side, summary


def peer(dataset: str, system: str, loss: float, budget: float = 60) -> Result:
    return Result(dataset, system, budget, loss, fit_s=2.0, row_ms=3.0, rows_per_s=100, size_mb=0.5)


def ours(dataset: str, loss: float, fit_s: float = 59.0, cv_score: float | None = None) -> Result:
    cv_score = cv_score or loss
    estimate = {"cv_score": cv_score, "cv_interval": [cv_score - 0.1, cv_score + 0.1]}
    return replace(peer(dataset, "automl", loss), fit_s=fit_s, test_score=loss, test_se=0.01, **estimate)


def rows(text: str) -> list[list[str]]:
    lines = [line for line in text.splitlines() if line.startswith("|") and not line.startswith("| ---")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


@pytest.fixture
def data(tmp_path: Path) -> Path:
    folder = tmp_path / "data" / "cancer"
    folder.mkdir(parents=True)
    frame = load_breast_cancer(as_frame=True).frame.iloc[:, -5:]
    frame.iloc[::2].to_parquet(folder / "train.parquet")
    frame.iloc[1::2].to_parquet(folder / "test.parquet")
    (folder / "about.json").write_text(json.dumps({"task": "binary", "target": "target"}))
    return folder.parent


def test_losses_follow_the_order_of_the_classes() -> None:
    probabilities = np.array([[0.9, 0.1], [0.6, 0.4], [0.7, 0.3], [0.2, 0.8]])
    assert Outcome.of("binary", pd.Series(list("yynn")), probabilities, ["y", "n"]).loss() == 0.25
    probabilities = np.array([[0.5, 0.25, 0.25], [0.75, 0.125, 0.125]])
    outcome = Outcome.of("multiclass", pd.Series([7, 3]), probabilities, [7, 3, 5])
    assert outcome.loss() == pytest.approx(2 * math.log(2))
    outcome = Outcome.of("regression", pd.Series([0, 0]), np.array([1, 7]), [])
    assert outcome.loss() == pytest.approx(5)


def test_standard_error_counts_groups_rather_than_rows() -> None:
    errors = pd.Series(np.random.default_rng(0).normal(size=100)).repeat(16)
    outcome = Outcome.of("regression", errors, np.zeros(len(errors)), [])
    # The RMSE of n standard normal errors has a standard error of 1 / sqrt(2n).
    assert outcome.standard_error() == pytest.approx(1 / math.sqrt(3200), rel=0.25)
    assert outcome.standard_error(errors.index.to_series()) == pytest.approx(1 / math.sqrt(200), rel=0.25)


@pytest.mark.parametrize(("score", "expected"), [(1.49, True), (1.51, False), (0.61, True), (0.59, False)])
def test_interval_check_uses_the_side_where_the_test_score_fell(score: float, expected: bool) -> None:
    result = replace(ours("a", 1.0), cv_interval=[1.0, 1.3], test_se=0.4 / 1.96, test_score=score)
    assert interval_is_consistent(result) is expected


def test_table_shows_values_gaps_and_failures() -> None:
    text = side_by_side([ours("a", 0.25), peer("a", "flaml", 0.5), Result("b", "flaml", 60, error="boom")])
    assert rows(text)[:3] == [
        ["data set", "automl (60 s)", "flaml (60 s)"],
        ["a", "0.25", "0.5"],
        ["b", "-", "failed"],
    ]
    assert [row[2] for row in rows(text) if row[0] == "a"] == ["0.5", "2.0", "3.0", "0.50"]
    assert "- b, flaml (60 s): boom" in text


def test_summary_compares_with_each_peer_and_with_the_best() -> None:
    mine = [ours("a", 1.0), ours("b", 3.0, fit_s=60.5), ours("c", 1.0, cv_score=0.5)]
    peers = [peer(name, "lightgbm", loss) for name, loss in zip("abc", [2.0, 4.0, 1.25], strict=True)]
    text = summary(mine, [*peers, peer("b", "flaml", 2.0)])
    assert rows(text)[1:] == [
        ["lightgbm (60 s)", "3 of 3", "0.750", "0.800 (c)"],
        ["flaml (60 s)", "0 of 1", "1.500", "1.500 (b)"],
        ["best peer", "2 of 3", "0.800", "1.500 (b)"],
    ]
    assert "Slowest fit: 60.50 s (b)" in text
    assert "test score: 2 of 3 (not c)" in text


def test_our_failure_counts_against_us() -> None:
    text = summary([Result("a", "automl", 60, error="boom")], [peer("a", "flaml", 1.0)])
    assert rows(text)[-1] == ["best peer", "0 of 1", "inf", "inf (a)"]


def test_recorded_peers_count_only_within_the_peer_budget(
    data: Path, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    output, recorded = tmp_path / "out.jsonl", tmp_path / "recorded.jsonl"
    append_result(output, ours("cancer", 1.0))
    append_result(recorded, peer("cancer", "autogluon:best_v150:sequential_local", 2.0))
    append_result(recorded, peer("cancer", "flaml", 0.5, budget=300))
    command = [str(data), "--output", str(output), "--recorded", str(recorded)]

    assert main([*command, "--peers", "autogluon:best_v150", "--peer-python", sys.executable]) == 0
    assert rows(capsys.readouterr().out)[-1] == ["best peer", "1 of 1", "0.500", "0.500 (cancer)"]
    assert main([*command, "--peer-budget", "300"]) == 0
    assert rows(capsys.readouterr().out)[-1] == ["best peer", "0 of 1", "2.000", "2.000 (cancer)"]
    assert len(read_results(output)) == 1


def test_resuming_retries_failures_survives_a_torn_line_and_repeats_nothing(
    data: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    output = tmp_path / "out.jsonl"
    command = [str(data), "--peers-only", "--peers", "lightgbm", "--peer-python", sys.executable]
    command += ["--output", str(output)]
    train, test = (pd.read_parquet(data / "cancer" / f"{part}.parquet") for part in ("train", "test"))

    (data / "cancer" / "train.parquet").unlink()
    assert main(command) == 1
    assert "FileNotFoundError" in read_results(output)[0].error

    train.to_parquet(data / "cancer" / "train.parquet")
    output.write_text(output.read_text() + '{"dataset": "can')
    assert main(command) == 0
    _, retried = read_results(output)
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(train.drop(columns="target"), train["target"])
    auc = roc_auc_score(test["target"], model.predict_proba(test.drop(columns="target"))[:, 1])
    assert retried.loss == pytest.approx(1 - auc)

    before = output.read_text()
    assert main(command) == 0
    assert output.read_text() == before


def test_an_unknown_data_set_is_named(data: Path, capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit):
        main([str(data), "--only", "canser"])
    assert "has no canser. It has cancer." in capsys.readouterr().err
