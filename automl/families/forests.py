"""Random forests and extra trees: grown by scikit-learn, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable

_FEWEST_TREES = 20
_MOST_LEAVES = 20_000
_MOST_LEAF_VALUES = 60_000
_WALKS_AT_ONCE = 100_000


@storable("forest")
@dataclass(frozen=True)
class Forest(Model):
    """A node number below zero is the leaf `~number`."""

    roots: Ints
    features: Ints
    thresholds: Floats
    missing_right: Array
    children: Ints
    """Shape (nodes, 2): where `x <= threshold` leads, and where the rest does."""
    leaves: Floats

    @classmethod
    def of_tree(cls, tree: Any, node_values: Floats) -> Self:
        """From scikit-learn's tree structure."""
        split = tree.children_left >= 0
        numbers = np.where(split, np.cumsum(split) - 1, -np.cumsum(~split)).astype(np.int32)
        children = numbers[np.column_stack([tree.children_left, tree.children_right])[split]]
        # Rounding a threshold down leaves every float32 on its side.
        exact = tree.threshold[split]
        thresholds = exact.astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
        features, missing_right = tree.feature[split].astype(np.int32), tree.missing_go_to_left[split] == 0
        return cls(numbers[:1].copy(), features, thresholds, missing_right, children, node_values[~split])

    @classmethod
    def joined(cls, trees: list[Self]) -> Self:
        parts = []
        n_splits = n_leaves = 0
        for tree in trees:
            roots, children = (
                np.where(n < 0, n - n_leaves, n + n_splits) for n in (tree.roots, tree.children)
            )
            parts.append((roots, tree.features, tree.thresholds, tree.missing_right, children, tree.leaves))
            n_splits, n_leaves = n_splits + len(tree.features), n_leaves + len(tree.leaves)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, x: Floats) -> Floats:
        chunks = np.array_split(x, 1 + len(x) * len(self.roots) // _WALKS_AT_ONCE)
        return np.concatenate([self._walk(chunk) for chunk in chunks])

    def _walk(self, x: Floats) -> Floats:
        """Moves every row down every tree at once, a level per pass."""
        cells, children = x.ravel(), self.children.ravel()
        any_missing = np.isnan(cells).any()
        reached = np.repeat(self.roots, len(x))
        walking = np.flatnonzero(reached >= 0)
        nodes, row_starts = reached[walking], walking % max(len(x), 1) * x.shape[1]
        while len(walking):
            values = cells.take(row_starts + self.features.take(nodes))
            right = values > self.thresholds.take(nodes)
            if any_missing:
                right |= np.isnan(values) & self.missing_right.take(nodes)
            nodes = children.take(2 * nodes + right)
            if (arrived := nodes < 0).any():
                reached[walking[arrived]] = nodes[arrived]
                going = np.flatnonzero(~arrived)
                walking, nodes, row_starts = walking.take(going), nodes.take(going), row_starts.take(going)
        values = self.leaves[~reached].reshape(len(self.roots), len(x), self.leaves.shape[1])
        return values.mean(axis=0, dtype=np.float64)


def smoothed(prediction: Floats, labels: Labels) -> Floats:
    """Vote shares with a little of the prior, so that no class is ever impossible."""
    return prediction if labels.is_regression else 0.995 * prediction + 0.005 * labels.mean


def _node_values(estimator: Any, labels: Labels) -> Floats:
    values = estimator.tree_.value[:, 0]
    if not labels.is_regression:
        shares = np.zeros((len(values), max(labels.n_outputs, 2)))
        shares[:, estimator.classes_] = values
        values = shares[:, -labels.n_outputs :]
    return smoothed(values, labels).astype(np.float32)


class RandomForest(Family):
    name = "random_forest"
    takes_missing = True
    follows_objective = False
    random_splits: ClassVar[bool] = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        labels, rows = data.labels, len(data.x)
        kind = DecisionTreeRegressor if labels.is_regression else DecisionTreeClassifier
        x = np.asfortranarray(data.x)
        # Skipping the input check is faster, but the check is also what finds missing values.
        check = bool(np.isnan(x).any() or np.isnan(watch.x).any())
        rng = np.random.default_rng(data.seed)
        trees: list[Forest] = []
        most_leaves = min(_MOST_LEAVES, _MOST_LEAF_VALUES // labels.n_outputs)
        total = np.zeros((len(watch.x), labels.n_outputs))
        while len(trees) < parameters["trees"] and not (trees and watch.out_of_time()):
            draws = 1 if self.random_splits else np.bincount(rng.integers(rows, size=rows), minlength=rows)
            estimator = kind(
                splitter="random" if self.random_splits else "best",
                max_features=parameters["max_features"],
                min_samples_leaf=max(parameters["min_samples_leaf"], rows // most_leaves),
                random_state=int(rng.integers(2**31)),
            ).fit(x, labels.y, labels.unit_weight * draws, check_input=check)
            values = _node_values(estimator, labels)
            total += values[estimator.tree_.apply(watch.x)]
            trees.append(Forest.of_tree(estimator.tree_, values))
        path = Snapshots()
        path.add(1, Forest.joined(trees), watch, total / len(trees))
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        depth = np.log2(2 + shape.rows / parameters["min_samples_leaf"])
        columns = max(shape.columns * parameters["max_features"], 1)
        per_cell = 7e-9 if self.random_splits else 2e-8
        return float(parameters["trees"] * (6e-4 + shape.rows * depth * (per_cell * columns + 3e-8)))

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        affordable = int(parameters["trees"] * seconds / self.cost(shape, parameters))
        return {**parameters, "trees": min(parameters["trees"], max(affordable, _FEWEST_TREES))}


class ExtraTrees(RandomForest):
    name = "extra_trees"
    random_splits = True
