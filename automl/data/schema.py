"""Every column's kind and vocabulary: all that is needed to type new rows as the training rows were."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from automl.arrays import Array, Ints
from automl.data.column import Column, Kind
from automl.data.few_rows import few_records
from automl.data.files.reading import Reading, read_file
from automl.data.files.table_file import as_file
from automl.data.frames import Cells, Frame, Name, as_frame, is_positional, listed, objects, row_count, take
from automl.data.keys import NO_KEYS, Keys
from automl.data.scaling import Scale
from automl.data.table import Table
from automl.errors import InputError, unknown
from automl.storable import storable

# A row-major block fills far faster by several columns at a time than by one.
_STRIPE_WIDTH = 8
_SHOWN_COLUMNS = 40
_UNSCALED = Scale()


@storable("schema")
@dataclass(frozen=True, repr=False)
class Schema:
    """The training frame's columns but the target, in order. Index it by name, or iterate over it."""

    columns: tuple[Column, ...]
    keys: Keys = field(default=NO_KEYS, kw_only=True)

    def __getitem__(self, name: Name) -> Column:
        if name not in self:
            raise unknown("column", name, (column.name for column in self))
        return self._by_name[str(name)]

    def __contains__(self, name: object) -> bool:
        return str(name) in self._by_name

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        shown = self.columns[:_SHOWN_COLUMNS]
        width = max((len(str(column.name)) for column in shown), default=0)
        lines = [f"  {column.name!s:{width}}  {column.kind:8}  {column.reason}" for column in shown]
        if len(self) > len(shown):
            lines.append(f"  and {len(self) - len(shown):,} more: see to_frame()")
        return "\n".join([f"Schema of {len(self):,} columns", *lines])

    @property
    def dropped(self) -> dict[Name, str]:
        """The reason for each column that is not a feature."""
        return {column.name: column.reason for column in self.of_kind("ignore")}

    def of_kind(self, kind: Kind) -> tuple[Column, ...]:
        """The columns of one block of the table, in the block's order."""
        return self._by_kind.get(kind, ())

    def to_frame(self) -> pd.DataFrame:
        """A row per column: its name, its kind and the reason."""
        rows = [(column.name, column.kind, column.reason) for column in self]
        return pd.DataFrame(rows, columns=["column", "kind", "reason"])

    def encode(self, frame: Any) -> Table:
        """Type a file, a frame, a dict for one row or a list of dicts by name, or a matrix by position."""
        records = few_records(frame)
        if records and all(record.keys() >= self._feature_names for record in records):
            return self._encode_records(records)
        if isinstance(frame, list | tuple) and not frame:
            frame = np.empty((0, len(self)))
        columns = self.read(frame)
        return self.encode_rows(columns, np.arange(row_count(columns)))

    def read(self, data: Any, target: Name | None = None) -> Frame:
        """The columns of any table under their training names. A file is read as the training rows were."""
        if (file := as_file(data)) is None:
            return self._named_by_position(as_frame(data)) if is_positional(data) else as_frame(data)
        if target is not None:
            return read_file(file, self, target)
        reading = Reading(file, fitted=self)
        ((_, frame),) = reading.for_prediction()
        reading.warn()
        return frame

    def encode_rows(self, frame: Frame, rows: Ints) -> Table:
        """Type the frame's ascending `rows`."""
        cells = {str(name): column for name, column in frame.items()}
        if absent := [column.name for column in self._features if str(column.name) not in cells]:
            raise self._absent_error(absent, frame)
        return Table(
            numbers=self._block("number", np.float32, cells, rows),
            categories=self._block("category", np.int32, cells, rows),
            code_counts=self._code_counts,
            times=self._block("datetime", np.float64, cells, rows),
            texts=self._block("text", object, cells, rows),
        )

    def _encode_records(self, records: list[dict[str, Any]]) -> Table:
        def block(kind: Kind, dtype: DTypeLike) -> Array:
            readers = self._readers[kind]
            return np.array([[read(record[name]) for name, read in readers] for record in records], dtype)

        numbers = _UNSCALED.apply(block("number", np.float64))
        for position, column in self._scaled:
            numbers[:, position] = column.encode(objects([record[str(column.name)] for record in records]))
        return Table(
            numbers=numbers.astype(np.float32),
            categories=block("category", np.int32),
            code_counts=self._code_counts,
            times=block("datetime", np.float64),
            texts=block("text", object),
        )

    def _block(self, kind: Kind, dtype: DTypeLike, cells: dict[str, Cells], rows: Ints) -> Array:
        columns = self.of_kind(kind)
        block = np.empty((len(rows), len(columns)), dtype=dtype)
        stripe = np.empty((min(len(columns), _STRIPE_WIDTH), len(rows)), dtype=dtype)
        for start in range(0, len(columns), _STRIPE_WIDTH):
            batch = columns[start : start + _STRIPE_WIDTH]
            for position, column in enumerate(batch):
                stripe[position] = column.encode(take(cells[str(column.name)], rows))
            block[:, start : start + len(batch)] = stripe[: len(batch)].T
        return block

    def _named_by_position(self, frame: Frame) -> Frame:
        if len(frame) != len(self):
            raise InputError(
                f"The array has {len(frame):,} columns, but the model was fitted on {len(self):,}: "
                f"{listed(column.name for column in self)}. Pass those in order, or a DataFrame."
            )
        return {column.name: cells for column, cells in zip(self, frame.values(), strict=True)}

    def _absent_error(self, absent: list[Name], frame: Frame) -> InputError:
        extra = [name for name in frame if name not in self]
        hint = f" It has {listed(extra)}, which the model does not know." if extra else ""
        return InputError(f"The data lacks {listed(absent)}, which the model needs.{hint}")

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {str(column.name): column for column in self}

    @cached_property
    def _by_kind(self) -> dict[Kind, tuple[Column, ...]]:
        kinds = {column.kind for column in self}
        return {kind: tuple(column for column in self if column.kind == kind) for kind in kinds}

    @cached_property
    def _features(self) -> tuple[Column, ...]:
        return tuple(column for column in self if column.kind != "ignore")

    @cached_property
    def _feature_names(self) -> frozenset[str]:
        return frozenset(str(column.name) for column in self._features)

    @cached_property
    def _readers(self) -> dict[Kind, list[tuple[str, Callable[[object], object]]]]:
        return {
            kind: [(str(column.name), column.read) for column in self.of_kind(kind)]
            for kind in get_args(Kind)
        }

    @cached_property
    def _scaled(self) -> list[tuple[int, Column]]:
        return [pair for pair in enumerate(self.of_kind("number")) if pair[1].scale != _UNSCALED]

    @cached_property
    def _code_counts(self) -> Ints:
        return np.array([column.code_count for column in self.of_kind("category")], dtype=np.int32)
