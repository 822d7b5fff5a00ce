"""A metric bound to one target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.validation.decision import Decision
from automl.validation.guide import Guide, LogLoss, QueryCorrelation
from automl.validation.objective import Objective
from automl.validation.ranking_formulas import RankMeasure

Measure: TypeAlias = Callable[[Array, Array, Floats | None], float]
"""From the target, the prediction (class codes, for a label metric) and the weights to a score."""
Tuner: TypeAlias = Callable[[Ints, Prediction, Floats | None], Decision]
GuideMaker: TypeAlias = Callable[[Array, Floats | None], Guide]


@dataclass(frozen=True)
class Scorer:
    """Every method takes the target and predictions on the model's scale (see `Objective`)."""

    name: str
    greater_is_better: bool
    measure: Measure
    objective: Objective = Objective("log_loss")  # noqa: RUF009 (it is frozen)
    make_guide: GuideMaker = LogLoss
    tuner: Tuner | None = None
    """Set for exactly the metrics that judge labels."""
    notes: tuple[str, ...] = ()
    """What to tell the user before the search."""

    @property
    def needs_labels(self) -> bool:
        return self.tuner is not None

    @property
    def ranking(self) -> RankMeasure | None:
        """Set for exactly the metrics that judge an order."""
        return self.measure if isinstance(self.measure, RankMeasure) else None

    def within(self, queries: Ints | None) -> Self:
        """For rows that belong to these queries. Without any, a ranking metric takes the rows as one list."""
        if queries is None or self.ranking is None:
            return self
        scorer = replace(self, measure=replace(self.ranking, queries=queries))
        if self.objective.loss == "log_loss":
            return scorer
        return replace(scorer, make_guide=partial(QueryCorrelation, self.ranking.gains, queries))

    def tune(self, y: Array, prediction: Prediction, weight: Floats | None) -> Decision | None:
        """The rule for labels that suits the metric on these rows; None unless it judges labels."""
        if self.tuner is None:
            return None
        with np.errstate(all="ignore"):
            return self.tuner(y, prediction, weight)

    def score(
        self, y: Array, prediction: Prediction, weight: Floats | None, decision: Decision | None = None
    ) -> float:
        """The metric in its usual sign and unit; NaN where these rows leave it undefined."""
        if self.needs_labels:
            return self.score_labels(y, (decision or Decision()).labels(prediction), weight)
        if self.objective.loss == "log_loss":
            return self._measure(y, prediction, weight)
        with np.errstate(over="ignore"):
            values = self.objective.to_user_scale(prediction.astype(np.float64, copy=False))
        return self._measure(self.objective.to_user_scale(y), values, weight)

    def tuned_score(self, y: Array, prediction: Prediction, weight: Floats | None) -> float:
        """The score under the decision rule that suits these rows best."""
        return self.score(y, prediction, weight, self.tune(y, prediction, weight))

    def score_labels(self, y: Array, labels: Ints, weight: Floats | None) -> float:
        """A label metric's score of class codes that are already decided."""
        return self._measure(y, labels, weight)

    def guide(self, y: Array, weight: Floats | None) -> Guide:
        """The loss to minimise on these rows."""
        return self.make_guide(y, weight)

    def _measure(self, y: Array, predicted: Array, weight: Floats | None) -> float:
        if len(y) == 0 or (weight is not None and not weight.any()):
            return math.nan
        with np.errstate(all="ignore"):
            return float(self.measure(y, predicted, weight))
