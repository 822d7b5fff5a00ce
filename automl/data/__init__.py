"""Turns a user's frame or file into a typed table and a target."""

from automl.data.column import Column
from automl.data.dataset import Dataset, prepare
from automl.data.roles import Roles
from automl.data.schema import Schema
from automl.data.table import MISSING_CODE, Table
from automl.data.target import Target
from automl.data.task import Task

__all__ = ["MISSING_CODE", "Column", "Dataset", "Roles", "Schema", "Table", "Target", "Task", "prepare"]
