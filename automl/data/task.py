"""The kinds of problem that the search solves."""

from enum import StrEnum

from automl.storable import storable


@storable("task")
class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    REGRESSION = "regression"
