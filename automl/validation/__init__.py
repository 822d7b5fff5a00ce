"""Metrics and folds: how candidates are judged, and on which rows."""

from automl.validation.decision import Decision
from automl.validation.folds import Folds
from automl.validation.guide import Guide
from automl.validation.metric import Metric
from automl.validation.objective import Objective
from automl.validation.request import MetricRequest, parse_metric
from automl.validation.schemes import make_folds
from automl.validation.scorer import Scorer
from automl.validation.structure import Fold

__all__ = [
    "Decision",
    "Fold",
    "Folds",
    "Guide",
    "Metric",
    "MetricRequest",
    "Objective",
    "Scorer",
    "make_folds",
    "parse_metric",
]
