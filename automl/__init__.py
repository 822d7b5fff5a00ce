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
    SearchError,
)

if TYPE_CHECKING:
    from automl.data.files.table_file import TableFile, read_table
    from automl.model import AutoClassifier, AutoModel, AutoRegressor
    from automl.validation import Metric

# Imported on first use, so that `automl --help` does not wait for pandas.
_MODULES = {
    "AutoClassifier": "automl.model",
    "AutoModel": "automl.model",
    "AutoRegressor": "automl.model",
    "Metric": "automl.validation",
    "TableFile": "automl.data.files.table_file",
    "read_table": "automl.data.files.table_file",
}

__all__ = [
    "AutoClassifier",
    "AutoMLError",
    "AutoMLWarning",
    "AutoModel",
    "AutoRegressor",
    "ExportError",
    "InputError",
    "Metric",
    "ModelFileError",
    "NotFittedError",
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
