"""Naive Bayes: multinomial on n-grams and Gaussian on the dense columns, along a path of less smoothing."""

import numpy as np

from automl.arrays import Floats
from automl.data.sparse import SparseRows
from automl.families.base import Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.boosting import starting_point
from automl.families.sparse_linear import SparseLinearModel, TextFamily, loss_slopes
from automl.features import Traits
from automl.settings import Settings
from automl.text.bayes import Counts, class_weights, contrasted
from automl.text.descent import best_step

_SMOOTHINGS = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
_LEAST_VARIANCE = 0.05


def _gaussian(x: Floats, classes: Floats) -> tuple[Floats, Floats]:
    """Coefficients and intercepts by class. All share each column's variance, which makes it linear."""
    weight = classes.sum(axis=1)
    centre = np.average(x, axis=0, weights=weight)
    shifts = (x - centre).T @ classes / (classes.sum(axis=0) + 1)
    total = np.average((x - centre) ** 2, axis=0, weights=weight)
    within = total - np.average(shifts**2, axis=1, weights=classes.sum(axis=0))
    coefficients = shifts / np.maximum(within, _LEAST_VARIANCE)[:, None]
    return coefficients, -(coefficients * (centre[:, None] + shifts / 2)).sum(axis=0)


class NaiveBayes(TextFamily):
    """For a value, the evidence that it lies above the mean, rescaled to fit it."""

    name = "naive_bayes"

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        x, labels, path = SparseRows.of(data.x), data.labels, Snapshots()
        prior, start = starting_point(data)
        by_class = _gaussian(x.dense, class_weights(labels.matrix, labels.unit_weight))
        dense, bias = (contrasted(part, labels.n_outputs) for part in by_class)
        counts = [Counts(block, labels.matrix, labels.unit_weight) for block in x.blocks]
        for index, smoothing in enumerate(_SMOOTHINGS):
            sparse = [parameters["text_weight"] * count.log_ratios(smoothing) for count in counts]
            scale, intercept = 1.0, prior + bias
            if labels.is_regression:
                evidence = SparseLinearModel.of(dense, bias, sparse).scores(x)
                mean = np.average(evidence, weights=labels.unit_weight[:, None])
                scale = best_step(loss_slopes(labels, "logistic"), start, evidence - mean)
                intercept = prior + scale * (bias - mean)
            model = SparseLinearModel.of(scale * dense, intercept, [scale * matrix for matrix in sparse])
            if not path.add(index + 1, model, watch):
                break
        return path

    def suits(self, traits: Traits) -> bool:
        return super().suits(traits) and not traits.is_regression

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return 3e-3 + shape.rows * shape.columns * (6e-9 + 2e-9 * shape.outputs)
