"""An AutoML search engine for tabular data."""

from automl.errors import AutoMLError, AutoMLWarning, InputError, ModelFileError, NotFittedError, SearchError
from automl.model import AutoClassifier, AutoModel, AutoRegressor
from automl.validation import Metric

__all__ = [
    "AutoClassifier",
    "AutoMLError",
    "AutoMLWarning",
    "AutoModel",
    "AutoRegressor",
    "InputError",
    "Metric",
    "ModelFileError",
    "NotFittedError",
    "SearchError",
]
