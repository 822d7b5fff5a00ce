"""Keeps an even sample of rows that go by, and enough of each class."""

from bisect import insort
from collections import Counter

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data.frames import Cells, Frame, Name, as_cells, factorize, row_count
from automl.data.levels import level_name
from automl.data.target_inference import MAX_CLASSES

_SLACK = 1.3
# Of the sample, the most that goes to rows that stay for their class.
_INSISTED_SHARE = 0.02


class Reservoir:
    """Each row draws a lot, and the lowest lots stay. Rows keep their order."""

    def __init__(self, size: int, class_rows: int) -> None:
        self._size, self._class_rows, self._highest = size, class_rows, 1.0
        self._parts: list[Frame] = []
        self._lots: Floats = np.zeros(0)
        self.positions: Ints = np.zeros(0, np.int64)
        self.classes: dict[str, list[tuple[float, int]]] = {}
        """Of each class, the lowest lots and their positions. These rows stay in any case."""
        self.counts: Counter[str] = Counter()

    def insist(self, labels: Cells, start: int, lots: Floats) -> None:
        codes, values = factorize(labels)
        names = [level_name(value) for value in values[: MAX_CLASSES + 2]]
        kept = [self.classes.setdefault(name, []) for name in names]
        for name, count in zip(names, np.bincount(codes + 1)[1:].tolist(), strict=False):
            self.counts[name] += count
        room = min(max(int(_INSISTED_SHARE * self._size / max(len(self.classes), 1)), 1), self._class_rows)
        highest = np.zeros(len(values) + 1)
        highest[: len(kept)] = [rows[room - 1][0] if len(rows) >= room else 1.0 for rows in kept]
        low = np.flatnonzero(lots < highest[codes])
        for row in low[np.argsort(lots[low])].tolist():
            if lots[row] < highest[codes[row]]:
                insort(rows := kept[codes[row]], (lots[row], start + row))
                del rows[room:]
                highest[codes[row]] = rows[-1][0] if len(rows) == room else 1.0

    def weights(self) -> Floats | None:
        """They give each class that was insisted on its share of the file again."""
        weights = np.ones(len(self._lots))
        for name, rows in self.classes.items():
            if len(rows) > 1 and rows[-1][0] >= self._highest and name:
                is_own = np.isin(self.positions, [position for _, position in rows])
                weights[is_own] = self.counts[name] * self._highest / len(rows)
        return weights if (weights != 1).any() else None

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
