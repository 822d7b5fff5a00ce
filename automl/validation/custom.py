"""A user's function as a metric."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from automl.arrays import Array, Floats
from automl.data.task import Task
from automl.errors import InputError
from automl.validation import probing
from automl.validation.decision import class_probability
from automl.validation.definition import Binding, Definition, MetricTask
from automl.validation.formulas import indicators
from automl.validation.guide import Guide, LogLoss, MetricLoss, SquaredError
from automl.validation.metric import Needs
from automl.validation.objective import Objective
from automl.validation.scorer import Scorer
from automl.validation.tuning import DecisionTuner

_DESCRIPTIONS = {"label": "labels", "proba": "probabilities", "value": "predicted values"}
_HOW_TO_DECLARE = "Metric(fn, greater_is_better=True or False, needs='label', 'proba' or 'value')"


@dataclass(frozen=True)
class UserMeasure:
    """Calls the function in the user's terms: their labels, and scikit-learn's shapes."""

    fn: Callable[..., Any]
    needs: Needs
    classes: Array | None = None
    scored_class: int = 1

    def __call__(self, y: Array, predicted: Array, weight: Floats | None) -> float:
        try:
            return self.call(y, predicted, weight)
        except Exception:  # It worked when it was bound, so these rows are ones it cannot score.
            return math.nan

    def call(self, y: Array, predicted: Array, weight: Floats | None) -> float:
        # The function gets copies, in case it writes to its arguments.
        arguments: tuple[Array, Array]
        if self.classes is None:
            arguments = np.array(y), predicted[:, 0].astype(np.float64)
        elif self.needs == "label":
            arguments = self.classes[y], self.classes[predicted]
        elif predicted.shape[1] == 1:
            arguments = self.classes[y], class_probability(predicted, self.scored_class)
        else:
            arguments = self.classes[y], predicted.astype(np.float64)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            if weight is None:
                return float(self.fn(*arguments))
            return float(self.fn(*arguments, sample_weight=weight.copy()))


@dataclass(frozen=True)
class _Reading:
    """How the function behaved on one kind of prediction."""

    measure: UserMeasure
    greater_is_better: bool | None = None
    failure: str | None = None


@dataclass(frozen=True)
class UserMetric(Definition):
    fn: Callable[..., Any]
    greater_is_better: bool | None = None
    needs: tuple[Needs, ...] = ("label", "proba", "value")
    """The kinds of prediction that it may want."""

    @property
    def task(self) -> MetricTask | None:
        if "value" not in self.needs:
            return "classification"
        return "regression" if len(self.needs) == 1 else None

    def scorer(self, name: str, binding: Binding) -> Scorer:
        if binding.weight is not None and not _takes_weights(self.fn):
            raise InputError(
                f"The rows have weights, but metric {name!r} takes no sample_weight argument. "
                "Define it as fn(y_true, y_pred, sample_weight=None), or leave out weight=."
            )
        regression = binding.target.task is Task.REGRESSION
        readings = [self._read(needs, binding) for needs in self.needs if (needs == "value") == regression]
        reading = self._choose(name, readings, binding)
        measure = reading.measure
        greater = reading.greater_is_better if self.greater_is_better is None else self.greater_is_better
        if greater is None:
            raise _unclear(name)
        _try_on_target(name, measure, binding)
        notes = []
        if self.greater_is_better is None or len(readings) > 1:
            notes.append(
                f"Metric {name!r} is given {_DESCRIPTIONS[measure.needs]}, and "
                f"{'higher' if greater else 'lower'} is better. If that is wrong, pass {_HOW_TO_DECLARE}."
            )
        if measure.needs == "proba" and binding.target.task is Task.BINARY:
            label = binding.classes.tolist()[measure.scored_class]
            notes.append(f"Metric {name!r} gets the probability of {label!r}.")
        return _scorer(name, bool(greater), measure, binding, tuple(notes))

    def _read(self, needs: Needs, binding: Binding) -> _Reading:
        if needs == "value":
            measure, probes = UserMeasure(self.fn, needs), probing.value_probes(binding.y)
        else:
            scored_class = binding.positive if binding.explicit_positive else 1
            measure = UserMeasure(self.fn, needs, binding.classes, scored_class)
            make_probes = probing.label_probes if needs == "label" else probing.probability_probes
            probes = make_probes(len(binding.classes))
        weight = None if binding.weight is None else np.ones(len(probes.y))
        try:
            good = [measure.call(probes.y, predicted, weight) for predicted in probes.good]
        except Exception as error:
            return _Reading(measure, failure=f"raised {type(error).__name__}: {error}")
        if not np.isfinite(good).all():
            return _Reading(measure, failure=f"returned {np.sum(good)}")
        bad = [measure(probes.y, predicted, weight) for predicted in probes.bad]
        return _Reading(measure, probing.direction(good, bad))

    def _choose(self, name: str, readings: list[_Reading], binding: Binding) -> _Reading:
        working = [reading for reading in readings if reading.failure is None]
        if not working:
            failures = "; ".join(f"on {_DESCRIPTIONS[r.measure.needs]} it {r.failure}" for r in readings)
            raise InputError(
                f"Metric {name!r} cannot score the target {binding.target.name!r}: {failures}. "
                "It is called as fn(y_true, y_pred) on NumPy arrays and must return one finite number."
            )
        if len(working) == 1:
            return working[0]
        responsive = [reading for reading in working if reading.greater_is_better is not None]
        if not responsive:
            raise _unclear(name)
        if len(responsive) == 1:
            return responsive[0]
        # A metric of probabilities also accepts numeric labels, and reads them as certainties.
        on_labels, on_probabilities = responsive
        probes = probing.label_probes(len(binding.classes))
        labels = probes.good[0]
        weight = None if binding.weight is None else np.ones(len(labels))
        certain = indicators(labels, binding.target.n_outputs).astype(np.float64)
        as_labels = on_labels.measure(probes.y, labels, weight)
        as_certainties = on_probabilities.measure(probes.y, certain, weight)
        if math.isclose(as_labels, as_certainties, rel_tol=1e-6):
            return on_probabilities
        raise _unclear(name)


def _try_on_target(name: str, measure: UserMeasure, binding: Binding) -> None:
    """Later failures count as rows that it cannot score, so one on the real target must show now."""
    y = perfect = binding.y
    if measure.needs == "proba":
        n_outputs = binding.target.n_outputs
        perfect = 0.9 * indicators(y, n_outputs) + 0.1 / max(n_outputs, 2)
    elif measure.needs == "value":
        perfect = y[:, None]
    try:
        measure.call(y, perfect, binding.weight)
    except Exception as error:
        raise InputError(
            f"Metric {name!r} cannot score the target {binding.target.name!r}: {error!r}"
        ) from error


def _unclear(name: str) -> InputError:
    return InputError(
        f"Cannot tell what metric {name!r} takes and whether higher is better. Pass {_HOW_TO_DECLARE}."
    )


def _takes_weights(fn: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(fn).parameters.values()
    except (TypeError, ValueError):
        return False
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def _scorer(
    name: str, greater: bool, measure: UserMeasure, binding: Binding, notes: tuple[str, ...]
) -> Scorer:
    if measure.needs == "label":
        merit = partial(_signed, measure, 1 if greater else -1)
        tuner = DecisionTuner(merit, None, "multipliers", binding.positive, binding.ranks)
        return Scorer(name, greater, measure, tuner=tuner, notes=notes)
    objective = Objective("squared" if measure.needs == "value" else "log_loss")
    make_guide = partial(_guide, measure, -1 if greater else 1, binding.target.n_outputs)
    return Scorer(name, greater, measure, objective, make_guide, notes=notes)


def _signed(measure: UserMeasure, sign: int, y: Array, predicted: Array, weight: Floats | None) -> float:
    return sign * measure(y, predicted, weight)


def _guide(measure: UserMeasure, sign: int, n_outputs: int, y: Array, weight: Floats | None) -> Guide:
    """The metric itself, unless it is undefined on these rows."""
    regression = measure.needs == "value"
    plausible = (0.9 * y + 0.1 * y.mean())[:, None] if regression else probing.softened(y, n_outputs)
    if math.isfinite(measure(y, plausible, weight)):
        return MetricLoss(partial(_signed, measure, sign, y, weight=weight))
    return SquaredError(y, weight) if regression else LogLoss(y, weight)
