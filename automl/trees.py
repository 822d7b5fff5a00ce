"""The splits of decision trees as plain arrays, whichever library grew them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.storable import storable

NO_SETS = np.zeros((0, 0), np.uint8)
_PER_SPLIT = ("features", "thresholds", "missing_right", "children", "mostly_left")
_WALKS_AT_ONCE = 100_000


def rounded_down(thresholds: Floats) -> Floats:
    """As float32, with every float32 value left on its side."""
    with np.errstate(over="ignore"):
        single = thresholds.astype(np.float32)
        return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


@storable("trees")
@dataclass(frozen=True)
class Trees:
    """The splits lie tree after tree, each root first. A tree has one more leaf than it has splits."""

    sizes: Ints
    """The number of splits in each tree."""
    features: Ints
    thresholds: Floats
    """NaN where a split asks whether a category's code is in a set."""
    missing_right: Array
    children: Ints
    """Shape (splits, 2): where `x <= threshold` or a member leads, and where the rest does.
    They count within the tree, and a number below zero is the leaf `~number`."""
    mostly_left: Array
    """Where most training rows went. It serves only to lay the tree out for speed."""
    sets: Array
    """For each split on a set, in order, its codes as little-endian bits."""

    @classmethod
    def from_nodes(
        cls,
        counts: Ints,
        features: Ints,
        thresholds: Floats,
        missing_right: Array,
        children: Ints,
        rows: Floats,
    ) -> Self:
        """From trees of `counts` nodes, in which leaves are nodes whose children are below zero.

        `rows` says how much of the training data reached each node.
        """
        split: Array = children[:, 0] >= 0
        starts = np.repeat(np.cumsum(counts) - counts, counts)
        splits_before = np.cumsum(split) - split
        splits_before -= splits_before[starts]
        leaves_before = np.arange(len(split)) - starts - splits_before
        numbers: Ints = np.where(split, splits_before, ~leaves_before).astype(np.int32)
        reached = children[split] + starts[split, None]
        return cls(
            counts // 2,
            features[split].astype(np.int32),
            thresholds[split],
            missing_right[split],
            numbers[reached],
            np.greater(*rows[reached].T),
            NO_SETS,
        )

    @classmethod
    def binary_search(cls, column: int, bounds: Floats) -> Self:
        """One full tree, whose leaf's number is the count of sorted `bounds` below the value."""
        depth = len(bounds).bit_length()
        nodes = np.arange(1, 2**depth)
        levels = np.repeat(np.arange(depth), 2 ** np.arange(depth))
        positions = (2 * (nodes - 2**levels) + 1) * 2 ** (depth - levels - 1) - 1
        children = 2 * nodes[:, None] + np.arange(2)
        return cls(
            np.array([len(nodes)]),
            np.full(len(nodes), column),
            np.append(bounds, np.inf)[np.minimum(positions, len(bounds))],
            np.ones(len(nodes), bool),
            np.where(children < 2**depth, children - 1, ~(children - 2**depth)),
            np.zeros(len(nodes), bool),
            NO_SETS,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        width = max(part.sets.shape[1] for part in parts)
        sets = [np.pad(p.sets, ((0, 0), (0, width - p.sets.shape[1]))) for p in parts if len(p.sets)]
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in ("sizes", *_PER_SPLIT)}
        return cls(sets=np.vstack(sets) if sets else NO_SETS, **arrays)

    @classmethod
    def switched(cls, column: int, parts: Sequence[Self]) -> tuple[Self, Ints]:
        """Trees in which a row meets only those of the part whose number `column` holds. None may use sets.

        Also gives the leaves' numbers in the parts laid end to end, or -1 where a part has run out of trees.
        """
        n_ways, n_trees = 2 ** (len(parts) - 1).bit_length(), max(map(len, parts))
        switch = cls.binary_search(column, np.arange(n_ways - 1, dtype=np.float32) + 0.5)
        whole = cls.joined(parts)
        ways = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        turns = np.concatenate([np.arange(len(part)) for part in parts])
        sizes = np.zeros((n_trees, n_ways), np.int32)
        sizes[turns, ways] = whole.sizes
        # A new tree holds the switch, then each part's tree of that turn.
        first_splits = np.cumsum(sizes, axis=1) - sizes + n_ways - 1
        first_leaves = np.cumsum(sizes + 1, axis=1) - sizes - 1
        roots = np.where(sizes > 0, first_splits, ~first_leaves)
        upper = np.where(switch.children < 0, roots.take(~switch.children, 1, mode="clip"), switch.children)
        shifts = (
            np.repeat(shift[turns, ways], whole.sizes)[:, None] for shift in (-first_leaves, first_splits)
        )
        lower = whole.children + np.where(whole.children < 0, *shifts)
        owners = np.r_[np.repeat(np.arange(n_trees), n_ways - 1), np.repeat(turns, whole.sizes)]
        order = np.argsort(owners, kind="stable")
        arrays = {
            name: np.concatenate([*[getattr(switch, name)] * n_trees, own], dtype=own.dtype)[order]
            for name in ("features", "thresholds", "missing_right", "mostly_left")
            for own in [getattr(whole, name)]
        }
        children = np.vstack([upper.reshape(-1, 2), lower], dtype=np.int32)[order]
        starts = np.full(sizes.shape, -1)
        starts[turns, ways] = np.cumsum(whole.sizes + 1) - whole.sizes - 1
        trees = cls(sizes.sum(axis=1) + n_ways - 1, children=children, sets=NO_SETS, **arrays)
        return trees, _ranges(starts.ravel(), sizes.ravel() + 1)

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, chosen: slice) -> tuple[Self, Ints]:
        """A copy of some trees, and the numbers of their leaves."""
        starts, sizes = (np.cumsum(self.sizes) - self.sizes)[chosen], self.sizes[chosen].copy()
        kept = _ranges(starts, sizes)
        sets = (
            self.sets[self._set_numbers()[kept[np.isnan(self.thresholds[kept])]]]
            if len(self.sets)
            else NO_SETS
        )
        trees = type(self)(sizes, sets=sets, **{name: getattr(self, name)[kept] for name in _PER_SPLIT})
        return trees, _ranges(starts + np.arange(len(self))[chosen], sizes + 1)

    def numbered(self) -> tuple[Ints, Ints]:
        """The roots and the children, counting splits and leaves through all the trees."""
        first_splits = np.cumsum(self.sizes) - self.sizes
        first_leaves = first_splits + np.arange(len(self))
        shifts = (np.repeat(shift, self.sizes)[:, None] for shift in (-first_leaves, first_splits))
        children = self.children + np.where(self.children < 0, *shifts)
        return np.where(self.sizes > 0, first_splits, ~first_leaves), children

    def leaves_reached(self, x: Floats) -> Iterator[Ints]:
        """Shape (trees, rows), for one chunk of rows after another."""
        roots, children = self.numbered()
        set_numbers = self._set_numbers() if len(self.sets) else None
        for chunk in np.array_split(x, 1 + min(len(x), len(x) * len(self) // _WALKS_AT_ONCE)):
            yield self._walk(chunk, roots, children.ravel(), set_numbers)

    def _walk(self, x: Floats, roots: Ints, children: Ints, set_numbers: Ints | None) -> Ints:
        """Moves every row down every tree at once, a level per pass."""
        cells = x.ravel()
        any_missing = np.isnan(cells).any()
        reached = np.repeat(roots, len(x))
        walking = np.flatnonzero(reached >= 0)
        nodes, row_starts = reached[walking], walking % max(len(x), 1) * x.shape[1]
        while len(walking):
            values, thresholds = (
                cells.take(row_starts + self.features.take(nodes)),
                self.thresholds.take(nodes),
            )
            right = values > thresholds
            if set_numbers is not None:
                on_set = np.isnan(thresholds)
                right[on_set] = ~self._holds(set_numbers[nodes[on_set]], values[on_set].astype(np.int64))
            if any_missing:
                right |= np.isnan(values) & self.missing_right.take(nodes)
            nodes = children.take(2 * nodes + right)
            if (arrived := nodes < 0).any():
                reached[walking[arrived]] = nodes[arrived]
                going = np.flatnonzero(~arrived)
                walking, nodes, row_starts = walking.take(going), nodes.take(going), row_starts.take(going)
        return ~reached.reshape(len(self), len(x))

    def _set_numbers(self) -> Ints:
        return np.cumsum(np.isnan(self.thresholds)) - 1

    def _holds(self, sets: Ints, codes: Ints) -> Array:
        last = self.sets.shape[1] - 1
        return (codes >> 3 <= last) & (self.sets[sets, np.minimum(codes >> 3, last)] >> (codes & 7) & 1 == 1)
