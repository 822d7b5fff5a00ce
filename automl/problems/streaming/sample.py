"""The first pass over a streamed file: it counts the rows, and keeps an even sample of them."""

import time
from bisect import insort
from collections.abc import Callable, Iterable
from contextlib import closing

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data import Column, Roles
from automl.data.dataset import target_name
from automl.data.files.reading import CELLS_AT_ONCE, Reading
from automl.data.files.table_file import TableFile
from automl.data.frames import Cells, Frame, Name, as_cells, factorize, row_count
from automl.data.levels import level_name
from automl.data.numbers import parse_number
from automl.data.target_inference import MAX_CLASSES, MAX_GUESSED_CLASSES
from automl.errors import InputError
from automl.problems.streaming.ahead import read_ahead

_SAMPLE_CELLS = 10_000_000
_FEWEST_ROWS, _MOST_ROWS = 5_000, 1_000_000
_SLACK = 1.3
# A rare class gets enough rows to be validated on, as far as that leaves the sample even.
_CLASS_ROWS, _INSISTED_SHARE = 50, 0.02
_REPORT_SECONDS = 5.0


class _Reservoir:
    """Each row draws a lot, and the lowest lots stay. Rows keep their order."""

    def __init__(self, size: int) -> None:
        self._size, self._highest = size, 1.0
        self._parts: list[Frame] = []
        self._lots: Floats = np.zeros(0)
        self.positions: Ints = np.zeros(0, np.int64)
        self.classes: dict[str, list[tuple[float, int]]] = {}
        """Of each class, the lowest lots and their positions. These rows stay in any case."""

    def insist(self, labels: Cells, start: int, lots: Floats) -> None:
        codes, values = factorize(labels)
        kept = [self.classes.setdefault(level_name(value), []) for value in values[: MAX_CLASSES + 2]]
        room = min(max(int(_INSISTED_SHARE * self._size / max(len(self.classes), 1)), 1), _CLASS_ROWS)
        highest = np.zeros(len(values) + 1)
        highest[: len(kept)] = [rows[room - 1][0] if len(rows) >= room else 1.0 for rows in kept]
        low = np.flatnonzero(lots < highest[codes])
        for row in low[np.argsort(lots[low])].tolist():
            if lots[row] < highest[codes[row]]:
                insort(rows := kept[codes[row]], (lots[row], start + row))
                del rows[room:]
                highest[codes[row]] = rows[-1][0] if len(rows) == room else 1.0

    def add(self, frame: Frame, start: int, lots: Floats) -> None:
        rows = self._staying(lots, start + np.arange(len(lots)))
        self._parts.append({name: cells[rows] for name, cells in frame.items()})
        self._lots, self.positions = np.r_[self._lots, lots[rows]], np.r_[self.positions, start + rows]
        if len(self._lots) > _SLACK * self._size + len(self.classes):
            self.frame()

    def frame(self) -> Frame:
        if len(self._lots) > self._size:
            self._highest = float(np.partition(self._lots, self._size)[self._size])
        rows = self._staying(self._lots, self.positions)
        parts, names = self._parts, dict.fromkeys(name for part in self._parts for name in part)
        self._parts = [{name: _joined(parts, name)[rows] for name in names}]
        self._lots, self.positions = self._lots[rows], self.positions[rows]
        return self._parts[0]

    def _staying(self, lots: Floats, positions: Ints) -> Ints:
        insisted = [position for rows in self.classes.values() for _, position in rows]
        return np.flatnonzero((lots < self._highest) | np.isin(positions, insisted))


def _joined(parts: list[Frame], name: Name) -> Cells:
    """A part of a JSON Lines file may lack the column."""
    pieces = [pd.Series(part[name] if name in part else [None] * row_count(part)) for part in parts]
    filled = [piece for piece in pieces if len(piece)] or pieces
    return as_cells(pd.concat(filled, ignore_index=True), str(name))


class Sample(Reading):
    """A reading whose `whole` is the sample. Every class has a row in it, however rare."""

    positions: Ints

    def __init__(
        self,
        file: TableFile,
        roles: Roles,
        size: int | None,
        seed: int,
        deadline: float,
        announce: Callable[[str], None],
        fitted: Iterable[Column] = (),
    ) -> None:
        super().__init__(file, roles.column_names, fitted)
        self._roles, self._size, self._seed = roles, size, seed
        self._deadline, self._announce = deadline, announce
        self._target: Name = ""
        self._tracks_classes = "regression" not in (roles.metric_task, str(roles.task).lower())
        self.n_rows = 0
        """In the file, as far as it was read."""
        self.is_cut_short = False
        self.groups: Cells | None = None
        """The sampled rows' cells in the group column."""

    def whole(self) -> Frame:
        frame = super().whole()
        self.groups = next((frame[name] for name in frame if str(name) == str(self._roles.group)), None)
        return frame

    def _all_rows(self) -> Frame:
        rng, reservoir = np.random.default_rng(self._seed), None
        started = reported = time.monotonic()
        with closing(read_ahead(self.parts(CELLS_AT_ONCE))) as parts:
            for frame in parts:
                if not row_count(frame):
                    continue
                if reservoir is None:
                    self._target = target_name(frame, self._roles)
                    default = min(max(_SAMPLE_CELLS // len(frame), _FEWEST_ROWS), _MOST_ROWS)
                    reservoir = _Reservoir(self._size or default)
                elif (now := time.monotonic()) > self._deadline:
                    self.is_cut_short = True
                    break
                elif now > reported + _REPORT_SECONDS:
                    reported, rate = now, self.n_rows / (now - started)
                    self._announce(f"Sampling: {self.n_rows:,} rows read, {rate:,.0f} rows/s.")
                lots = rng.random(row_count(frame))
                self._insist_on_classes(reservoir, frame, lots)
                reservoir.add(frame, self.n_rows, lots)
                self.n_rows += row_count(frame)
        if reservoir is None:
            return {}
        sample, self.positions = reservoir.frame(), reservoir.positions
        if self.is_cut_short:
            self._report_cut(sample[self._target])
        return sample

    def _insist_on_classes(self, reservoir: _Reservoir, frame: Frame, lots: Floats) -> None:
        if not self._tracks_classes or self._target not in frame:
            return
        reservoir.insist(frame[self._target], self.n_rows, lots)
        is_asked = bool(self._roles.task or self._roles.metric_task)
        are_classes = is_asked or any(parse_number(name) is None for name in reservoir.classes)
        if len(reservoir.classes) > (MAX_CLASSES + 1 if are_classes else MAX_GUESSED_CLASSES + 1):
            reservoir.classes, self._tracks_classes = {}, False

    def _report_cut(self, labels: Cells) -> None:
        cause = f"The time budget allowed reading only the first {self.n_rows:,} rows of {self.source.file}"
        if _is_sorted(labels):
            raise InputError(f"{cause}, and it is sorted by its target, so they mislead. Raise time_budget.")
        self.source.warnings.append(f"{cause}. The model and its score know no others; raise time_budget.")


def _is_sorted(cells: Cells) -> bool:
    codes, values = factorize(cells)
    steps = np.diff([parse_number(value) or 0 for value in values])
    is_in_runs = (np.diff(codes[codes >= 0]) >= 0).all()
    return bool(is_in_runs and (2 * len(values) < len(codes) or (steps > 0).all() or (steps < 0).all()))
