"""The scikit-learn estimators. Only they pay for importing scikit-learn."""

import dataclasses
from typing import Any, NoReturn

import sklearn.exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from automl.errors import InputError, NotFittedError
from automl.model import AutoModel

_OWN_WORDS = "It is refused with a ValueError, but not in scikit-learn's words."
_WEIGHTS = "Folds are drawn by row, so repeating a row is not the same as doubling its weight."
EXPECTED_FAILED_CHECKS = {
    "check_classifiers_regression_target": _OWN_WORDS,
    "check_complex_data": "Complex numbers are no numbers here: they are read as category labels.",
    "check_estimators_empty_data_messages": _OWN_WORDS,
    "check_fit2d_1sample": _OWN_WORDS,
    "check_fit2d_predict1d": _OWN_WORDS,
    "check_n_features_in_after_fitting": _OWN_WORDS,
    "check_requires_y_none": "Without y, the target is taken from the table.",
    "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    "check_supervised_y_2d": "A target of shape (rows, 1) is accepted without a warning.",
}
"""For `check_estimator(..., expected_failed_checks=)`."""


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
        raise _NotAClassifierError("predict_proba is for classification, and this model is for regression.")
