"""Compares new rows with the training rows, column by column."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data import MISSING_CODE, Table
from automl.errors import InputError
from automl.features.sampling import spread
from automl.predictor.evidence import Profile
from automl.predictor.profile import text_lengths
from automl.predictor.result import Result
from automl.report.features import Feature, features_of
from automl.report.wording import percent

_SMALLEST_DRIFT = 0.1
_FALSE_ALARMS = 0.01
"""The most often that any column of an unchanged table may be flagged."""
_COMPARED_LEVELS = 10
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class _Gap:
    distance: float
    comparisons: int
    """How many differences in shares it is the largest of, for the allowance for chance."""
    detail: str


def drift(result: Result, X: Any) -> pd.DataFrame:
    """A row per column, the most changed first.

    `distance` is the largest difference between the shares of training rows and of new rows that fall
    below some value, or in some set of levels. A column has `drifted` when that exceeds `limit`, which
    is a tenth, or more where chance could explain as much.
    """
    return drift_of(result, result.predictor.schema.encode(X))


def drift_of(result: Result, table: Table) -> pd.DataFrame:
    if not len(table):
        raise InputError("The data has no rows, so there is nothing to compare.")
    profile, features = result.evidence.profile, features_of(result.predictor.schema)
    sample = spread(len(table), _MOST_ROWS)
    rows = []
    for feature in features:
        compare = _level_gap if feature.column.kind == "category" else _quantile_gap
        gap = compare(feature, profile, feature.values(table)[sample])
        # Hoeffding's bound, which holds at any size, shared among the columns and their comparisons.
        surprise = math.log(gap.comparisons * len(features) / _FALSE_ALARMS)
        limit = max(math.sqrt(surprise * (1 / profile.rows + 1 / len(sample)) / 2), _SMALLEST_DRIFT)
        column = feature.column
        rows.append((column.name, column.kind, gap.distance, limit, gap.distance > limit, gap.detail))
    rows.sort(key=lambda row: (not row[4], -row[2]))
    return pd.DataFrame(rows, columns=["column", "kind", "distance", "limit", "drifted", "detail"])


def _quantile_gap(feature: Feature, profile: Profile, values: Floats) -> _Gap:
    """Kolmogorov and Smirnov's distance, at the training quantiles, with missing values last."""
    kind, trained = feature.column.kind, feature.quantiles(profile)
    ordered = np.sort(text_lengths(values) if kind == "text" else values)
    present = np.count_nonzero(~np.isnan(ordered))
    shares = [("Missing", float(trained.missing), 1 - present / len(ordered))]
    if not np.isnan(trained.edges[0]):
        for word, old, new in (
            ("Up to", trained.at_most, ordered.searchsorted(trained.edges, "right") / len(ordered)),
            ("Below", trained.below, ordered.searchsorted(trained.edges, "left") / len(ordered)),
        ):
            at = np.abs(new - old).argmax()
            edge = feature.spelt(trained.edges[at]) + (" characters" if kind == "text" else "")
            shares.append((f"{word} {edge}", old[at], new[at]))
    # Rows that go missing move every share, and then the missing ones are the story.
    distance = max(abs(new - old) for _, old, new in shares)
    told = next(share for share in shares if abs(share[2] - share[1]) >= 0.8 * distance)
    # By Dvoretzky, Kiefer and Wolfowitz, all the edges together count as one comparison each way.
    return _Gap(float(distance), 2, _detail(*told))


def _level_gap(feature: Feature, profile: Profile, codes: Ints) -> _Gap:
    """Total variation over the commonest levels, missing and the rest; or the excess of new levels."""
    known, known_shares = profile.levels(feature.position)
    compared = np.union1d(known[:_COMPARED_LEVELS], [MISSING_CODE])
    old = (compared[:, None] == known) @ known_shares
    new = np.array([np.count_nonzero(codes == code) for code in compared]) / len(codes)
    old, new = np.append(old, max(1 - old.sum(), 0)), np.append(new, max(1 - new.sum(), 0))
    variation = float(np.abs(new - old).sum() / 2)
    # Good and Turing: new levels are expected about as often as training saw a level only once.
    expected = np.count_nonzero(known_shares < 1.5 / profile.rows) / profile.rows
    unseen = float(np.mean(codes == feature.column.code_count - 1))
    distance = max(variation, unseen - expected)
    if unseen and unseen - expected >= 0.8 * distance:
        return _Gap(distance, 2 ** len(old), f"Levels that training never had: {percent(unseen)} now")
    at = np.abs(new - old).argmax()
    name = feature.spelt(compared[at]) if at < len(compared) else "Rarer levels"
    return _Gap(distance, 2 ** len(old), _detail(name, old[at], new[at]))


def _detail(subject: str, old: float, new: float) -> str:
    return f"{subject}: {percent(old)} in training, {percent(new)} now"
