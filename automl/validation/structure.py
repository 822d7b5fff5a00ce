"""What ties rows together, and the splits that respect it."""

import heapq
from dataclasses import dataclass, replace

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.storable import storable


@storable("fold")
@dataclass(frozen=True, eq=False)
class Fold:
    """Sorted int32 row positions."""

    train: Ints
    valid: Ints

    @classmethod
    def from_masks(cls, train: Array, valid: Array) -> "Fold":
        return cls(np.flatnonzero(train).astype(np.int32), np.flatnonzero(valid).astype(np.int32))


@storable("row_structure")
@dataclass(frozen=True, eq=False)
class RowStructure:
    """Times take precedence over groups: going forward, a group's earlier rows may train."""

    n_rows: int
    strata: Ints | None = None
    groups: Ints | None = None
    times: Floats | None = None
    gap: float = 0.0

    def take(self, rows: Ints) -> "RowStructure":
        return replace(
            self,
            n_rows=len(rows),
            strata=None if self.strata is None else self.strata[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def atoms(self) -> Ints:
        """Dense codes of the sets of rows that no split may divide."""
        keys = self.groups if self.times is None else self.times
        return np.arange(self.n_rows) if keys is None else np.unique(keys, return_inverse=True)[1]

    def parts(self, n_parts: int, rng: np.random.Generator) -> Ints:
        """A dense part number per row. There are fewer parts than asked only if there are fewer atoms."""
        if self.n_rows == 0:
            return np.zeros(0, dtype=np.intp)
        if self.times is not None:
            return ordered_blocks(self.times, n_parts)
        if self.groups is not None:
            return _deal_groups(self.atoms(), self.strata, n_parts, rng)
        order = rng.permutation(self.n_rows)
        if self.strata is not None:
            order = order[np.argsort(self.strata[order], kind="stable")]
        parts = np.empty(self.n_rows, dtype=np.intp)
        parts[order] = np.arange(self.n_rows) % n_parts
        return parts

    def splits(self, n_splits: int, rng: np.random.Generator) -> list[Fold]:
        """K-fold, or forward in time. Splits that would have nothing to train on are left out."""
        parts = self.parts(n_splits + (self.times is not None), rng)
        folds = (self.holding_out(parts == part) for part in range(parts.max(initial=-1) + 1))
        return [fold for fold in folds if len(fold.train)]

    def holding_out(self, valid: Array) -> Fold:
        """The fold that validates this mask and trains on every row that it may."""
        train = ~valid if self.times is None else self.times < self.times[valid].min() - self.gap
        return Fold.from_masks(train, valid)


def ordered_blocks(values: Floats, n_blocks: int) -> Ints:
    """Blocks of about equally many rows, numbered from the lowest values up. Equal values share a block."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    n_blocks = min(n_blocks, len(counts))
    steps = np.arange(1, n_blocks)
    starts = np.searchsorted(counts.cumsum() - counts / 2, steps * len(values) / n_blocks)
    # Where ties crowd the starts together, each block still gets a value of its own.
    starts = np.maximum.accumulate((starts - steps).clip(0, len(counts) - n_blocks)) + steps
    return np.searchsorted(starts, position, side="right")


def _deal_groups(groups: Ints, strata: Ints | None, n_parts: int, rng: np.random.Generator) -> Ints:
    """Large groups first, each to the part that has the least of its kind."""
    sizes = np.bincount(groups)
    kinds = np.zeros(len(sizes), dtype=np.intp)
    if strata is not None:
        # A group's kind is its rarest class, which is the one that most needs spreading.
        np.maximum.at(kinds, groups, np.argsort(np.argsort(-np.bincount(strata), kind="stable"))[strata])
    # The jitter makes repeats differ.
    order = np.lexsort((-sizes * rng.uniform(0.5, 1.5, len(sizes)), kinds))
    part_of_group = np.empty(len(sizes), dtype=np.intp)
    loads = [(0, 0, part) for part in range(min(n_parts, len(sizes)))]
    for same_kind in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        loads = sorted((0, total, part) for _, total, part in loads)
        chosen = []
        for size in sizes[same_kind].tolist():
            of_kind, total, part = loads[0]
            heapq.heapreplace(loads, (of_kind + size, total + size, part))
            chosen.append(part)
        part_of_group[same_kind] = chosen
    return part_of_group[groups]
