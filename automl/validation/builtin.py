"""The kinds of built-in metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.errors import InputError
from automl.validation import confusion, formulas
from automl.validation.confusion import Formula
from automl.validation.definition import Binding, Definition, MetricTask
from automl.validation.guide import LogLoss, SquaredError
from automl.validation.objective import Objective
from automl.validation.scorer import GuideMaker, Measure, Scorer
from automl.validation.tuning import DecisionTuner, Search


@dataclass(frozen=True)
class ValueMetric(Definition):
    measure: Measure
    objective: Objective = Objective("squared")  # noqa: RUF009 (it is frozen)
    guide: GuideMaker = SquaredError
    greater_is_better: bool = False

    @property
    def task(self) -> MetricTask:
        return "regression"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        y, column = binding.y, binding.target.name
        if (self.objective.log_scale or self.objective.loss == "poisson") and (y < 0).any():
            raise InputError(
                f"Metric {name!r} cannot score negative values, and the target {column!r} has "
                f"{(y < 0).sum():,}, down to {y.min():g}. Use metric='rmse' or 'mae'."
            )
        if self.objective.relative and (y == 0).any():
            raise InputError(
                f"Metric {name!r} divides by the target, and {column!r} is zero in {(y == 0).sum():,} "
                "rows. Use metric='mae', or leave those rows out."
            )
        return Scorer(name, self.greater_is_better, self.measure, self.objective, self.guide)


@dataclass(frozen=True)
class ProbabilityMetric(Definition):
    measure: Measure
    guide: GuideMaker = LogLoss
    greater_is_better: bool = False

    @property
    def task(self) -> MetricTask:
        return "classification"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        return Scorer(name, self.greater_is_better, self.measure, make_guide=self.guide)


class AveragePrecision(Definition):
    @property
    def task(self) -> MetricTask:
        return "binary"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        measure = partial(formulas.average_precision, binding.positive)
        return Scorer(name, True, measure, notes=(binding.positive_note(binding.positive),))


@dataclass(frozen=True)
class LabelMetric(Definition):
    formula: Formula
    search: Search = "multipliers"
    evidence: float = 1.0

    @property
    def task(self) -> MetricTask:
        return "classification"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        return _label_scorer(name, binding, self.formula, self.formula, self.search, self.evidence)


@dataclass(frozen=True)
class Kappa(Definition):
    power: Literal[0, 1, 2]

    @property
    def task(self) -> MetricTask:
        return "classification"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        formula = partial(confusion.kappa, self.power, binding.ranks)
        if self.power == 0 or len(binding.classes) == 2:
            return _label_scorer(name, binding, formula, formula, "multipliers")
        order = " < ".join(map(repr, binding.classes[np.argsort(binding.ranks)].tolist()))
        note = f"Metric {name!r} orders the classes {order}."
        return _label_scorer(name, binding, formula, formula, "cuts", notes=(note,))


@dataclass(frozen=True)
class PositiveClassMetric(Definition):
    """Precision, recall or F1 of the positive class."""

    per_class: Formula
    tuned: bool = True
    floor: tuple[Formula, float] | None = None
    """Another score of the positive class, and the least that the threshold must leave it."""

    @property
    def task(self) -> MetricTask:
        return "binary"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        code = binding.positive
        formula = partial(_of_class, self.per_class, code)
        notes: tuple[str, ...] = (binding.positive_note(code),)
        if self.floor is not None:
            floored, least = self.floor
            merit = partial(_above_floor, formula, partial(_of_class, floored, code), least)
            return _label_scorer(name, binding, formula, merit, "multipliers", 0.0, notes)
        if not self.tuned:
            notes += (
                f"The threshold stays at 0.5, since {name} alone is best at a useless one. To tune it, "
                "state a floor: metric='precision@recall>=0.8' or 'recall@precision>=0.9'.",
            )
        return _label_scorer(
            name, binding, formula, formula, "multipliers" if self.tuned else "none", notes=notes
        )


def _of_class(per_class: Formula, code: int, matrix: Floats) -> Floats:
    return per_class(matrix)[code]


def _above_floor(wanted: Formula, floored: Formula, least: float, matrix: Floats) -> Floats:
    """Rules that miss the floor rank below all that meet it, the nearest miss first."""
    margin = floored(matrix) - least
    return np.where(margin > -1e-12, wanted(matrix) + 1e-9 * margin, margin)


def _from_labels(formula: Formula, n_classes: int) -> Callable[[Array, Ints, Floats | None], float]:
    return lambda y, labels, weight: float(formula(confusion.confusion_matrix(y, labels, weight, n_classes)))


def _label_scorer(
    name: str,
    binding: Binding,
    formula: Formula,
    merit: Formula,
    search: Search,
    evidence: float = 1.0,
    notes: tuple[str, ...] = (),
) -> Scorer:
    n_classes = len(binding.classes)
    tuner = DecisionTuner(
        _from_labels(merit, n_classes), merit, search, binding.positive, binding.ranks, evidence
    )
    return Scorer(name, True, _from_labels(formula, n_classes), tuner=tuner, notes=notes)
