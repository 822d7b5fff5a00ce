"""Gathers the evidence at the end of a search. It must be quick, since the deadline is near."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data import Dataset, Table, Task
from automl.ensemble.blending import Blender
from automl.ensemble.sampling import sampled
from automl.features.sampling import spread
from automl.labels import Labels
from automl.predictor.evidence import Evidence, Withheld
from automl.predictor.members import Ensemble, Fitted
from automl.predictor.profile import profile, width
from automl.problem import Problem
from automl.validation import Scorer
from automl.validation.custom import UserMeasure

_CELLS = 1_000_000
_FEWEST_ROWS = 300
_WITHHELD_ROWS, _WITHHELD_FOLDS = 2000, 10
_POOLED_ROWS, _RARE_SHARE = 20_000, 0.2
_BASELINE_ROWS = 100_000
_COMPARED_ROWS, _COMPARED_FOLDS = 50_000, 5


def gather(
    dataset: Dataset,
    problem: Problem,
    blender: Blender,
    ensemble: Ensemble,
    fold_fits: Sequence[Mapping[int, Fitted]],
    history: Sequence[tuple[float, float]],
    growth: float,
) -> Evidence:
    """`fold_fits` holds each member's models by fold."""
    labels, rows = blender.labels.take(blender.judged), len(problem.table)
    return Evidence(
        y=labels.y,
        weight=labels.weight,
        greater_is_better=problem.scorer.greater_is_better,
        history=tuple(history),
        warnings=dataset.warnings,
        growth=growth,
        withheld=_withheld(problem, ensemble, fold_fits),
        rows=rows,
        trained_share=float(np.mean([len(fold.train) for fold in problem.folds.splits])) / rows,
        built_in_metric=not isinstance(problem.scorer.measure, UserMeasure),
        baseline=_baseline(problem.scorer, labels),
        duplicates=_duplicates(problem),
        profile=profile(problem.table),
        queries=labels.queries,
    )


def _affordable(columns: int, most: int) -> int:
    return min(max(_CELLS // columns, _FEWEST_ROWS), most)


def _withheld(
    problem: Problem, ensemble: Ensemble, fold_fits: Sequence[Mapping[int, Fitted]]
) -> tuple[Withheld, ...]:
    shared = [fold for fold in range(len(problem.folds.splits)) if all(fold in fits for fits in fold_fits)]
    folds = shared[:_WITHHELD_FOLDS]
    withheld, taken = [], np.zeros(0, np.intp)
    for fold in folds:
        count = _affordable(width(problem.table), _WITHHELD_ROWS) // len(folds)
        rows, shares = _sample(problem, problem.folds.splits[fold].valid, count)
        fresh = ~np.isin(rows, taken)  # repeated folds validate a row more than once
        if not fresh.any():
            continue
        rows, shares, taken = rows[fresh], shares[fresh], np.append(taken, rows)
        pairs = zip(ensemble.members, fold_fits, strict=True)
        members = tuple(replace(member, fits=(fits[fold],)) for member, fits in pairs)
        truth = problem.labels.take(rows)
        table = problem.table.take(rows)
        part = Withheld(replace(ensemble, members=members), table, truth.y, truth.weight, truth.queries)
        withheld.append(part if (shares == 1).all() else replace(part, weight=part.mass * shares))
    return tuple(withheld)


def _sample(problem: Problem, valid: Ints, count: int) -> tuple[Ints, Floats]:
    """About `count` rows, and their weights. A rare class gets more than its share, at a lower weight."""
    if problem.labels.queries is not None:
        rows = sampled(valid, count, problem.labels.queries)
        return rows, np.ones(len(rows))
    pool = valid[spread(len(valid), _POOLED_ROWS)]
    chosen, shares = np.zeros(len(pool), bool), np.ones(len(pool))
    chosen[spread(len(pool), count)] = True
    # A user's metric may take no weights.
    if not (problem.labels.is_regression or isinstance(problem.scorer.measure, UserMeasure)):
        y = problem.labels.y[pool]
        expected = np.bincount(y) * chosen.mean()
        fewest = int(_RARE_SHARE * count / len(expected))
        for code in np.flatnonzero((expected > 0) & (expected < fewest) & ~chosen.all()):
            of_class = np.flatnonzero(y == code)
            kept = of_class[spread(len(of_class), fewest)]
            chosen[of_class] = False
            chosen[kept], shares[kept] = True, expected[code] / len(kept)
    return pool[chosen], shares[chosen]


def _baseline(scorer: Scorer, labels: Labels) -> float:
    """The score of the constant that suits the metric: a class, the class shares, the mean or a quantile."""
    most = _affordable(labels.n_outputs, _BASELINE_ROWS)
    labels = labels.take(sampled(np.arange(len(labels)), most, labels.queries))
    y, weight, objective = labels.y, labels.weight, labels.objective
    mass = np.ones(len(y)) if weight is None else weight
    if labels.is_regression:
        mass = mass / np.abs(y) if objective.relative else mass
        if objective.loss == "quantile":
            constant = np.quantile(y, [objective.quantile], weights=mass, method="inverted_cdf")
        else:
            constant = np.array([y @ (mass / mass.sum())])
    else:
        shares = np.bincount(y, mass, max(labels.n_outputs, 2)) / mass.sum()
        if scorer.needs_labels:
            codes = (0, 1) if labels.task is Task.BINARY else (shares.argmax(),)
            scores = [scorer.score_labels(y, np.full(len(y), code), weight) for code in codes]
            return float((np.fmax if scorer.greater_is_better else np.fmin).reduce(scores))
        constant = shares[-labels.n_outputs :]
    return scorer.within(labels.queries).score(y, np.tile(constant, (len(y), 1)), weight)


def _duplicates(problem: Problem) -> tuple[int, int]:
    """On a large table only a sample is compared, so the count is a lower bound."""
    rows = spread(len(problem.table), _affordable(width(problem.table), _COMPARED_ROWS))
    identities, distinct = pd.factorize(_row_hashes(problem.table.take(rows), problem.labels.y[rows]))
    checked, copied = np.zeros((2, len(rows)), bool)
    for fold in problem.folds.splits[:_COMPARED_FOLDS]:
        trained = np.zeros(len(distinct), bool)
        trained[identities[_among(rows, fold.train)]] = True
        validated = _among(rows, fold.valid)
        checked |= validated
        copied |= validated & trained[identities]
    return int(copied.sum()), int(checked.sum())


def _row_hashes(table: Table, y: Array) -> Array:
    texts = np.fromiter(map(hash, table.texts.ravel()), np.int64, table.texts.size).reshape(table.texts.shape)
    blocks = (table.numbers, table.categories, table.times, texts, y[:, None].astype(np.float64))
    words = np.hstack([np.ascontiguousarray(block).view(np.uint32) for block in blocks])
    return words @ np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)


def _among(rows: Ints, ordered: Ints) -> Array:
    """Like `np.isin`, without reading all of `ordered`."""
    return ordered.take(ordered.searchsorted(rows.astype(ordered.dtype)), mode="clip") == rows
