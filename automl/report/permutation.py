"""Permutation importance: how much worse the metric gets when one column is shuffled."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.data import Table
from automl.ensemble.sampling import sampled
from automl.predictor.evidence import Importance, Withheld
from automl.predictor.profile import width
from automl.predictor.result import Result
from automl.report.features import Feature, batches, spliced, stacked
from automl.validation import Scorer
from automl.validation.queries import dense, grouped_order, places

FEWEST_ROWS = 20
_GROUPS = 10
# Fewer rows than this are shuffled several times.
_STEADY_ROWS, _MOST_REPEATS = 400, 4


def row_total(parts: Sequence[Withheld]) -> int:
    return sum(len(part.y) for part in parts)


def telling_rows(parts: Sequence[Withheld]) -> int:
    """The fewest rows on which a column is worth measuring. A query's many rows give only one score."""
    return 200 if parts[0].queries is None else 1000


def thinned(parts: Sequence[Withheld], most_rows: int) -> list[Withheld]:
    """About `most_rows` rows, from every part in proportion."""
    share = most_rows / row_total(parts)
    return [_sample(part, max(round(len(part.y) * share), 1)) for part in parts]


def measure_importance(
    result: Result, parts: Sequence[Withheld], features: Sequence[Feature], scorer: Scorer, rows_each: int
) -> Importance:
    """`rows_each` bounds the predictions for one column. Each part is predicted by its own ensemble."""
    parts = thinned(parts, rows_each)
    pool = stacked([part.table for part in parts])
    rows = len(pool)
    repeats = max(min(math.ceil(_STEADY_ROWS / rows), rows_each // rows, _MOST_REPEATS), 1)
    rng = np.random.default_rng(0)
    of_parts = [part.queries for part in parts if part.queries is not None]
    queries = dense(np.concatenate(of_parts)) if of_parts else None
    donors = np.array(
        [_derangement(rows, rng) if queries is None else _donors(queries, rng) for _ in range(repeats)]
    )
    y = np.concatenate([part.y for part in parts])
    weighted = any(part.weight is not None for part in parts)  # a user's metric may take no weights
    weight = np.concatenate([part.mass for part in parts]) if weighted else None
    # A jackknife: all the rows, then all but each group in turn.
    groups = (
        rng.permutation(rows) if queries is None else rng.permutation(queries.max() + 1)[queries]
    ) % _GROUPS
    subsets = [np.flatnonzero(groups != group) for group in range(-1, _GROUPS)]
    truths = [
        (
            scorer.within(None if queries is None else queries[kept]),
            kept,
            None if weight is None else weight[kept],
        )
        for kept in subsets
    ]

    def scores(prediction: Prediction) -> list[float]:
        decision = result.predictor.decision
        return [judge.score(y[kept], prediction[kept], mass, decision) for judge, kept, mass in truths]

    indices = np.array([-1, *(feature.index for feature in features)])  # the first shuffles nothing
    table: list[Floats] = []
    for batch in batches(len(indices), rows * repeats, width(pool) + result.predictor.target.n_outputs):
        shuffled = _predictions(parts, pool, donors, indices[batch])
        table += [np.mean([scores(prediction) for prediction in column], axis=0) for column in shuffled]
    with np.errstate(invalid="ignore"):
        worsening = np.array(table[1:]) - table[0]
        worsening = 0.0 - worsening if scorer.greater_is_better else worsening
        losses, errors = worsening[:, 0], _jackknife_errors(worsening[:, 1:])
    order = np.argsort(-losses, kind="stable")
    names = tuple(features[at].column.name for at in order)
    return Importance(scorer.name, rows, names, losses[order], errors[order])


def _predictions(parts: Sequence[Withheld], pool: Table, donors: Ints, indices: Ints) -> Array:
    """Shape (columns, repeats, rows, outputs), in one call for each part."""
    predictions, start = [], 0
    for part in parts:
        own = slice(start, start + len(part.y))
        index, row, donor = np.broadcast_arrays(
            indices[:, None, None], np.arange(len(pool))[own], donors[:, own]
        )
        from_donor = index.reshape(-1, 1) == np.arange(width(pool))
        table = spliced(pool.take(row.ravel()), pool.take(donor.ravel()), from_donor)
        predictions.append(part.ensemble.predict(table).reshape(*index.shape, -1))
        start = own.stop
    return np.concatenate(predictions, axis=2)


def _derangement(rows: int, rng: np.random.Generator) -> Ints:
    """A shuffle that leaves no row in place."""
    order = rng.permutation(rows)
    return np.roll(order, 1)[np.argsort(order)]


def _donors(queries: Ints, rng: np.random.Generator) -> Ints:
    """Each query draws on one other, so that a column that describes the query stays constant within it."""
    order, sizes = grouped_order(queries, rng), np.bincount(queries)
    place, starts = places(queries[order]), np.zeros(len(sizes), np.intp)
    starts[queries[order][place == 0]] = np.flatnonzero(place == 0)
    other = _derangement(len(sizes), rng)[queries[order]]
    return order[starts[other] + (place + 1) % sizes[other]][np.argsort(order)]


def _jackknife_errors(estimates: Floats) -> Floats:
    unit = np.abs(estimates).max(axis=1, keepdims=True) + np.finfo(float).tiny  # squares might overflow
    return unit[:, 0] * np.std(estimates / unit, axis=1) * math.sqrt(_GROUPS - 1)


def _sample(part: Withheld, most_rows: int) -> Withheld:
    rows = sampled(np.arange(len(part.y)), most_rows, part.queries)
    weight = None if part.weight is None else part.weight[rows]
    queries = None if part.queries is None else part.queries[rows]
    return replace(part, table=part.table.take(rows), y=part.y[rows], weight=weight, queries=queries)
