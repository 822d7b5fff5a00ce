"""The first pass over a streamed file: it counts the rows, and keeps an even sample of them."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import islice

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Column, Roles
from automl.data.dataset import target_name
from automl.data.files.reading import CELLS_AT_ONCE, Reading
from automl.data.files.table_file import TableFile
from automl.data.frames import Cells, Frame, Name, factorize, row_count
from automl.data.numbers import parse_number
from automl.data.target_inference import MAX_CLASSES, MAX_GUESSED_CLASSES
from automl.errors import InputError
from automl.problems.streaming.ahead import read_ahead
from automl.problems.streaming.reservoir import Reservoir

_FEWEST_ROWS, _MOST_ROWS = 5_000, 1_000_000
# Enough for a rare class to be learned and validated.
_CLASS_ROWS = 50
_REPORT_SECONDS = 5.0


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
        *,
        cells: int,
        may_weigh: bool,
    ) -> None:
        """It keeps `size` rows, or else about `cells` cells. Rare classes get more if it `may_weigh`."""
        super().__init__(file, roles.column_names, fitted)
        self._roles, self._size, self._cells, self._seed = roles, size, cells, seed
        self._deadline, self._announce = deadline, announce
        self._target: Name = ""
        self._class_rows = _CLASS_ROWS if may_weigh else 1
        self._tracks_classes = "regression" not in (roles.metric_task, str(roles.task).lower())
        self.n_rows = 0
        """In the file, as far as it was read."""
        self.is_cut_short = False
        self.groups: Cells | None = None
        """The sampled rows' cells in the group column."""
        self.weights: Floats | None = None
        """Of the sampled rows, if a rare class has more than its share of them."""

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
                    default = min(max(self._cells // len(frame), _FEWEST_ROWS), _MOST_ROWS)
                    reservoir = Reservoir(self._size or default, self._class_rows)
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
        if self._tracks_classes and self._class_rows > 1:
            self.weights = reservoir.weights()
        if self.is_cut_short:
            self._report_cut(sample[self._target])
        return sample

    def _insist_on_classes(self, reservoir: Reservoir, frame: Frame, lots: Floats) -> None:
        if not self._tracks_classes or self._target not in frame:
            return
        reservoir.insist(frame[self._target], self.n_rows, lots)
        is_asked = bool(self._roles.task or self._roles.metric_task)
        are_classes = is_asked or any(parse_number(name) is None for name in reservoir.classes)
        if len(reservoir.classes) > (MAX_CLASSES + 1 if are_classes else MAX_GUESSED_CLASSES + 1):
            # If few rows have the other values, the sample must still show that there are many.
            is_varied = reservoir.counts.most_common(1)[0][1] < reservoir.counts.total() / MAX_GUESSED_CLASSES
            shown = () if is_varied else islice(reservoir.classes.items(), MAX_GUESSED_CLASSES + 2)
            reservoir.classes, self._tracks_classes = {name: rows[:1] for name, rows in shown}, False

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
