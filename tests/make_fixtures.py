"""Writes the current format version's fixtures for test_stored.py: python tests/make_fixtures.py"""

import json
from dataclasses import replace

from automl import AutoModel
from automl.container import FORMAT_VERSION

from ensembles import everything
from tables import mixed_frame, quick
from test_stored import FIXTURES, RUN

folder = FIXTURES / f"v{FORMAT_VERSION}"
folder.mkdir(parents=True)

frame = mixed_frame("regression", 200)
frame[:8].to_csv(folder / "regression.csv", index=False)
model = quick(families="linear", max_trials=1).fit(frame)
predictor = everything("regression")
members = tuple(replace(member, fits=member.fits[:1]) for member in predictor.ensemble.members)
predictor = replace(predictor, ensemble=replace(predictor.ensemble, members=members))
model._fitted = replace(model._fitted, predictor=predictor)
model.save(folder / "model.automl")

mixed_frame("binary", 80)[["x", "colour", "target"]].round(3).to_csv(folder / "binary.csv", index=False)
run = AutoModel(max_trials=2, run_dir=folder / "run", **RUN).fit(folder / "binary.csv")

expected = {
    "predict": model.predict(frame[:8]).tolist(),
    "interval": model.predict_interval(frame[:8]).tolist(),
    "score": model.cv_score_,
    "proba": run.predict_proba(folder / "binary.csv").tolist(),
}
(folder / "expected.json").write_text(json.dumps(expected))
