"""Predicts with an ensemble by the quickest way: its compiled graph, and Python for what that lacks."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from automl.arrays import Prediction
from automl.data import Table
from automl.errors import ExportError
from automl.graph import Columns, GraphTable, joined
from automl.graph.program import Program

if TYPE_CHECKING:
    from automl.predictor.members import Ensemble

_INTERPRETED_ROWS_AT_ONCE = 20_000
# Compiling a model of more bytes takes longer than NumPy does for so many rows.
_QUICKLY_COMPILED_BYTES = 2 * 2**20
_FEW_ROWS = 500


def expresses(kind: type, method: str) -> bool:
    """Whether the class's `express` was written for its `method`, and not for one that it overrides."""
    return "express" in next(vars(base) for base in kind.__mro__ if {"express", method} & vars(base).keys())


class Runtime:
    """Compiles on use. A large model answers one small request first, so that a cold process is quick."""

    def __init__(self, ensemble: "Ensemble") -> None:
        self._ensemble, self._lock = ensemble, Lock()
        self._compiled: Callable[[Table], Prediction] | None = None
        self._used = False

    def predict(self, table: Table) -> Prediction:
        if self._compiled:
            return self._compiled(table)
        first, self._used = not self._used, True
        if first and 0 < len(table) <= _FEW_ROWS and _array_bytes(self._ensemble) > _QUICKLY_COMPILED_BYTES:
            return self._ensemble.interpret(table)
        return self.compile(table)(table)

    def compile(self, example: Table) -> Callable[[Table], Prediction]:
        with self._lock:
            self._compiled = self._compiled or _compiled(self._ensemble, example)
            return self._compiled


def _compiled(ensemble: "Ensemble", example: Table) -> Callable[[Table], Prediction]:
    expressible = [index for index, member in enumerate(ensemble.members) if not member.inexpressible()]

    def express_members(table: GraphTable) -> Columns:
        return joined(*(ensemble.members[index].express(table) for index in expressible))

    try:
        if not ensemble.inexpressible():
            return Program(ensemble.express, example).run
        program = Program(express_members, example) if expressible else None
    except ExportError:  # too large for one graph
        program = None

    def predict_chunk(table: Table) -> Prediction:
        parts = np.hsplit(program.run(table), len(expressible)) if program else ()
        known = dict(zip(expressible, parts, strict=False))
        return ensemble.combine(
            [known[i] if i in known else member.predict(table) for i, member in enumerate(ensemble.members)]
        )

    def predict(table: Table) -> Prediction:
        if not len(table):
            return predict_chunk(_blank_row(table))[:0]
        starts = range(0, len(table), _INTERPRETED_ROWS_AT_ONCE)
        chunks = (table.take(slice(start, start + _INTERPRETED_ROWS_AT_ONCE)) for start in starts)
        return np.concatenate(list(map(predict_chunk, chunks)))

    return predict


def _blank_row(like: Table) -> Table:
    """Stands in for an empty table, which a plug-in need not accept."""
    return replace(
        like,
        numbers=np.zeros((1, like.numbers.shape[1]), np.float32),
        categories=np.zeros((1, like.categories.shape[1]), np.int32),
        times=np.zeros((1, like.times.shape[1])),
        texts=np.full((1, like.texts.shape[1]), "", object),
    )


def _array_bytes(value: Any) -> int:
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    return sum(map(_array_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
