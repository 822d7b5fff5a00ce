"""One pass over a file, whatever its format: for `fit`, or for a fitted model."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from os.path import isfile, lexists

import numpy as np
import pandas as pd

from automl.arrays import Ints
from automl.data.column import Column, Kind
from automl.data.files.conversion import converted, converted_as_fitted, converted_labels, describe, is_text
from automl.data.files.dialect import Dialect
from automl.data.files.header import name_key
from automl.data.files.source import Source
from automl.data.files.stray_rows import without_stray_rows
from automl.data.files.table_file import TableFile, format_of
from automl.data.files.tidying import is_unchanged, tidied
from automl.data.frames import Frame, Name
from automl.data.inference import infer_column
from automl.errors import AutoMLWarning, InputError

CELLS_AT_ONCE = 2_000_000

_HAND_MADE = ("delimited", "workbook")


class Reading:
    """The file's columns take the spelling of `names`, or of the `fitted` columns, where those match."""

    positions: Ints | None = None
    """Of the rows of `whole` in the file, where they are only a sample."""

    def __init__(self, file: TableFile, names: Iterable[object] = (), fitted: Iterable[Column] = ()) -> None:
        # Unlike pathlib, these answer for any string, such as a file's contents passed by mistake.
        if not isfile(file.location):  # noqa: PTH113
            problem = "is a folder or a pipe, not a file" if lexists(file.location) else "does not exist"
            raise InputError(f"{str(file)[:200]!r} {problem}.")
        self._format = format_of(file.location)
        columns = {column.name: column for column in fitted}
        self._names = {str(name): name for name in (*names, *columns) if isinstance(name, str | int)}
        self._features = {name: column for name, column in columns.items() if column.kind != "ignore"}
        self._spelled = {name: c for name, c in columns.items() if c.kind in ("number", "datetime")}
        self.source = Source(file, frozenset(map(name_key, self._features)))
        self._dialect = Dialect(self.source, self._spelled)
        self._untidy: Frame = {}
        self.spelled_target: Column | None = None
        """How `typed` found its numbers written, if it converted them."""

    def whole(self) -> Frame:
        """Every row, tidied but not yet converted."""
        frame = self._all_rows()
        tidy = self._tidied(frame, frame)
        self._untidy = {name: frame[name] for name in tidy if not is_unchanged(frame[name], tidy[name])}
        return tidy

    def parts(self, cells_at_once: float) -> Generator[Frame, None, None]:
        """The file as it is written, about so many cells at a time."""
        self.source.cells_at_once = cells_at_once
        yield from self._parts(self.source)

    def typed(
        self, frame: Frame, declared: Mapping[Name, Kind], target: Name | None = None
    ) -> tuple[Frame, dict[Name, Column]]:
        """The `whole` frame with its numbers and dates converted, and how those columns were spelled."""
        kinds = {name: None if name == target else declared.get(name) for name in frame}
        texts = {
            name: cells
            for name, cells in frame.items()
            if is_text(cells) and kinds[name] in (None, "number", "datetime")
        }
        typed, columns = dict(frame), {}
        for name, spelling in self._dialect.spellings(texts).items():
            if name in self._spelled:
                typed[name] = converted_as_fitted(self._spelled[name], texts[name], spelling)
            elif (column := describe(name, texts[name], spelling, kinds[name])) is None:
                continue
            elif name != target:
                typed[name] = converted(column, texts[name])
                columns[name] = replace(column, separator=self.source.separator)
            elif self._format == "delimited" or column.marks:  # elsewhere "1" is a string on purpose
                typed[name] = converted_labels(column, texts[name])
                self.spelled_target = replace(column, markers=(), separator=self.source.separator)
        # Free text stays as it is written, as it does in a frame.
        for name, cells in self._untidy.items():
            if name != target and typed[name] is frame[name]:
                kind = kinds[name] or infer_column(name, frame[name], np.arange(len(cells))).kind
                typed[name] = cells if kind == "text" else frame[name]
        return typed, columns

    def for_prediction(self, cells_at_once: float = math.inf) -> Generator[tuple[Frame, Frame], None, None]:
        """Each part of the file as it is written, and with the model's columns converted."""
        to_tidy = [name for name, column in self._features.items() if column.kind != "text"]
        for raw in self.parts(cells_at_once):
            frame = raw | self._tidied(raw, to_tidy)
            texts = {name: frame[name] for name in self._spelled if name in frame and is_text(frame[name])}
            again = () if math.isinf(cells_at_once) else self._spelled_parts()
            for name, spelling in self._dialect.spellings(texts, again).items():
                frame[name] = converted_as_fitted(self._spelled[name], texts[name], spelling)
            yield raw, frame

    def warn(self) -> None:
        for message in self.source.warnings:
            warnings.warn(message, AutoMLWarning, stacklevel=4)

    def _all_rows(self) -> Frame:
        (frame,) = self.parts(math.inf)
        return frame

    def _spelled_parts(self) -> Iterator[Frame]:
        for raw in self._parts(replace(self.source, notes=[], warnings=[])):
            yield self._tidied(raw, self._spelled)

    def _parts(self, source: Source) -> Iterator[Frame]:
        # A format's library is imported only for a file in that format.
        module = import_module(f"automl.data.files.{self._format}")
        read: Callable[[Source], Iterator[Frame]] = getattr(module, f"read_{self._format}")
        with source.clear_errors():
            frames = without_stray_rows(read(source), source) if self._format in _HAND_MADE else read(source)
            for frame in frames:
                yield self._renamed(frame)

    def _tidied(self, frame: Frame, names: Iterable[Name]) -> Frame:
        if self._format == "parquet":
            return {name: frame[name] for name in names if name in frame}
        with self.source.clear_errors():
            return {
                name: tidied(frame[name]) for name in names if name in frame and self._is_column(name, frame)
            }

    def _is_column(self, name: Name, frame: Frame) -> bool:
        """A separator at the end of each row makes a column with neither name nor values."""
        is_unnamed = str(name).startswith("Unnamed: ") and str(name) not in self._names
        return not (is_unnamed and pd.isna(frame[name]).all())

    def _renamed(self, frame: Frame) -> Frame:
        present = set(map(str, frame))
        absent = [name for text, name in self._names.items() if text not in present]
        others = [name for name in frame if str(name) not in self._names] if absent else []
        # A near match counts only if it is the one candidate on both sides.
        counts = Counter(map(name_key, (*absent, *others)))
        wanted = {name_key(name): name for name in absent if counts[name_key(name)] == 2}
        renames = {name: wanted[name_key(name)] for name in others if name_key(name) in wanted}
        return {renames.get(name, self._names.get(str(name), name)): cells for name, cells in frame.items()}


def read_file(
    file: TableFile, fitted: Iterable[Column] = (), target: Name | None = None, names: Iterable[object] = ()
) -> Frame:
    """Every column in its natural dtype, or as it was `fitted`. Columns take the spelling of `names`."""
    columns = list(fitted)
    reading = Reading(file, [target, *names], columns)
    frame, _ = reading.typed(reading.whole(), {column.name: column.kind for column in columns}, target)
    reading.warn()
    return frame
