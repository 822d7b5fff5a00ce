"""Folds from a scikit-learn splitter or from index pairs."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from automl.arrays import Array, Ints
from automl.errors import InputError
from automl.validation.folds import MOST_SPLITS, Folds
from automl.validation.structure import Fold, RowStructure


def from_splitter(splitter: Any, structure: RowStructure, y: Array, features: Any, seed: int) -> Folds:
    name = type(splitter).__name__
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    arguments = np.zeros((len(y), 1)) if features is None else features, y, structure.groups
    try:
        # Its warnings are about rare classes, which are fine, and ignored groups, which are checked below.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            n_splits = splitter.get_n_splits(*arguments) if hasattr(splitter, "get_n_splits") else 0
            pairs = (
                list(islice(splitter.split(*arguments), MOST_SPLITS + 1)) if n_splits <= MOST_SPLITS else []
            )
    except (ValueError, TypeError) as error:
        hint = " Name the column of groups with group=." if "'groups'" in str(error) else ""
        raise InputError(f"cv={name} cannot split these rows: {error}{hint}") from error
    check_split_count(n_splits)
    folds = from_pairs(pairs, structure)
    return replace(folds, name=f"{name}, {folds.name}", refit=folds.refit or name.startswith("Leave"))


def from_pairs(
    pairs: Iterable[Any],
    structure: RowStructure,
    kept_rows: Array | None = None,
    frame_rows: int | None = None,
) -> Folds:
    """The pairs index a frame of `frame_rows` rows, of which `kept_rows` have a target."""
    kept = slice(None) if kept_rows is None else kept_rows
    splits = []
    for number, pair in enumerate(pairs):
        check_split_count(number + 1)
        train, valid = _masks(pair, number, frame_rows or structure.n_rows)
        fold = Fold.from_masks(train[kept], valid[kept])
        if len(fold.train) and len(fold.valid):
            _check_structure(fold, number, structure)
            splits.append(fold)
    if not splits:
        raise InputError(
            "cv holds no split with rows to train on and to validate. Give one, or use cv='auto'."
        )
    in_row_order = all(fold.train[-1] < fold.valid[0] for fold in splits)
    if in_row_order and structure.times is None and structure.groups is None:
        structure = replace(structure, times=np.arange(structure.n_rows, dtype=np.float64))
    name = "1 given split" if len(splits) == 1 else f"{len(splits)} given splits"
    return Folds(name, tuple(splits), not _is_k_fold(splits, structure.n_rows), structure)


def check_split_count(n_splits: int) -> None:
    if n_splits > MOST_SPLITS:
        raise InputError(
            f"cv asks for {n_splits:,} splits, each a fit of every candidate; the limit is {MOST_SPLITS:,}. "
            "Use cv=10 or cv='repeated'."
        )


def _masks(pair: Any, number: int, n_rows: int) -> tuple[Array, Array]:
    try:
        train_rows, valid_rows = (np.asarray(rows) for rows in pair)
    except (TypeError, ValueError):
        raise InputError(
            f"Split {number} of cv must be a pair (training rows, validation rows), not {pair!r:.80}."
        ) from None
    train, valid = _mask(train_rows, number, n_rows), _mask(valid_rows, number, n_rows)
    if (both := np.flatnonzero(train & valid)).size:
        raise InputError(
            f"Split {number} of cv both trains on and validates row {both[0]} ({both.size:,} such rows). "
            "Keep each row on one side."
        )
    return train, valid


def _mask(rows: Array, number: int, n_rows: int) -> Array:
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.size == 0 or rows.dtype.kind not in "iu":
        raise InputError(
            f"Each side of split {number} of cv must be a non-empty list of row positions, "
            f"not {rows.tolist()!r:.80}."
        )
    if (outside := rows[(rows < 0) | (rows >= n_rows)]).size:
        raise InputError(
            f"Split {number} of cv names row {outside[0]}, but the data has {n_rows:,} rows. "
            "Give positions counted from 0, not index labels."
        )
    mask = np.zeros(n_rows, dtype=bool)
    mask[rows] = True
    return mask


def _check_structure(fold: Fold, number: int, structure: RowStructure) -> None:
    times, groups = structure.times, structure.groups
    if times is not None:
        if times[fold.train].max() >= times[fold.valid].min() - structure.gap:
            by_gap = " by more than the gap" if structure.gap else ""
            raise InputError(
                f"Split {number} of cv trains on rows that are not earlier than its validation rows{by_gap}, "
                "which contradicts time=. Use cv='forward', or splits that go forward in time."
            )
    elif groups is not None and np.isin(groups[fold.valid], groups[fold.train]).any():
        raise InputError(
            f"Split {number} of cv has rows of one group on both sides, which contradicts group=. "
            "Use cv='grouped', or a splitter such as GroupKFold."
        )


def _is_k_fold(splits: list[Fold], n_rows: int) -> bool:
    """Whether the splits are whole partitions of the rows, other than leave-one-out."""
    counts: Ints = np.bincount(np.concatenate([fold.valid for fold in splits]), minlength=n_rows)
    complete = all(len(fold.train) + len(fold.valid) == n_rows for fold in splits)
    return complete and bool(counts.min() == counts.max()) and any(len(fold.valid) > 1 for fold in splits)
