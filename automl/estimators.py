"""The scikit-learn estimators. Only they pay for importing scikit-learn."""

import dataclasses
from typing import Any, NoReturn

import sklearn.exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from automl.errors import InputError, NotFittedError
from automl.model import AutoModel


class _NotFittedError(NotFittedError, sklearn.exceptions.NotFittedError):  # type: ignore[misc]
    pass


class _NotAClassifierError(InputError, AttributeError):
    pass


class _Estimator(AutoModel, BaseEstimator):  # type: ignore[misc]
    _not_fitted = _NotFittedError
    __getstate__ = AutoModel.__getstate__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        tags.target_tags.required = False  # the frame may hold it
        tags.non_deterministic = self.time_budget is not None
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), **({"text/html": html} if (html := self._repr_html_()) else {})}


@dataclasses.dataclass(eq=False, repr=False)
class AutoClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """`AutoModel` for classification, as a scikit-learn classifier."""

    task: str = dataclasses.field(default="classification", init=False)


@dataclasses.dataclass(eq=False, repr=False)
class AutoRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """`AutoModel` for regression, as a scikit-learn regressor."""

    task: str = dataclasses.field(default="regression", init=False)

    @property
    def predict_proba(self) -> NoReturn:
        """Meta-estimators ask whether it exists."""
        raise _NotAClassifierError("predict_proba is for classification, and this is a regressor.")
