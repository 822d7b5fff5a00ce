"""Measures how long an ensemble takes for one row."""

from dataclasses import replace
from statistics import median
from time import perf_counter

from automl.data import Table
from automl.features.sampling import spread
from automl.predictor.members import Ensemble

_ROWS = 25
_FEWEST_ROWS = 4
_ENOUGH_SECONDS = 0.05


def row_milliseconds(ensemble: Ensemble, table: Table) -> float:
    """The median over several of the table's rows, once compiled. Typing the row is not included."""
    predict = replace(ensemble).runtime.compile(table)  # of a copy, so that the graph is freed afterwards
    rows, seconds = spread(len(table), _ROWS), []
    for turn in range(_ROWS):
        row = table.take(rows[[turn % len(rows)]])
        started = perf_counter()
        predict(row)
        seconds.append(perf_counter() - started)
        if len(seconds) >= _FEWEST_ROWS and sum(seconds[1:]) > _ENOUGH_SECONDS:
            break
    return 1000 * median(seconds[1:])
