"""The second pass over a streamed file: it types every row, and says which of them validation withholds."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Column, Dataset, Roles, Table, Task
from automl.data.files.reading import CELLS_AT_ONCE, Reading
from automl.data.frames import Frame, Name, factorize, find, objects, row_count, take
from automl.data.levels import level_name
from automl.data.numbers import to_floats
from automl.data.row_roles import read_times
from automl.errors import InputError
from automl.problems.streaming.ahead import read_ahead
from automl.problems.streaming.sample import Sample
from automl.validation import Folds


@dataclass(frozen=True)
class Part:
    """Of some of the file's rows, those that have a target and a weight above zero."""

    table: Table
    y: Array
    weight: Floats | None
    times: Floats | None
    is_withheld: Array
    """The validation rows, the others of their groups, or all from their period and its gap on."""


class _Strays(tuple[str, ...]):
    """As a column's markers, it makes missing whatever cannot be read, and remembers an example."""

    example: str | None = None

    def __contains__(self, value: object) -> bool:
        if not super().__contains__(value):
            self.example = str(value)
        return True


class FileRows:
    def __init__(self, sample: Sample, dataset: Dataset, roles: Roles, folds: Folds) -> None:
        self._sample, self._dataset, self._roles = sample, dataset, roles
        (fold,), target = folds.splits, dataset.target
        self._is_withheld = np.ones(len(dataset.y), bool)
        self._is_withheld[fold.train] = False
        self._target = Column(target.name, "number", "")
        if target.task is Task.REGRESSION:
            self._target = sample.spelled_target or self._target
        else:
            self._target = Column(target.name, "category", "", tuple(map(level_name, target.labels)))
        self._first_time, self._groups = np.inf, None
        if dataset.times is not None:
            self._first_time = dataset.times[fold.valid].min() - folds.structure.gap
        elif roles.group is not None and sample.groups is not None:
            names = set(map(level_name, factorize(sample.groups[dataset.kept_rows[fold.valid]])[1])) - {""}
            self._groups = Column(roles.group, "category", "", tuple(names), buckets=1)
        # A word among numbers or dates that the sample did not show must not end the stream.
        spelled = (*dataset.schema.of_kind("number"), *dataset.schema.of_kind("datetime"))
        self._strays = {column.name: _Strays(column.markers) for column in spelled}
        self._schema = replace(
            dataset.schema,
            columns=tuple(replace(c, markers=self._strays.get(c.name, c.markers)) for c in dataset.schema),
        )
        self.sampled_targets = dataset.y
        self.total, self.done = sample.n_rows, 0
        """The file's rows, and how many have been read."""

    def sampled_parts(self) -> Iterator[Part]:
        """The sample's rows, which are typed already."""
        dataset, count = self._dataset, len(self._dataset.y)
        for rows in np.array_split(np.arange(count), count * len(self._schema) // CELLS_AT_ONCE + 1):
            weight, times = (None if each is None else each[rows] for each in (dataset.weight, dataset.times))
            yield Part(dataset.table.take(rows), dataset.y[rows], weight, times, self._is_withheld[rows])

    def other_parts(self) -> Generator[Part, None, None]:
        if len(self._sample.positions) == self.total:
            return
        weights = [] if self._roles.weight is None else [Column(self._roles.weight, "number", "")]
        columns = [*self._schema, self._target, *weights, *([self._groups] if self._groups else [])]
        file = self._sample.source.file
        reading = Reading(file, self._roles.column_names, columns)
        with closing(read_ahead(reading.for_prediction(CELLS_AT_ONCE))) as frames:
            for _, frame in frames:
                if count := row_count(frame):
                    part = self._part(self._with_every_column(frame, count), self.done + np.arange(count))
                    self.done += count
                    yield part
                if self._sample.is_cut_short and self.done >= self.total:
                    return
        if self.done != self.total:
            raise InputError(
                f"{file} changed while it was being streamed. Fit on a copy that stays as it is."
            )

    def stray_warning(self) -> str | None:
        for name, strays in self._strays.items():
            if strays.example is not None:
                return f"In column {name!r}, {strays.example!r} cannot be read and was streamed as missing."
        return None

    def _with_every_column(self, frame: Frame, count: int) -> Frame:
        """A part of a JSON Lines file may lack some."""
        names = [column.name for column in (*self._schema, self._target) if column.name not in frame]
        return frame | {name: objects([None] * count) for name in names}

    def _sampled_among(self, positions: Ints) -> Ints:
        start, end = np.searchsorted(self._sample.positions, (positions[0], positions[-1] + 1))
        return self._sample.positions[start:end]

    def _part(self, frame: Frame, positions: Ints) -> Part:
        target, time = self._target, self._roles.time
        if target.kind == "number":
            y = to_floats(frame[target.name], target.name)
            is_kept = ~np.isnan(y)
        else:
            y = target.encode(frame[target.name]) - 1
            is_kept = (y >= 0) & (y < len(target.levels))
        weight = None if self._roles.weight is None else _weights(frame, self._roles.weight, is_kept)
        is_kept &= ~np.isin(positions, self._sampled_among(positions))
        rows = np.flatnonzero(is_kept if weight is None else is_kept & (weight > 0))
        is_withheld, times = np.zeros(len(rows), bool), None
        if time is not None and len(rows):
            cells = take(frame[find(frame, time, "time column")], rows)
            times = read_times(time, cells, "datetime" if self._dataset.time_is_date else None)[0]
            is_withheld |= times >= self._first_time
        elif self._groups:
            codes = self._groups.encode(take(frame[find(frame, self._groups.name, "group column")], rows))
            is_withheld |= (codes > 0) & (codes <= len(self._groups.levels))
        table = self._schema.encode_rows(frame, rows)
        return Part(table, y[rows], None if weight is None else weight[rows], times, is_withheld)


def _weights(frame: Frame, name: Name, is_labelled: Array) -> Floats:
    weight = to_floats(frame[find(frame, name, "weight column")], name)
    if len(wrong := weight[is_labelled & ~(np.isfinite(weight) & (weight >= 0))]):
        raise InputError(f"The weights in {name!r} must be finite and not negative, but one is {wrong[0]}.")
    return weight
