"""Checks an exported graph against NumPy. A saved model keeps no rows, so they are made up from its parts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats
from automl.data import Task
from automl.data.column import Column
from automl.errors import ExportError
from automl.graph import GraphTable
from automl.graph.quiet_runtime import import_onnxruntime
from automl.predictor.export_ports import exported_labels, input_names
from automl.predictor.predictor import Predictor

TOLERANCE = 1e-5
_ROWS = 320
_ROWS_AT_ONCE = 64
_YEAR = 365.25 * 86_400
_UNSEEN = "never seen, in any column"
# A vocabulary keeps only hashes, but is likely to hold some of these and their pairs.
_CHARACTERS = "etaoinsrhlET0129!?.-/" + "".join(
    map(chr, (0x430, 0x435, 0x43E, 0x627, 0x306E, 0x7684, 0x1F642))
)


def awkward_rows(predictor: Predictor, table: GraphTable) -> dict[str, Array]:
    """Inputs on and beside the model's thresholds, with missing, infinite and unseen values among them."""
    rng, plan, schema = np.random.default_rng(0), table.plan, predictor.schema
    origins, values = (np.concatenate([[], *(note[part] for note in plan.landmarks)]) for part in (0, 1))
    order = np.flatnonzero(np.isfinite(values))[np.argsort(origins[np.isfinite(values)])]
    origins, values = origins[order], values[order]
    columns = (*schema.of_kind("number"), *schema.of_kind("datetime"))
    origin_of = dict(zip(columns, (*table.numbers.origins, *table.times.origins), strict=True))
    rows = {}
    oddities: Sequence[object]
    for name, column in input_names(schema).items():
        if column.kind == "category":
            cells, oddities = rng.choice(np.array([*column.levels, ""], object), _ROWS), ["", _UNSEEN, "NA"]
            oddities = [*oddities, *(level.swapcase() for level in column.levels[:3] if level.isascii())]
        elif column.kind == "text":
            cells, oddities = _texts(list(plan.words), rng), ["", _UNSEEN]
        else:
            first, last = np.searchsorted(origins, [origin_of[column], origin_of[column] + 1])
            marks = rng.choice(values[first:last] if last > first else [0.0, 1.0], _ROWS)
            cells = _numbers(column, marks, rng) if column.kind == "number" else _times(marks, rng)
            oddities = [np.nan, np.inf, -np.inf, 0] if column.kind == "number" else [np.nan]
        # From rows with nothing odd, to rows with little else.
        odd = rng.random(_ROWS) < np.linspace(0, 1, _ROWS) ** 4
        cells[odd] = rng.choice(np.array(oddities, cells.dtype), odd.sum())
        cells[-1] = oddities[0]
        rows[name] = cells
    return rows


def _numbers(column: Column, marks: Floats, rng: np.random.Generator) -> Floats:
    single = marks.astype(np.float32)
    beside = np.nextafter(single, rng.choice(np.array([-np.inf, np.inf], np.float32), _ROWS))
    typed = np.choose(rng.integers(3, size=_ROWS), [single, beside, np.rint(single)]).astype(np.float64)
    scale = column.scale
    if scale.ranked:
        return np.interp(typed, np.arange(len(scale.ranked)), np.array(scale.ranked, np.float64))
    with np.errstate(over="ignore"):
        return typed * scale.unit + float(scale.shift)


def _times(marks: Floats, rng: np.random.Generator) -> Floats:
    seconds = np.rint(marks + rng.normal(0, _YEAR * np.geomspace(30, 1e-3, _ROWS)))
    at_midnight = seconds // 86_400 * 86_400
    return np.choose(rng.integers(3, size=_ROWS), [seconds, at_midnight, at_midnight - 1])


def _texts(words: list[str], rng: np.random.Generator) -> Array:
    others = [" ", ", ", "\n", "_", "é"] * (len(words) + len(_CHARACTERS) // 5)
    pieces = np.array([*words, *map(str.title, words), *_CHARACTERS, *others], object)
    return np.array(["".join(rng.choice(pieces, size)) for size in rng.integers(40, size=_ROWS)], object)


def check(model: bytes, predictor: Predictor, rows: dict[str, Array]) -> None:
    """Raises unless the model, run as a user would run it, gives the predictor's answers."""
    onnxruntime = import_onnxruntime()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    chunks = [slice(1), *(slice(start, start + _ROWS_AT_ONCE) for start in range(1, _ROWS, _ROWS_AT_ONCE))]
    results = [session.run(None, {name: cells[chunk] for name, cells in rows.items()}) for chunk in chunks]
    found, *labels = map(np.concatenate, zip(*results, strict=True))
    frame = {
        column.name: (rows[name] * 1000).astype("datetime64[ms]") if column.kind == "datetime" else rows[name]
        for name, column in input_names(predictor.schema).items()
    }
    prediction = predictor.ensemble.interpret(predictor.schema.encode(pd.DataFrame(frame)))
    expected, task = predictor.presented(prediction), predictor.target.task
    if task is Task.REGRESSION:
        # A value that happens to be near zero is a difference of larger ones, and has their rounding.
        sizes = np.maximum(np.abs(expected), 1e-3 * np.median(np.abs(expected)))
        agrees = np.abs(found - expected) <= TOLERANCE * sizes
    else:
        # At a tie, rounding decides the label; it must then follow from the graph's own probabilities.
        classes, own = exported_labels(predictor), found[:, -prediction.shape[1] :]
        choices = [classes[predictor.decision.labels(p)] == labels[0] for p in (prediction, own)]
        agrees = np.any(choices, axis=0) & (np.abs(found - expected) <= TOLERANCE).all(axis=1)
    if not agrees.all():
        row = agrees.argmin()
        raise ExportError(
            f"The ONNX graph differs from predict on {(~agrees).sum()} of {_ROWS} check rows, so nothing was "
            f"written. On one it gives {found[row]} for {expected[row]}. "
            "If the model has a plug-in, check its `express` method."
        )
