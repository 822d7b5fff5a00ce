"""ROC, precision-recall, calibration and confusion."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.data import Task
from automl.data.target import Label
from automl.predictor.result import Result
from automl.report.charts import Axis, Canvas
from automl.report.evaluation import positive_class
from automl.report.layout import Figure, Legend, Matrix
from automl.report.wording import joined, number, percent, shortened
from automl.validation.confusion import confusion_matrix
from automl.validation.formulas import mass_by_score

_CURVE_POINTS = 300
_CURVES, _MATRIX_CLASSES = 6, 10
_BINS, _ROWS_PER_BIN = 10, 30


@dataclass(frozen=True)
class Curve:
    """One class against the rest, as its threshold falls."""

    recall: Floats
    false_alarms: Floats
    precision: Floats

    @classmethod
    def of(cls, is_class: Array, probability: Floats, weight: Floats) -> Self:
        hits, misses = (mass.cumsum() for mass in mass_by_score(is_class, probability, weight))
        return cls(hits / hits[-1], misses / misses[-1], hits / (hits + misses))

    @property
    def drawn(self) -> Ints:
        """Points evenly spaced along the ROC curve."""
        travelled = self.recall + self.false_alarms
        return np.unique(travelled.searchsorted(np.linspace(0, travelled[-1], _CURVE_POINTS)))


def figures(result: Result, y: Ints, prediction: Prediction, weight: Floats) -> list[Figure]:
    predictor, target = result.predictor, result.predictor.target
    probabilities, mass = predictor.presented(prediction), np.bincount(y, weight, len(target.labels))
    commonest = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]
    confusion = _confusion(result, y, predictor.decision.labels(prediction), weight, commonest)
    if len(commonest) < 2:
        return [confusion]
    if target.task is Task.BINARY:
        codes = [positive_class(result)]
        subject = f"the probability of {joined([target.labels[codes[0]]])}"
        calibration = _calibration(y == codes[0], probabilities[:, codes[0]], weight, subject)
    else:
        codes = sorted(commonest[:_CURVES])
        right = y == probabilities.argmax(axis=1)
        calibration = _calibration(
            right, probabilities.max(axis=1), weight, "the likeliest class's probability"
        )
    curves = [(target.labels[code], Curve.of(y == code, probabilities[:, code], weight)) for code in codes]
    scope = f"The {len(codes)} commonest classes, each" if len(commonest) > _CURVES else "Each class"
    return [_roc(curves, scope), _precision_recall(curves), calibration, confusion]


def _square(x_title: str, y_title: str) -> Canvas:
    return Canvas(Axis(0, 1, x_title, "share"), Axis(0, 1, y_title, "share"))


def _legend(curves: list[tuple[Label, Curve]]) -> Legend:
    return [(f"c{n}", shortened(label)) for n, (label, _) in enumerate(curves)] if len(curves) > 1 else ()


def _roc(curves: list[tuple[Label, Curve]], scope: str) -> Figure:
    canvas, caught = _square("False positive rate", "Recall"), []
    canvas.guide([0, 1], [0, 1])
    for n, (_, curve) in enumerate(curves):
        canvas.line(np.r_[0, curve.false_alarms[curve.drawn]], np.r_[0, curve.recall[curve.drawn]], f"c{n}")
        caught.append(curve.recall[curve.false_alarms <= 0.1].max(initial=0))
    hardest = int(np.argmin(caught))
    text = (
        f"Wrongly flagging one in ten of the others, the model catches {percent(caught[hardest])} of "
        f"{joined([curves[hardest][0]])}{', the hardest' * (len(curves) > 1)}. The dashed line is chance."
    )
    text = f"{scope} against the rest. {text}" if len(curves) > 1 else text
    return Figure("ROC curve", text, canvas.plot(_legend(curves)), "half")


def _precision_recall(curves: list[tuple[Label, Curve]]) -> Figure:
    canvas, at_half = _square("Recall", "Precision"), []
    for n, (_, curve) in enumerate(curves):
        canvas.line(curve.recall[curve.drawn], curve.precision[curve.drawn], f"c{n}")
        at_half.append(curve.precision[curve.recall.searchsorted(0.5)])
    label, curve = curves[int(np.argmin(at_half))]
    text = (
        f"Set to catch half of {joined([label])}, the model is right in {percent(min(at_half))} of the "
        f"rows that it flags. Flagging at random would be right in {percent(curve.precision[-1])}."
    )
    if len(curves) == 1:
        canvas.guide([0, 1], [curve.precision[-1]] * 2)
    return Figure("Precision and recall", text, canvas.plot(_legend(curves)), "half")


def _calibration(happened: Array, probability: Floats, weight: Floats, subject: str) -> Figure:
    n_bins = min(max(len(happened) // _ROWS_PER_BIN, 2), _BINS)
    edges = np.quantile(probability, np.arange(1, n_bins) / n_bins)
    bins = np.unique(edges.searchsorted(probability), return_inverse=True)[1]
    mass = np.bincount(bins, weight)
    said, seen = (np.bincount(bins, weight * values) / mass for values in (probability, happened))
    canvas = _square("Predicted", "Observed")
    canvas.guide([0, 1], [0, 1])
    canvas.line(said, seen)
    canvas.dots(said, seen)
    gap = np.average(np.abs(said - seen), weights=mass)
    # The mean size of a normal error is 0.8 of its standard deviation.
    by_chance = (
        0.8 * np.sqrt(np.bincount(bins, weight**2 * probability * (1 - probability))).sum() / mass.sum()
    )
    text = (
        f"Grouped by {subject}, predictions miss the observed rate by {100 * gap:.1f} percentage points on "
        f"average. Perfect ones would miss by about {100 * by_chance:.1f}, from chance alone."
    )
    return Figure("Calibration", text, canvas.plot(), "half")


def _confusion(result: Result, y: Ints, decided: Ints, weight: Floats, commonest: Ints) -> Figure:
    labels, threshold = result.predictor.target.labels, result.predictor.decision.threshold
    matrix = confusion_matrix(y, decided, weight, len(labels))
    text = f"The label is right in {percent(matrix.trace() / matrix.sum())} of rows"
    text += f", at a threshold of {number(threshold or 0.5, 3)}." if len(labels) == 2 else "."
    mistakes = matrix - np.diag(matrix.diagonal())
    if mistakes.any():
        actual, taken_for = np.unravel_index(mistakes.argmax(), mistakes.shape)
        text += (
            f" The commonest mistake is to take {joined([labels[actual]])} for "
            f"{joined([labels[taken_for]])}, in {percent(mistakes.max() / matrix[actual].sum())} of its rows."
        )
    names = [shortened(label, 30) for label in labels]
    if len(labels) > _MATRIX_CLASSES:
        kept = np.sort(commonest[: _MATRIX_CLASSES - 1])
        places = np.full(len(labels), len(kept))
        places[kept] = np.arange(len(kept))
        matrix = confusion_matrix(places[y], places[decided], weight, len(kept) + 1)
        names = [*(names[code] for code in kept), f"{len(labels) - len(kept):,} others"]
    rows = [[(f"{cell:,.0f}", round(cell / (sum(row) or 1), 2)) for cell in row] for row in matrix.tolist()]
    return Figure("Confusion", text, Matrix(names, rows), "half")
