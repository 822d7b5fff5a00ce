"""The stacked level: a model that corrects the blend, kept only when it clearly wins.

Across folds a stacker would be flattered, since its training inputs come from models that saw its
validation labels. So it is judged within each fold's validation rows, which none of that fold's
models saw. That gives it fewer rows than it has in the end, which errs on the side of the blend.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.ensemble.blending import Blender
from automl.families import FAMILIES, Shape, TrainingSet
from automl.families.watches import Curve, RefitWatch, ValidationWatch, best_position
from automl.predictor.members import Stacker, stacker_inputs
from automl.predictor.output import training_target
from automl.problem import Problem
from automl.settings import Settings

FEWEST_FOLD_ROWS = 200
_NESTED_SPLITS = 3
_BLOCKS = 20
_STANDARD_ERRORS = 2.5
_SMALLEST_GAIN = 0.002


@dataclass(frozen=True)
class Stacked:
    stacker: Stacker
    prediction: Prediction
    """For the validated rows, each from a stacker that did not train on it."""
    seconds: float


def stacking_cost(problem: Problem, family: str, parameters: Settings, n_members: int) -> float:
    outputs, splits = problem.labels.n_outputs, problem.folds.splits
    rows = [len(fold.valid) * (_NESTED_SPLITS - 1) // _NESTED_SPLITS for fold in splits] * _NESTED_SPLITS
    rows.append(sum(len(fold.valid) for fold in splits))
    return sum(FAMILIES[family].cost(Shape(n, outputs * (n_members + 1), outputs), parameters) for n in rows)


@dataclass(frozen=True)
class StackingJob:
    family: str
    parameters: Settings
    blend: Prediction
    """Cross-fitted, for the validated rows."""
    members: tuple[tuple[Prediction, ...], ...]
    """By fold, then by member."""

    def __call__(self, problem: Problem) -> Stacked:
        started, family, folds = time.perf_counter(), FAMILIES[self.family], problem.folds
        rows = folds.rows()
        truth = problem.labels.take(rows)
        labels, output = training_target(truth)
        prediction = self.blend[np.searchsorted(folds.validated, rows)]
        members = [np.concatenate(by_fold) for by_fold in zip(*self.members, strict=True)]
        x, start = stacker_inputs(output, prediction, members)

        def training_set(positions: Ints) -> TrainingSet:
            return TrainingSet(x[positions], labels.take(positions), problem.seed, offset=start[positions])

        def curve(train: Ints, valid: Ints) -> Curve:
            def predict(scores: Floats) -> Prediction:
                return output.prediction(start[valid] + scores)

            watch = ValidationWatch(x[valid], math.inf, predict, problem.guide(rows[valid]))
            family.fit(training_set(train), self.parameters, watch)
            return watch.curve

        bounds = np.cumsum([0, *(len(fold.valid) for fold in folds.splits)])
        nested = [
            (first + split.train, first + split.valid)
            for first, fold in zip(bounds, folds.splits, strict=False)
            for split in folds.inner(fold.valid, _NESTED_SPLITS, problem.seed)
        ]
        curves = [curve(train, valid) for train, valid in nested]
        judged = np.concatenate([valid for _, valid in nested])
        guide = problem.guide(rows[judged])
        position = best_position(curves, guide.loss_of)
        prediction[judged] = np.concatenate([curve.at(position) for curve in curves])
        watch = RefitWatch(x[:1], math.inf, position)
        model = family.fit(training_set(np.arange(len(rows))), self.parameters, watch).at(position)
        pooled = folds.pool(np.split(prediction, bounds[1:-1]))
        return Stacked(Stacker(model, output), pooled, time.perf_counter() - started)


def can_stack(problem: Problem) -> bool:
    """Whether every fold has enough validation rows to judge a stacker within it."""
    folds = problem.folds
    return all(
        len(fold.valid) >= FEWEST_FOLD_ROWS and folds.inner(fold.valid, _NESTED_SPLITS, problem.seed)
        for fold in folds.splits
    )


def clearly_wins(blender: Blender, challenger: Prediction, holder: Prediction) -> bool:
    """A paired test over blocks of whole groups or periods."""
    blocks = blender.folds.parts(blender.folds.validated, _BLOCKS, blender.seed)
    losses = []
    for block in range(blocks.max() + 1):
        guide = blender.labels.take(rows := np.flatnonzero(blocks == block)).guide(blender.scorer)
        losses.append([guide.loss_of(prediction[rows]) for prediction in (holder, challenger)])
    held, challenged = np.array(losses).T / (np.abs(losses).mean() or 1.0)
    gains = held - challenged
    if len(gains) < 5:
        return False
    return bool(
        gains.mean() > max(_STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)), _SMALLEST_GAIN)
    )
