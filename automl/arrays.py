"""Names for the array types that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]

# Always two-dimensional, a row per table row. Regression has one column, the value. Binary has one,
# the probability of class 1. Multiclass has a probability per class.
Prediction: TypeAlias = Floats
