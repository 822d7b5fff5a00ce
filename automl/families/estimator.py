"""Any scikit-learn estimator as a family."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.errors import InputError, unknown
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.labels import Labels
from automl.links import to_prediction
from automl.settings import Settings
from automl.storable import Foreign, storable


@storable("scikit_learn")
@dataclass(frozen=True)
class FittedEstimator(Model, Foreign):
    file: bytes
    """In skops' format."""
    n_classes: int
    """Zero for regression."""

    def foreign_types(self) -> list[str]:
        import skops.io

        return skops.io.get_untrusted_types(data=self.file)

    @cached_property
    def _estimator(self) -> Any:
        import skops.io

        # Either this process made the file, or the user has trusted these types when it was loaded.
        return skops.io.loads(self.file, trusted=self.foreign_types())

    def scores(self, x: Floats) -> Floats:
        estimator = self._estimator
        if not self.n_classes:
            return np.reshape(estimator.predict(x), (len(x), 1))
        if hasattr(estimator, "predict_proba"):
            known = estimator.predict_proba(x)
        else:
            known = to_prediction("logit", np.reshape(estimator.decision_function(x), (len(x), -1)))
            known = np.hstack([1 - known, known]) if known.shape[1] == 1 else known
        shares = np.zeros((len(x), self.n_classes))
        shares[:, estimator.classes_] = known  # a fold may lack a rare class
        return shares[:, 1:] if self.n_classes == 2 else shares


class Estimator(Family):
    """A scikit-learn estimator or pipeline, and the ranges of its parameters to search.

    It receives a matrix of scaled numbers and encoded categories, with nothing missing.

    >>> from sklearn.svm import SVC
    >>> Estimator(SVC(), {"C": {"low": 0.1, "high": 100.0, "log": True}, "kernel": ["rbf", "poly"]}).name
    'svc'
    """

    follows_objective = False

    def __init__(
        self, estimator: Any, space: Mapping[str, Any] | None = None, name: str | None = None
    ) -> None:
        if isinstance(estimator, type) or not (
            hasattr(estimator, "fit") and hasattr(estimator, "get_params")
        ):
            raise InputError(
                f"A plug-in must be a scikit-learn estimator, a Family instance or a Step class, "
                f"not {estimator!r}."
            )
        self.estimator = estimator
        self.name = name or type(estimator).__name__.lower()
        self.space = {
            "features": {"scale": ["standard", "quantile"], "categories": ["one_hot", "target"]},
            **{key: self._setting(key, spec) for key, spec in (space or {}).items()},
        }

    def trusted(self) -> tuple[str, ...]:
        """Refuses an estimator that could not be saved and loaded."""
        import skops.io

        try:
            unfitted = FittedEstimator(skops.io.dumps(self.estimator), 0)
            types = unfitted.foreign_types()
            skops.io.loads(unfitted.file, trusted=types)
        except Exception as error:
            raise InputError(
                f"The estimator {self.name!r} cannot be saved without pickle: {error}"
            ) from error
        return tuple({f"{name.partition('.')[0]}.*" for name in (*types, "sklearn", "numpy", "scipy")})

    def refusal(self, labels: Labels) -> str | None:
        from sklearn.base import is_classifier

        if is_classifier(self.estimator) == labels.is_regression:
            return f"it is {'a' if labels.is_regression else 'no'} classifier, and the task is {labels.task}"
        return None

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        import skops.io
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        estimator, labels = clone(self.estimator).set_params(**parameters), data.labels
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, data.seed))
        if labels.weight is None:
            estimator.fit(data.x.copy(), labels.y)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(data.x.copy(), labels.y, sample_weight=labels.weight)
        else:
            shares = labels.weight / labels.weight.sum(dtype=np.float64)
            rows = np.random.default_rng(data.seed).choice(len(labels), len(labels), p=shares)
            estimator.fit(data.x[rows], labels.y[rows])
        n_classes = 0 if labels.is_regression else max(labels.n_outputs, 2)
        path = Snapshots()
        path.add(1, FittedEstimator(skops.io.dumps(estimator), n_classes), watch)
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return 0.1 + 1e-6 * shape.rows * shape.columns

    def _setting(self, key: str, spec: Any) -> Any:
        """As a family's TOML file would give it, starting from the estimator's own value."""
        current = self.estimator.get_params()
        if key not in current:
            raise unknown(f"parameter of {self.name}:", key, current)
        if isinstance(spec, Mapping) and {"low", "high"} <= spec.keys() and spec["low"] <= spec["high"]:
            kind = int if isinstance(spec["low"], int) and isinstance(spec["high"], int) else float
            kind = float if isinstance(current[key], float) else kind
            start = current[key] if isinstance(current[key], int | float) else spec["low"]
            return {"default": kind(min(max(start, spec["low"]), spec["high"])), "min": -math.inf, **spec}
        choices = list(spec) if isinstance(spec, list | tuple) else [spec]
        if choices and any(all(isinstance(c, kind) for c in choices) for kind in (str, int | float)):
            return sorted(choices, key=lambda choice: choice != current[key])
        raise InputError(
            f"The space of {self.name}.{key} must be a list of strings, a list of numbers, or a range "
            f"such as {{'low': 0.1, 'high': 10.0, 'log': True}}, not {spec!r}."
        )
