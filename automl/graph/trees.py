"""Decision trees in a graph. All calls share one input matrix."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.graph.columns import Columns, distinct_rows, merged
from automl.graph.plan import Call, Plan, padded
from automl.graph.tensors import IntList, Tensor, concatenate
from automl.trees import NO_SETS, Trees

_SETS_PER_BLOCK = 8


def tree_sums(x: Columns, trees: Trees, leaves: Floats, n_outputs: int) -> Columns:
    """The sum of the leaves reached. If a leaf has one value, the trees take turns among the outputs."""
    x[trees.features].note(trees.thresholds)
    if leaves.shape[1] == 1:
        return merged(_scalar_sums, [x], (trees, leaves), n_outputs)
    return merged(_vector_sums, [x], (trees, leaves), n_outputs, (n_outputs,), (len(trees), n_outputs))


def _scalar_sums(plan: Plan, calls: list[Call]) -> Ints:
    """A node per output: the runtime loads and walks many small nodes much faster than one large one."""
    x, renumbered = _inputs(plan, calls)
    sums = []
    for call, trees in zip(calls, renumbered, strict=True):
        for output in range(len(call.outputs)):
            own, leaves = trees.take(slice(output, None, len(call.outputs)))
            sums.append(_walked(x, own, call.state[1][leaves, 0]))
    return plan.source(concatenate(sums, 1).transpose(1, 0), len(sums))


def _vector_sums(plan: Plan, calls: list[Call], n_outputs: int) -> Ints:
    """The operator gives a leaf one value, so each tree reports the number of its leaf instead."""
    x, renumbered = _inputs(plan, calls)
    tables = [np.zeros((1, n_outputs), np.float32), *(call.state[1] for call in calls)]
    starts, most = np.cumsum(list(map(len, tables))), max(map(len, renumbered))
    pairs = zip(renumbered, pairwise(starts), strict=True)
    numbers = concatenate([_walked(x, trees, np.arange(*bounds), most) for trees, bounds in pairs], 1)
    by_call = numbers.transpose(1, 0).cast(np.int64).reshape(len(calls), most, -1)
    return _leaf_sums(plan, calls, np.concatenate(tables), by_call, most)


def oblivious_sums(x: Columns, features: Ints, borders: Floats, leaves: Floats) -> Columns:
    """For trees that ask the same question all along a level. Level `d` sets bit `d` of the leaf's number."""
    tested = x[features.ravel()]
    tested.note(borders.ravel())
    bits = tested.each(_above, borders.ravel())
    n_trees, _, n_outputs = leaves.shape
    return merged(_oblivious_sums, [bits], leaves, n_outputs, (features.shape[1], n_outputs), (n_trees,))


def _above(x: Tensor, borders: Tensor) -> Tensor:
    return (x > borders).cast(np.float32)


def _oblivious_sums(plan: Plan, calls: list[Call], depth: int, n_outputs: int) -> Ints:
    ids = padded([call.inputs[0].reshape(-1, depth) for call in calls], calls[0].inputs[0][0])
    most = ids.shape[1]
    bits = plan.gathered(ids.transpose(2, 0, 1), np.float32).reshape(depth, -1)
    numbers = bits.multiplied_by(2 ** np.arange(depth)[None]).cast(np.int32).reshape(len(calls), most, -1)
    starts = 2**depth * np.arange(len(calls) * most).reshape(len(calls), most, 1)
    table = padded([call.state for call in calls]).reshape(-1, n_outputs)
    return _leaf_sums(plan, calls, table, numbers + starts, most)


def _leaf_sums(plan: Plan, calls: list[Call], table: Floats, numbers: Tensor, n_trees: int) -> Ints:
    plan.reserve(len(calls) * n_trees * table.shape[1])
    if table.shape[1] == 1:  # several times quicker than a gather of rows
        values = plan.graph.constant(table.ravel()).op("GatherElements", numbers.reshape(-1))
    else:
        values = plan.graph.constant(table).take(numbers)
    sums = values.cast(np.float64).reshape(len(calls), n_trees, -1).multiplied_by(np.ones((1, n_trees)))
    return plan.unstacked(sums.reshape(len(calls), -1, table.shape[1]).transpose(0, 2, 1), calls)


def intervals(x: Tensor, bounds: Sequence[Floats]) -> Tensor:
    """For float64 `x` of shape (columns, rows), the interval between its column's bounds that holds a value.

    An interval includes its upper bound. They are numbered on from column to column.
    """
    starts = np.cumsum([0, *(len(part) + 1 for part in bounds)])
    searches = [Trees.binary_search(column, part) for column, part in enumerate(bounds)]
    leaves = [
        start + np.minimum(np.arange(len(search.features) + 1), len(part))
        for start, search, part in zip(starts, searches, bounds, strict=False)
    ]
    numbers = _walked(x.transpose(1, 0), Trees.joined(searches), np.concatenate(leaves), len(bounds))
    return numbers.transpose(1, 0).cast(np.int64)


def _inputs(plan: Plan, calls: list[Call]) -> tuple[Tensor, list[Trees]]:
    """A matrix of just what the trees test, with a row per table row, and the trees rewritten for it.

    The runtime stores a split's right child next to it. So a split that most rows leave to the left is
    mirrored: it tests the negated column, and the usual path then stays within the processor's cache.
    """
    parts: list[Trees] = [call.state[0] for call in calls]
    whole = Trees.joined(parts)
    tested = plan.resolved(np.concatenate([call.inputs[0][call.state[0].features] for call in calls]))
    used = np.flatnonzero(np.bincount(tested))
    x = plan.gathered(used if len(used) else plan.zero, np.float64).transpose(1, 0)
    columns, mirrored, on_set = np.searchsorted(used, tested), whole.mostly_left, np.isnan(whole.thresholds)
    blocks, features = [x, -x], columns + mirrored * len(used)
    if on_set.any():
        flags, positions = _set_flags(plan, x, columns[on_set], whole.sets, mirrored[on_set])
        blocks, features[on_set] = [*blocks, flags], 2 * len(used) + positions
    exact = whole.thresholds.astype(np.float64)
    thresholds = np.where(on_set, 0.5, np.where(mirrored, -np.nextafter(exact, np.inf), exact))
    children = np.where(mirrored[:, None], whole.children[:, ::-1], whole.children)
    missing_right = whole.missing_right ^ mirrored
    whole = Trees(
        whole.sizes, features, thresholds, missing_right, children, np.zeros_like(mirrored), NO_SETS
    )
    bounds = pairwise(np.cumsum([0, *map(len, parts)]))
    return concatenate(blocks, 1), [whole.take(slice(start, end))[0] for start, end in bounds]


def _set_flags(plan: Plan, x: Tensor, columns: Ints, sets: Array, mirrored: Array) -> tuple[Tensor, Ints]:
    """A column for each distinct split on a set, 1 where a row goes right, and each split's column.

    The operator's own set splits are avoided: some runtimes copy the subtree below for every member.
    """
    kinds = (2 * columns + mirrored).astype(np.int32)
    kept, places = distinct_rows(np.hstack([kinds[:, None].view(np.uint8), sets]))
    positions = np.empty(len(kept), np.int64)
    tables: list[Array] = []
    block_columns: list[int] = []
    for column in np.unique(columns):
        own = np.flatnonzero(columns[kept] == column)
        positions[own] = len(tables) * _SETS_PER_BLOCK + np.arange(len(own))
        members = np.unpackbits(sets[kept[own]], axis=1, bitorder="little")
        members = members[:, : np.flatnonzero(members.any(axis=0)).max(initial=0) + 1]
        # The last code stands for all higher ones, which are in no set.
        right = np.pad(members, ((0, 0), (0, 1))) == mirrored[kept[own], None]
        right = np.pad(right, ((0, -len(own) % _SETS_PER_BLOCK), (0, 0))).astype(np.uint8)
        tables += list(right.reshape(-1, _SETS_PER_BLOCK, right.shape[1]).transpose(0, 2, 1))
        block_columns += [column] * (len(tables) - len(block_columns))
    lengths, width = np.array([len(table) for table in tables]), len(tables) * _SETS_PER_BLOCK
    plan.reserve(width)
    rows = x.take(block_columns, axis=1).op("Min", lengths - 1) + (np.cumsum(lengths) - lengths)
    flags = plan.graph.constant(np.concatenate(tables)).take(rows.cast(np.int64))
    return flags.reshape(-1, width).cast(np.float64), positions[places]


def _walked(x: Tensor, trees: Trees, leaves: Floats, n_targets: int = 1) -> Tensor:
    """Shape (rows, targets): the sums of the leaves reached, the trees taking turns among the targets."""
    roots, children = trees.numbered()
    leaf_targets = np.repeat(np.arange(len(trees)) % n_targets, trees.sizes + 1)
    # The operator wants a split even in a tree of one leaf.
    bare = np.flatnonzero(roots < 0)
    children = np.vstack([children, np.repeat(roots[bare, None], 2, axis=1)])
    roots[bare] = len(trees.features) + np.arange(len(bare))
    is_leaf, numbers = children < 0, np.where(children < 0, ~children, children)
    # Older runtimes misread a root whose children have the same number, so one gets a copy of its leaf.
    clashing = roots[numbers[roots, 0] == numbers[roots, 1]]
    order = np.r_[np.arange(len(leaves)), numbers[clashing, 0]]
    numbers[clashing, is_leaf[clashing].argmax(axis=1)] = np.arange(len(leaves), len(order))
    features, thresholds, missing_right = (
        np.pad(values, (0, len(bare))) for values in (trees.features, trees.thresholds, trees.missing_right)
    )
    return x.op(
        "TreeEnsemble",
        n_targets=n_targets,
        tree_roots=IntList(roots),
        nodes_modes=np.zeros(len(children), np.uint8),  # less than or equal
        nodes_featureids=IntList(features),
        nodes_splits=thresholds.astype(np.float64),
        nodes_missing_value_tracks_true=IntList(missing_right == 0),
        nodes_truenodeids=IntList(numbers[:, 0]),
        nodes_trueleafs=IntList(is_leaf[:, 0]),
        nodes_falsenodeids=IntList(numbers[:, 1]),
        nodes_falseleafs=IntList(is_leaf[:, 1]),
        leaf_targetids=IntList(leaf_targets[order]),
        leaf_weights=leaves[order].astype(np.float64),
    )
