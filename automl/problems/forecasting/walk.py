"""Chooses the table's rows, and validates them walking forward."""

import math
from dataclasses import dataclass

import numpy as np

from automl.arrays import Array, Ints
from automl.errors import InputError
from automl.features.sampling import spread
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows
from automl.report.wording import counted
from automl.storable import storable
from automl.validation import Fold, Folds
from automl.validation.structure import RowStructure, ordered_blocks

FEWEST_PERIODS = 6
_ROWS_PER_WORKER_SECOND = 800
_FEWEST_ROWS, _UNTIMED_ROWS, _MOST_ROWS = 20_000, 200_000, 1_000_000
_VALIDATED_SHARE, _MOST_VALIDATED = 0.25, 100_000
_SMALL_PANEL = 5000
# Rows that share a target differ only in their origin, and soon add little.
_COPIES = 4
_OLDEST_WEIGHT = 0.25


@storable("forecast_folds")
@dataclass(frozen=True, eq=False, kw_only=True)
class WalkForward(Folds):
    """`structure.times` are the periods that the rows forecast."""

    origins: Ints

    def inner(self, rows: Ints, n_splits: int, seed: int) -> list[Fold]:
        assert self.structure.times is not None
        origins, periods = self.origins[rows], self.structure.times[rows]
        blocks = ordered_blocks(origins.astype(np.float64), n_splits + 1)
        folds = [
            Fold.from_masks(periods <= origins[blocks == block].min(), blocks == block)
            for block in range(1, blocks.max() + 1)
        ]
        return [fold for fold in folds if len(fold.train)]


def row_bound(worker_seconds: float) -> int:
    """About as many rows as a handful of boosters can learn in that time. Infinity means no clock."""
    rows = _UNTIMED_ROWS if math.isinf(worker_seconds) else _ROWS_PER_WORKER_SECOND * worker_seconds
    return int(np.clip(rows, _FEWEST_ROWS, _MOST_ROWS))


def walk_forward(
    panel: Panel, horizon: int, n_folds: int | None, most_rows: int, seed: int
) -> tuple[Rows, WalkForward]:
    """Each fold trains on targets up to its first origin. The latest fold comes first, as it tells most."""
    seen = ~np.isnan(panel.target[:, : panel.end + 1])
    is_small = seen.sum() < _SMALL_PANEL
    n_folds = n_folds or (5 if is_small else 3)
    validated = _validation_rows(seen, horizon, n_folds, most_rows, 0.5 if is_small else 0.2)
    training = _training_rows(
        seen, horizon, max(most_rows - len(validated) // 2, most_rows // 2), np.random.default_rng(seed)
    )
    shape = (*seen.shape, horizon + 1)
    both = [np.ravel_multi_index((r.series, r.origins, r.steps), shape) for r in (validated, training)]
    numbers, firsts = np.unique(np.concatenate(both), return_index=True)
    rows, is_validated = Rows(*np.unravel_index(numbers, shape)), firsts < len(validated)
    origins, periods = np.unique(validated.origins), rows.periods
    blocks = np.array_split(origins, min(n_folds, len(origins)))[::-1] if len(origins) else []
    splits = [Fold.from_masks(periods <= b[0], is_validated & np.isin(rows.origins, b)) for b in blocks]
    if not (splits := [fold for fold in splits if len(fold.train)]):
        raise InputError(
            "There is too little history to validate a forecast: the earlier half of the periods has no "
            "two values to learn from. Add rows, or drop the stray early ones."
        )
    count = len(np.unique(rows.origins[np.concatenate([fold.valid for fold in splits])]))
    name = f"walk-forward from {counted(count, 'origin')} in {counted(len(splits), 'fold')}"
    structure = RowStructure(len(rows), times=periods.astype(np.float64))
    return rows, WalkForward(name, tuple(splits), True, structure, origins=rows.origins)


def _validation_rows(seen: Array, horizon: int, n_folds: int, most_rows: int, share: float) -> Rows:
    """Whole horizons, from origins in the later `share` of the periods and never in the earlier half."""
    end = seen.shape[1] - 1
    last = max(end - horizon, end // 2)
    first = max(min(last - (n_folds - 1) * horizon, int(end * (1 - share))), end // 2)
    series = np.flatnonzero(seen[:, first + 1 :].any(axis=1))
    series = series[spread(len(series), max(min(most_rows, 2 * _MOST_VALIDATED) // (n_folds * horizon), 1))]
    count = max(int(min(_VALIDATED_SHARE * most_rows, _MOST_VALIDATED) / (len(series) * horizon)), n_folds)
    first = max(first, last - (count - 1) * horizon)
    origins = np.unique(np.linspace(last, first, min(count, last - first + 1)).round().astype(np.int64))
    return observed(Rows.ahead(series, origins, horizon), seen)


def observed(rows: Rows, seen: Array) -> Rows:
    """Those whose target is there."""
    rows = rows.take(rows.periods < seen.shape[1])
    return rows.take(seen[rows.series, rows.periods])


def _training_rows(seen: Array, horizon: int, most_rows: int, rng: np.random.Generator) -> Rows:
    """Each target from a few evenly spread steps back. Where rows are short, later targets get more."""
    series, periods = np.nonzero(seen)
    reach = np.minimum(periods, horizon)
    wanted = min(most_rows, max(_COPIES * len(periods), _FEWEST_ROWS))
    weights = _OLDEST_WEIGHT + periods / seen.shape[1]
    counts = np.minimum(weights * (wanted / weights.sum()) + rng.random(len(periods)), reach).astype(np.int64)
    targets = np.repeat(np.arange(len(periods)), counts)
    places = np.arange(len(targets)) - np.repeat(counts.cumsum() - counts, counts)
    steps = 1 + ((places + rng.random(len(periods))[targets]) * reach[targets] / counts[targets]).astype(
        np.int64
    )
    return Rows(series[targets], periods[targets] - steps, steps)
