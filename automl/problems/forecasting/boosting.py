"""LightGBM for absolute error, which has row weights once each series is scaled."""

from collections.abc import Callable
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.families.lightgbm import LightGBM
from automl.features.sampling import spread
from automl.labels import Labels
from automl.validation import Objective

_FEWEST_ROWS = 20_000
_SAMPLED_ERRORS = 2000
# The kink is rounded off within this share of the median error.
_ROUNDING = 0.4


class ReweightedLightGBM(LightGBM):
    """The library's own quantile loss sorts every leaf's weighted rows, which doubles the time of a round.

    On large tables each round is a step of iteratively reweighted least squares instead.
    That would bias any quantile but the median.
    """

    def derivatives(self, labels: Labels) -> Callable[[Floats, Any], tuple[Floats, Floats]] | None:
        if labels.objective != Objective("quantile") or len(labels) < _FEWEST_ROWS:
            return None
        y, weight, sample = (
            labels.y.astype(np.float32),
            labels.unit_weight,
            spread(len(labels), _SAMPLED_ERRORS),
        )
        usual = float(np.average(np.abs(labels.y - np.median(labels.y)), weights=weight)) or 1.0

        def derive(scores: Floats, _: Any) -> tuple[Floats, Floats]:
            errors = scores.astype(np.float32) - y
            kink = _ROUNDING * float(np.median(np.abs(errors[sample]))) + usual / 100
            curvature = weight * usual / np.sqrt(errors**2 + kink**2)
            return curvature * errors, curvature

        return derive
