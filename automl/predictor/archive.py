"""The saved model."""

import math
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from typing import Any

from automl import container
from automl.predictor.result import Result
from automl.settings import Settings

_KIND = "model"
_PACKAGES = ("automl", "numpy", "lightgbm", "xgboost", "xgboost-cpu", "catboost", "scikit-learn")


def save(result: Result, path: str | PathLike[str], *, small: bool = True) -> None:
    container.write(result, path, _KIND, _summary(result), small=small)


def load(path: str | PathLike[str], trusted: Collection[str] = ()) -> Result:
    return container.read(path, _KIND, trusted)


def shown_arguments(arguments: Settings) -> dict[str, Any]:
    """Without infinities, which JSON lacks."""
    return {name: value for name, value in arguments.items() if value != math.inf}


def _summary(result: Result) -> dict[str, Any]:
    """For people and other programs."""
    predictor, ensemble = result.predictor, result.predictor.ensemble
    families = {row.name: row.family for row in result.leaderboard}
    score, low, high = (x if math.isfinite(x) else None for x in (result.score, *result.interval))
    return {
        "target": predictor.target.name,
        "task": predictor.target.task,
        "classes": predictor.target.labels,
        "metric": result.metric,
        "score": score,
        "interval": [low, high],
        "validation": result.validation,
        "members": [
            {"name": m.name, "family": families.get(m.name), "weight": weight, "models": len(m.fits)}
            for m, weight in zip(ensemble.members, ensemble.weights, strict=True)
        ],
        "stacked": ensemble.stacker is not None,
        "schema": [{"name": c.name, "kind": c.kind, "reason": c.reason} for c in predictor.schema],
        "arguments": shown_arguments(result.arguments),
        "versions": _versions(),
    }


@cache
def _versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
