"""What a metric asks of training."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from automl.arrays import Floats
from automl.storable import storable

Loss = Literal["log_loss", "squared", "quantile", "poisson"]


@storable("objective")
@dataclass(frozen=True)
class Objective:
    """The loss that models minimise, and the scale on which they are trained and blended."""

    loss: Loss
    quantile: float = 0.5
    """With the quantile loss; 0.5 is absolute error."""
    relative: bool = False
    """Weigh each training row by 1 / |target|, as percentage errors do."""
    log_scale: bool = False
    """Train and blend on log1p of the target."""

    def to_model_scale(self, values: Floats) -> Floats:
        return np.log1p(values) if self.log_scale else values

    def to_user_scale(self, values: Floats) -> Floats:
        if self.log_scale:
            return np.expm1(np.maximum(values, 0))
        return np.maximum(values, 1e-12) if self.loss == "poisson" else values
