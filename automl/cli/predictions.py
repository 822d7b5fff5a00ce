"""A file's predictions, a part at a time, so that memory does not grow with the file."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from rich.console import Console

from automl.arrays import Array
from automl.data import Task
from automl.data.added_columns import beside
from automl.data.files.reading import CELLS_AT_ONCE, Reading
from automl.data.files.table_file import TableFile
from automl.data.files.writing import to_arrow
from automl.data.frames import Frame, find, row_count
from automl.data.levels import level_name
from automl.data.target_inference import label_position
from automl.errors import InputError
from automl.model import AutoModel
from automl.problems.related.schema import own_columns


@dataclass(frozen=True)
class Wanted:
    keep: tuple[str, ...]
    proba: bool
    proba_of: str | None
    interval: float | None


class Predictions:
    def __init__(self, model: AutoModel, file: TableFile, wanted: Wanted) -> None:
        self._model, self._wanted = model, wanted
        self._target = model._result.predictor.target
        if self._target.task is Task.REGRESSION and (wanted.proba or wanted.proba_of is not None):
            raise InputError("This model predicts a number, so it has no probabilities. Try --interval 0.9.")
        if self._target.task is not Task.REGRESSION and wanted.interval is not None:
            raise InputError("This model predicts a class, so it has no intervals. Try --proba.")
        self.reading = Reading(file, wanted.keep, own_columns(model.schema_))
        self.rows = 0

    def parts(self, *, show_progress: bool) -> Iterator[Any]:
        """Arrow tables of the kept columns and the predictions."""
        console = Console(stderr=True, quiet=not show_progress)
        try:
            for raw, frame in _one_ahead(self.reading.for_prediction(CELLS_AT_ONCE)):
                kept = {name: raw[find(raw, name, "column to keep")] for name in self._wanted.keep}
                columns = kept | beside(kept, self._predicted(frame))
                yield pa.table({name: to_arrow(cells) for name, cells in columns.items()})
                self.rows += row_count(frame)
                _rewrite_line(console, f"{self.rows:,} rows")
        finally:
            _rewrite_line(console, "")

    def _predicted(self, frame: Frame) -> dict[str, Array]:
        model, wanted, name, labels = self._model, self._wanted, str(self._target.name), self._target.labels
        if wanted.proba_of is not None:
            return {name: model.predict_proba(frame)[:, label_position(labels, wanted.proba_of, "class")]}
        if wanted.proba:
            names = [f"{name}_{level_name(label)}" for label in labels]
            return dict(zip(names, model.predict_proba(frame).T, strict=True))
        columns = {name: model.predict(frame)}
        if wanted.interval is not None:
            columns[f"{name}_low"], columns[f"{name}_high"] = model.predict_interval(frame, wanted.interval).T
        return columns


def _one_ahead(parts: Generator[tuple[Frame, Frame], None, None]) -> Iterator[tuple[Frame, Frame]]:
    """Reads the next part while this one is predicted. Arrow releases the interpreter's lock."""
    with closing(parts), ThreadPoolExecutor(1) as reader:
        part = next(parts, None)
        while part is not None:
            following = reader.submit(next, parts, None)
            yield part
            part = following.result()


def _rewrite_line(console: Console, text: str) -> None:
    if console.is_interactive and not console.quiet:
        print(f"\r\x1b[K{text}", end="", file=console.file, flush=True)
