"""An AutoML search engine for tabular data."""

from importlib import import_module
from typing import TYPE_CHECKING

from automl.errors import (
    AutoMLError,
    AutoMLWarning,
    ExportError,
    InputError,
    ModelFileError,
    NotFittedError,
    RunFolderError,
    SearchError,
)

if TYPE_CHECKING:
    from automl.data.files.table_file import TableFile, read_table
    from automl.estimators import AutoClassifier, AutoRegressor
    from automl.families.estimator import Estimator
    from automl.model import AutoModel
    from automl.problems.forecasting.forecaster import AutoForecaster
    from automl.problems.related.related import Related
    from automl.validation import Metric

# Imported on first use, so that `automl --help` does not wait for pandas.
_MODULES = {
    "AutoClassifier": "automl.estimators",
    "AutoForecaster": "automl.problems.forecasting.forecaster",
    "AutoModel": "automl.model",
    "AutoRegressor": "automl.estimators",
    "Estimator": "automl.families.estimator",
    "Metric": "automl.validation",
    "Related": "automl.problems.related.related",
    "TableFile": "automl.data.files.table_file",
    "read_table": "automl.data.files.table_file",
}

__all__ = [
    "AutoClassifier",
    "AutoForecaster",
    "AutoMLError",
    "AutoMLWarning",
    "AutoModel",
    "AutoRegressor",
    "Estimator",
    "ExportError",
    "InputError",
    "Metric",
    "ModelFileError",
    "NotFittedError",
    "Related",
    "RunFolderError",
    "SearchError",
    "TableFile",
    "read_table",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'automl' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
