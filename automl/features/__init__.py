"""Feature steps. Each is fitted on a fold's training rows alone."""

from automl.features.base import Step, Supervision
from automl.features.pipeline import STEPS, Pipeline, as_matrix
from automl.features.traits import Traits

__all__ = ["STEPS", "Pipeline", "Step", "Supervision", "Traits", "as_matrix"]
