"""The smooth losses that early stopping and forward selection minimise."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.validation.formulas import indicators
from automl.validation.queries import centred, dense, query_means

SMALLEST_PROBABILITY = np.float32(1e-7)
LARGEST_ERROR = 1e14  # In units of the target's spread. Its square can still be summed in float32.


class Guide(ABC):
    """A loss on fixed rows; lower is better.

    `project` is affine, so the projection of a blend is the same blend of the projections.
    """

    @abstractmethod
    def project(self, prediction: Prediction) -> Floats:
        """Keep only what the loss needs."""

    @abstractmethod
    def loss(self, projected: Floats) -> float:
        """The loss of one projected prediction."""

    def loss_of(self, prediction: Prediction) -> float:
        return self.loss(self.project(prediction))


def _shares(n_rows: int, weight: Floats | None) -> Floats:
    """Row weights that sum to one."""
    if weight is None or not weight.any():
        return np.full(n_rows, 1 / max(n_rows, 1))
    return weight / weight.sum(dtype=np.float64)


def _spread(y: Floats) -> float:
    return float(np.ptp(y)) or float(np.abs(y).max()) or 1.0


def _compact(error: Floats) -> Floats:
    return np.clip(error, -LARGEST_ERROR, LARGEST_ERROR).astype(np.float32)


class LogLoss(Guide):
    def __init__(self, y: Ints, weight: Floats | None) -> None:
        self._y = y
        self._shares = _shares(len(y), weight).astype(np.float32)

    def project(self, prediction: Prediction) -> Floats:
        if prediction.shape[1] == 1:
            of_truth = np.abs(prediction[:, 0] - (self._y == 0))
        else:
            of_truth = prediction[np.arange(len(self._y)), self._y]
        return of_truth.astype(np.float32, copy=False)

    def loss(self, projected: Floats) -> float:
        terms = projected + SMALLEST_PROBABILITY  # Several times faster than clipping.
        np.log(terms, out=terms)
        terms *= self._shares
        return max(-float(terms.sum()), 0.0)


class SquaredError(Guide):
    def __init__(self, y: Floats, weight: Floats | None) -> None:
        self._y = y
        spread = _spread(y)
        self._scale = np.sqrt(_shares(len(y), weight)) / spread
        # Where the squared unit is beyond a float's range, the loss stays relative to the spread.
        self._unit = spread**2 if 1e-120 < spread < 1e120 else 1.0

    def project(self, prediction: Prediction) -> Floats:
        return _compact((prediction[:, 0] - self._y) * self._scale)

    def loss(self, projected: Floats) -> float:
        return float(np.square(projected).sum()) * self._unit


class Brier(Guide):
    def __init__(self, y: Ints, weight: Floats | None) -> None:
        self._y = y
        self._scale = np.sqrt(_shares(len(y), weight)).astype(np.float32)[:, None]

    def project(self, prediction: Prediction) -> Floats:
        return _compact((prediction - indicators(self._y, prediction.shape[1])) * self._scale).ravel()

    def loss(self, projected: Floats) -> float:
        return float(np.square(projected).sum())


class AbsoluteError(Guide):
    def __init__(self, y: Floats, weight: Floats | None, relative: bool = False) -> None:
        self._y = y
        self._unit = 1.0 if relative else _spread(y)
        self._scale = _shares(len(y), weight) / (np.abs(y) if relative else self._unit)

    def project(self, prediction: Prediction) -> Floats:
        return _compact((self._y - prediction[:, 0]) * self._scale)

    def loss(self, projected: Floats) -> float:
        return float(np.abs(projected).sum()) * self._unit


class Pinball(AbsoluteError):
    def __init__(self, quantile: float, y: Floats, weight: Floats | None) -> None:
        super().__init__(y, weight)
        self._quantile = quantile

    def loss(self, projected: Floats) -> float:
        terms = np.maximum(self._quantile * projected, (self._quantile - 1) * projected)
        return float(terms.sum()) * self._unit


class PoissonDeviance(Guide):
    """In double precision, because the deviance is a small difference of large terms."""

    def __init__(self, y: Floats, weight: Floats | None) -> None:
        self._shares = _shares(len(y), weight)
        self._counts = self._shares * y
        self._perfect = float((self._counts * (1 - np.log(np.where(y > 0, y, 1)))).sum())

    def project(self, prediction: Prediction) -> Floats:
        return prediction[:, 0].astype(np.float64)

    def loss(self, projected: Floats) -> float:
        rate = np.maximum(projected, 1e-12)
        total = np.einsum("i,i", self._shares, rate) - np.einsum("i,i", self._counts, np.log(rate))
        return 2 * (float(total) - self._perfect)


class QueryCorrelation(Guide):
    """Minus the correlation of scores with gains within queries, each query counting alike.

    Like a ranking metric it ignores the scores' scale and each query's level, but it is smooth and needs no
    sort. It is zero for scores that say nothing.
    """

    def __init__(
        self, gains_of: Callable[[Array], Floats], queries: Ints, y: Array, weight: Floats | None
    ) -> None:
        self._queries = queries = dense(queries)
        self._unit, gains = _spread(y), gains_of(y)
        gains = gains / (gains.max() or 1)
        # As in NDCG, a gain counts relative to the others of its query.
        wanted = centred(gains, queries) / np.sqrt(query_means(gains**2, queries) + 1e-300)[queries]
        mass = query_means(_shares(len(y), weight), queries) / np.bincount(queries)
        self._scale = np.sqrt(mass * (np.bincount(queries, wanted != 0) > 0))[queries]
        self._wanted = wanted * self._scale / (np.linalg.norm(wanted * self._scale) or 1)

    def project(self, prediction: Prediction) -> Floats:
        return centred(prediction[:, 0] / self._unit, self._queries) * self._scale

    def loss(self, projected: Floats) -> float:
        return -float(projected @ self._wanted) / (math.sqrt(projected @ projected) or 1)


class MetricLoss(Guide):
    """A metric whose form is unknown, so that the whole prediction is kept."""

    def __init__(self, loss: Callable[[Array], float]) -> None:
        self._loss = loss

    def project(self, prediction: Prediction) -> Floats:
        return prediction

    def loss(self, projected: Floats) -> float:
        value = self._loss(projected)
        return value if math.isfinite(value) else math.inf
