"""Linear models on n-grams and dense columns: logistic, modified Huber, or a support vector machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.data.sparse import Block, SparseRows
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch, stops
from automl.families.boosting import starting_point
from automl.families.linear import LinearModel
from automl.families.losses import gradient
from automl.features import Traits
from automl.features.sparse_text import has_rich_text
from automl.features.vocabulary import BlockWeights
from automl.graph import Columns
from automl.graph.ngrams import SparseColumns
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable
from automl.text.bayes import column_scales
from automl.text.descent import Slopes, descend

# The log odds that a margin of one stands for, until calibration finds better.
_MARGIN = 3.0
# Both margin losses are quadratic for this far inside the margin, and linear beyond.
_QUADRATIC_WIDTHS = {"modified_huber": 2.0, "svm": 0.5}
# Positions are spaced like boosting rounds, so that the same patience ends the path.
_POSITIONS_PER_STEP = 10
_FEWEST_STEPS = 15


@storable("sparse_linear")
@dataclass(frozen=True)
class SparseLinearModel(Model):
    dense: LinearModel
    sparse: BlockWeights

    @classmethod
    def of(cls, dense: Floats, intercept: Floats, sparse: Sequence[Floats]) -> Self:
        return cls(LinearModel(dense.astype(np.float64), intercept), BlockWeights.of(sparse, len(intercept)))

    def scores(self, x: Floats | SparseRows) -> Floats:
        rows = SparseRows.of(x)
        return self.sparse.added_to(self.dense.scores(rows.dense), rows.blocks)

    def express(self, x: Columns) -> Columns:
        return self.sparse.express(self.dense.express(x), x.blocks if isinstance(x, SparseColumns) else ())


def loss_slopes(labels: Labels, loss: str) -> Slopes:
    """Margin losses set each class against the rest. A value always has the metric's own loss."""
    weight, signs = labels.unit_weight[:, None], 2 * labels.matrix - 1
    if labels.is_regression:
        weight = weight / 8  # about the log loss's curvature, so that a penalty means the same
    if labels.is_regression or loss not in _QUADRATIC_WIDTHS:
        return lambda scores: gradient(labels, scores, labels.matrix) * weight
    width = _QUADRATIC_WIDTHS[loss]
    return lambda scores: np.clip(1 - signs * scores / _MARGIN, 0, width) * (-0.5 * signs * weight)


class TextFamily(Family):
    takes_sparse = True
    copies = 1

    def suits(self, traits: Traits) -> bool:
        return has_rich_text(traits)


class SparseLinear(TextFamily):
    name = "sparse_linear"

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        x, labels, path = SparseRows.of(data.x), data.labels, Snapshots()
        intercept, start = starting_point(data)
        centre = x.dense.mean(axis=0)
        dense = Block(np.column_stack([x.dense - centre, np.ones(len(x), np.float32)]), np.ones(len(x)))
        scales = [
            np.full((dense.width, labels.n_outputs), parameters["dense_scale"]),
            *column_scales(
                x.blocks, labels.matrix, labels.unit_weight, parameters["bayes"], parameters["by_size"]
            ),
        ]
        slopes, recorded = (
            loss_slopes(labels, parameters["loss"]),
            {*stops(parameters["steps"], first=1, growth=1.3)},
        )
        steps = descend([dense, *x.blocks], scales, slopes, start, parameters["penalty"])
        for step, (plain, *sparse) in zip(range(1, parameters["steps"] + 1), steps, strict=False):
            if step in recorded or watch.out_of_time():
                model = SparseLinearModel.of(plain[:-1], intercept + plain[-1] - centre @ plain[:-1], sparse)
                if not path.add(_POSITIONS_PER_STEP * step, model, watch):
                    break
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        entries = shape.rows * (shape.columns * (1.5e-9 + 1e-9 * shape.outputs) + 1e-7 * shape.outputs)
        return parameters["steps"] * (6e-4 + entries)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        affordable = int(parameters["steps"] * seconds / self.cost(shape, parameters))
        return {**parameters, "steps": min(parameters["steps"], max(affordable, _FEWEST_STEPS))}

    def progress(self, parameters: Settings, position: int) -> float:
        return position / _POSITIONS_PER_STEP / parameters["steps"]
