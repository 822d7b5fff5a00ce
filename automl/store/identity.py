"""What must be the same for a run to continue, and the words for what is not."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from automl.arrays import Array
from automl.data import Dataset
from automl.data.frames import listed
from automl.features.sampling import spread
from automl.problem import Problem

_PROBE_ROWS = 500


def identity(dataset: Dataset, problem: Problem) -> dict[str, Any]:
    table, splits = dataset.table, problem.folds.splits
    features = [column for column in dataset.schema if column.kind != "ignore"]
    codings = json.dumps([(column.levels, astuple(column.scale)) for column in features])
    return {
        "rows": len(table),
        "columns": [
            *(f"{column.name} ({column.kind})" for column in features),
            *(f"{key.name} (segment)" for key in table.keys.segments if table.keys.segment_is_named),
        ],
        "values": _checksum([table.numbers, table.categories, table.times, codings, *table.texts.ravel()]),
        "target": f"{dataset.target.name} ({dataset.target.task})",
        "labels": _checksum([dataset.y, json.dumps(dataset.target.labels)]),
        "weights": _checksum([] if dataset.weight is None else [dataset.weight]),
        "metric": problem.scorer.name,
        "scoring": _behaviour(problem),
        "validation": problem.folds.name,
        "folds": _checksum(rows for split in splits for rows in (split.train, split.valid)),
    }


def differences(stored: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    """Within each of data, metric and folds, only the first: the rest follow from it."""

    def differs(key: str) -> bool:
        return bool(stored[key] != given[key])

    def versus(key: str) -> str:
        return f"{stored[key]!r} there and {given[key]!r} here"

    changed = sorted({*stored["columns"]} ^ {*given["columns"]})
    data = {
        "target": f"the target is {versus('target')}",
        "rows": f"the number of rows is {versus('rows')}",
        "columns": f"the columns differ in {listed(changed) if changed else 'their order'}",
        "values": "the features' values or the order of the rows differ",
        "labels": "the target's values differ",
        "weights": "the weights differ",
    }
    metric = {"metric": f"the metric is {versus('metric')}"}
    folds = {"validation": f"the folds are {versus('validation')}"}
    if not any(map(differs, data)):
        metric["scoring"] = "the metric has the same name but scores differently (its code or positive_label)"
        folds["folds"] = "the folds hold other rows (cv, group, time, gap or random_state)"
    firsts = (
        next((text for key, text in part.items() if differs(key)), "") for part in (data, metric, folds)
    )
    return [text for text in firsts if text]


def _checksum(parts: Iterable[Array | str]) -> int:
    total = 0
    for part in parts:
        content = f"{part}\0".encode(errors="replace") if isinstance(part, str) else part.ravel().data
        total = zlib.crc32(content, total)
    return total


def _behaviour(problem: Problem) -> str:
    """The score of a fixed, poor prediction tells two metrics of one name apart."""
    labels = problem.labels.take(spread(len(problem.labels), _PROBE_ROWS))
    guess = 0.6 * np.roll(labels.matrix, 1, axis=0).astype(np.float64) + 0.4 * labels.mean
    if labels.is_regression:
        guess = np.roll(labels.y, 1)[:, None]
    score = problem.scorer.score(labels.y, guess, labels.weight)
    return f"{score:.5g}, {'higher' if problem.scorer.greater_is_better else 'lower'} is better"
