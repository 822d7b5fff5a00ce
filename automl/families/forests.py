"""Random forests and extra trees: grown by scikit-learn, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.graph import Columns, Tensor
from automl.graph.trees import tree_sums
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable
from automl.trees import Trees, rounded_down

_FEWEST_TREES = 20
_MOST_LEAVES = 20_000
_MOST_LEAF_VALUES = 60_000


@storable("forest")
@dataclass(frozen=True)
class Forest(Model):
    trees: Trees
    leaves: Floats
    """Shape (leaves, outputs)."""

    @classmethod
    def of_tree(cls, tree: Any, node_values: Floats) -> Self:
        """From scikit-learn's tree structure."""
        splits = Trees.from_nodes(
            np.array([tree.node_count]),
            tree.feature,
            rounded_down(tree.threshold),
            tree.missing_go_to_left == 0,
            np.column_stack([tree.children_left, tree.children_right]),
            tree.weighted_n_node_samples,
        )
        return cls(splits, node_values[tree.children_left < 0])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(Trees.joined([part.trees for part in parts]), np.concatenate([p.leaves for p in parts]))

    def scores(self, x: Floats) -> Floats:
        chunks = self.trees.leaves_reached(x)
        return np.concatenate([self.leaves[reached].mean(axis=0, dtype=np.float64) for reached in chunks])

    def express(self, x: Columns) -> Columns:
        sums = tree_sums(x, self.trees, self.leaves, self.leaves.shape[1])
        return sums.each(Tensor.__truediv__, len(self.trees), dtype=np.float64)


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
