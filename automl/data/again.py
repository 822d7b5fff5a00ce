"""Types fresh training rows as a model's own rows were typed."""

from dataclasses import replace
from typing import Any

import pandas as pd

from automl.data.column import Column
from automl.data.dataset import Dataset, prepare
from automl.data.frames import as_cells, find
from automl.data.numbers import has_number_dtype
from automl.data.roles import Roles
from automl.data.schema import Schema


def prepare_again(schema: Schema, X: Any, y: Any, roles: Roles, sample_weight: Any = None) -> Dataset:
    """The same columns, kinds and spellings; levels and scales are learned anew, and new columns ignored."""
    frame = dict(schema.read(X, roles.target))
    features = [column for column in schema if column.kind != "ignore"]
    for column in features:
        name = find(frame, column.name, "column")
        if column.kind == "datetime":
            frame[name] = as_cells(pd.to_datetime(column.encode(frame[name]), unit="s"), str(name))
        elif column.kind == "number" and not has_number_dtype(frame[name]):
            frame[name] = column.numbers(frame[name])
    named = {str(name) for name in replace(roles, column_types=None).column_names}
    kinds = {name: "ignore" for name in frame if str(name) not in named}
    kinds |= {column.name: column.kind for column in features}
    dataset = prepare(frame, y, replace(roles, column_types=kinds), sample_weight)

    def spelled(column: Column) -> Column:
        if column.name not in schema:
            return column
        return replace(schema[column.name], levels=column.levels, scale=column.scale, buckets=0)

    keys = schema.keys.placed_in(dataset.schema)
    again = Schema(tuple(map(spelled, dataset.schema)), keys=keys)
    return replace(dataset, schema=again, table=replace(dataset.table, keys=keys))
