import json
import pickletools
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from automl import AutoModel, Metric, ModelFileError
from automl.predictor.members import Ensemble, Member
from automl.search.evaluation import FoldJob

from tables import KEYLESS, mixed_frame, posed, quick
from test_features import OPTIONS

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture
def saved(tmp_path):
    model = quick(families="linear", max_trials=1).fit(mixed_frame("binary", 100)[["x", "colour", "target"]])
    model.save(tmp_path / "model.automl")
    return tmp_path / "model.automl"


def with_manifest(path, change, entry="manifest.json"):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files[entry])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**files, entry: json.dumps(manifest)}.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_every_family_and_step_survives_saving(task, tmp_path):
    frame = mixed_frame(task, 200)
    model = quick(max_trials=1).fit(frame)
    problem, _, space = posed(frame)
    small = {"rounds": 10, "trees": 3, "steps": 20}
    candidates = [space.families[name].candidate(small, {}) for name in KEYLESS]
    plain = candidates[0]
    candidates += [replace(plain, recipe={**plain.recipe, **option}) for option in OPTIONS]
    fits = tuple(FoldJob(candidate, 0, 0)(problem).fitted.at(10) for candidate in candidates)
    ensemble = Ensemble((Member("everything", fits, None),), (1.0,), None, None)
    model._fitted = replace(model._fitted, predictor=replace(model._fitted.predictor, ensemble=ensemble))
    model.save(tmp_path / "model.automl")
    loaded = AutoModel.load(tmp_path / "model.automl")
    predict = AutoModel.predict if task == "regression" else AutoModel.predict_proba
    np.testing.assert_array_equal(predict(loaded, frame), predict(model, frame))
    with zipfile.ZipFile(tmp_path / "model.automl") as archive:
        for name in archive.namelist():
            with pytest.raises(ValueError):  # noqa: PT011
                list(pickletools.genops(archive.read(name)))


def test_a_loaded_model_is_whole(tmp_path):
    frame = mixed_frame("binary").rename(columns={"x": 7, "size": "größe {type}"})
    frame["serial"] = 2**62 + np.arange(400) % 5
    metric = Metric(lambda y, p: np.mean(y == p), greater_is_better=True, needs="label", name="agreement")
    model = quick(metric=metric, group="code").fit(frame)
    model.save(tmp_path / "model.automl")
    loaded = AutoModel.load(tmp_path / "model.automl")
    assert (loaded.metric, loaded.group, loaded.max_trials) == ("agreement", "code", 3)
    for name in ("cv_score_", "cv_interval_", "threshold_", "classes_", "oof_predictions_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))
    pd.testing.assert_frame_equal(loaded.leaderboard(), model.leaderboard())
    pd.testing.assert_frame_equal(loaded.schema_.to_frame(), model.schema_.to_frame())
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))


def test_the_manifest_describes_the_model(saved):
    model = AutoModel.load(saved)
    with zipfile.ZipFile(saved) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    assert manifest["score"] == model.cv_score_
    assert manifest["classes"] == ["no", "yes"]
    assert [(member["family"], member["weight"]) for member in manifest["members"]] == [("linear", 1.0)]
    assert [(column["name"], column["kind"]) for column in manifest["schema"]] == [
        ("x", "number"),
        ("colour", "category"),
    ]
    assert manifest["versions"]["numpy"] == np.__version__


def test_damage_gives_an_error_or_the_same_model(saved):
    frame, content = mixed_frame("binary", 20), saved.read_bytes()
    expected = AutoModel.load(saved).predict_proba(frame)
    refused = 0
    for position in np.random.default_rng(0).integers(len(content), size=150):
        flipped = content[:position] + bytes([content[position] ^ 0xFF]) + content[position + 1 :]
        for damaged in (content[:position], flipped):
            saved.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(AutoModel.load(saved).predict_proba(frame), expected)
            except ModelFileError:
                refused += 1
    assert refused > 150


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(ModelFileError, match=r"version 99.*Upgrade"):
        AutoModel.load(with_manifest(saved, lambda manifest: manifest.update(format_version=99)))


def test_only_registered_classes_are_built(saved):
    with pytest.raises(ModelFileError, match=r"pathlib\.Path"):
        AutoModel.load(
            with_manifest(saved, lambda result: result.update(type="pathlib.Path"), "structure.json")
        )


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("automl.atomic.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        AutoModel.load(saved).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
