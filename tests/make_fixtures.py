"""Writes the current format version's fixtures for test_stored.py: python tests/make_fixtures.py"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
from test_ranking import searches
from test_ratings import ratings
from test_related import shop
from test_segments import stations
from test_streaming import log
from test_text import documents

from automl import AutoForecaster, AutoModel, Related
from automl.container import FORMAT_VERSION

from ensembles import everything
from forecast_tables import shops
from tables import mixed_frame, quick
from test_stored import FIXTURES, RUN, predicted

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


def only(family, features=(), **arguments):
    """A tiny model of one candidate."""
    sizes = {"rounds": 8} if family in ("lightgbm", "lightgbm_ranker", "segmented") else {}
    entry = {"family": family, "parameters": sizes, "features": dict(features)}
    return {
        "families": [family],
        "space": {"portfolio": [entry]},
        "max_trials": 1,
        "cv": "holdout",
    } | arguments


def special_models():
    """The name, model and rows of each kind of problem."""
    main, events = shop(rows=60)
    main["tags"] = [["a", "b"][: n % 3] for n in range(len(main))]
    users = pd.DataFrame({"user": range(14), "age": np.arange(14) * 3.5})
    tables = [Related(events[:150], "user", order="at", tables=[Related(users, "user", name="ages")])]
    yield (
        "related",
        quick(**only("lightgbm", {"steady": True}, target="y", time="at")).fit(main, tables=tables),
        main,
    )
    texts, signal = documents(120)
    frame = pd.DataFrame({"text": texts, "target": signal})
    yield "text", quick(**only("sparse_linear", {"most_ngrams": 100})).fit(frame), frame
    frame = ratings(60, 40)
    yield "factorisation", quick(**only("factorisation")).fit(frame), frame
    yield "user_item", quick(**only("lightgbm", {"user_item": "all"})).fit(frame), frame
    frame = stations(rows=900).rename(columns=str)
    yield "segments", quick(**only("segmented", segment="station")).fit(frame), frame
    frame = searches(20)
    yield "ranking", quick(**only("lightgbm_ranker", metric="ndcg@5", group="query")).fit(frame), frame
    frame = log("regression", 1500)
    frame.to_csv(path := folder / "log.csv", index=False)
    yield "streamed", quick(**only("factorisation_machine", stream=True, sample_rows=500)).fit(path), frame
    path.unlink()
    frame = shops(50).query("shop == 'east'").drop(columns="shop")
    for family in ("lightgbm", "seasonal_naive", "exponential_smoothing", "arima"):
        arguments = {
            "target": "sales",
            "time": "date",
            "series": "item",
            "known": ["promotion"],
            "horizon": 4,
        }
        forecaster = AutoForecaster(**only(family, cv=2), **arguments, time_budget=None, verbose=False)
        yield f"forecast_{family}", forecaster.fit(frame[frame["date"] < "2024-02-16"]), frame[-4:]


special = {}
for name, fitted, rows in special_models():
    fitted.save(folder / f"{name}.automl")
    rows[:8].to_csv(folder / f"{name}.csv", index=False)
    special[name] = predicted(fitted, rows[:8]).tolist()

expected = {
    "special": special,
    "predict": model.predict(frame[:8]).tolist(),
    "interval": model.predict_interval(frame[:8]).tolist(),
    "score": model.cv_score_,
    "proba": run.predict_proba(folder / "binary.csv").tolist(),
}
(folder / "expected.json").write_text(json.dumps(expected))
