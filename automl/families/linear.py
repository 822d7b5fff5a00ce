"""Linear models with an L1 or L2 penalty, along a path of weakening penalties."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.boosting import starting_point
from automl.families.losses import gradient, row_losses
from automl.graph import Columns, affine
from automl.settings import Settings
from automl.storable import storable

# On the summed loss, so that they matter less as rows are added.
_PENALTIES = {"l2": np.geomspace(1000, 0.01, 11), "l1": np.geomspace(100, 0.1, 11)}


@storable("linear")
@dataclass(frozen=True)
class LinearModel(Model):
    coefficients: Floats
    intercept: Floats

    def scores(self, x: Floats) -> Floats:
        return x @ self.coefficients + self.intercept

    def express(self, x: Columns) -> Columns:
        return affine(x, self.coefficients, self.intercept)


class _Problem:
    """The penalised loss over one flat vector: the intercepts, then the coefficients.

    For L1 the coefficients are the difference of two non-negative halves, which makes it smooth.
    """

    def __init__(self, data: TrainingSet, penalty: str) -> None:
        self.labels, self.l1 = data.labels, penalty == "l1"
        self.intercept, start = starting_point(data)
        self.start = start.astype(np.float32)
        # Whitened columns converge in far fewer steps. The penalty stays on the given scale.
        self.centre = data.x.mean(axis=0, dtype=np.float64)
        self.x = data.x - self.centre.astype(np.float32)
        spread = np.sqrt(np.einsum("ij,ij->j", self.x, self.x, dtype=np.float64) / len(self.x))
        self.scale = 1 / np.maximum(spread, 0.3)[:, None]
        self.size = self.labels.n_outputs * (1 + data.x.shape[1] * (2 if self.l1 else 1))

    def _unpack(self, vector: Floats) -> tuple[Floats, Floats]:
        rows = vector.reshape(-1, self.labels.n_outputs)
        coefficients = np.subtract(*np.split(rows[1:], 2)) if self.l1 else rows[1:]
        return rows[0], coefficients * self.scale

    def model(self, vector: Floats) -> LinearModel:
        bias, coefficients = self._unpack(vector)
        return LinearModel(coefficients, self.intercept + bias - self.centre @ coefficients)

    def loss(self, vector: Floats, strength: float) -> tuple[float, Floats]:
        labels = self.labels
        bias, coefficients = self._unpack(vector)
        scores = self.x @ coefficients.astype(np.float32) + bias.astype(np.float32) + self.start
        loss = (row_losses(labels, scores, labels.matrix) * labels.unit_weight).sum(dtype=np.float64)
        errors = gradient(labels, scores, labels.matrix) * labels.unit_weight[:, None]
        slope = self.x.T @ errors
        if self.l1:
            halves = vector.reshape(-1, labels.n_outputs)[1:].reshape(2, *slope.shape)
            loss += strength * (halves * self.scale).sum()
            slopes = [(strength + slope) * self.scale, (strength - slope) * self.scale]
        else:
            loss += strength * (coefficients**2).sum() / 2
            slopes = [(slope + strength * coefficients) * self.scale]
        full = np.vstack([errors.sum(axis=0, dtype=np.float64), *slopes]).ravel()
        return float(loss) / len(self.x), full / len(self.x)


def fit_linear(
    data: TrainingSet, penalty: str, strengths: Iterable[float], iterations: int, watch: Watch
) -> Iterator[LinearModel]:
    """A model per strength, each started from the one before."""
    from scipy.optimize import Bounds, minimize

    def check_time(_vector: Floats) -> None:
        if watch.out_of_time():
            raise StopIteration

    problem = _Problem(data, penalty)
    vector = np.zeros(problem.size)
    is_bias = np.arange(problem.size) < data.labels.n_outputs
    for strength in strengths:
        vector = minimize(
            problem.loss,
            vector,
            (strength,),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(np.where(is_bias, -np.inf, 0), np.inf) if problem.l1 else None,
            callback=check_time,
            options={"maxiter": iterations, "ftol": 1e-6},
        ).x
        yield problem.model(vector)


def iteration_cost(shape: Shape) -> float:
    return 2e-4 + shape.rows * (shape.columns * (4e-10 + 1e-10 * shape.outputs) + 2e-8 * shape.outputs)


class Linear(Family):
    name = "linear"

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        penalty, path = parameters["penalty"], Snapshots()
        models = fit_linear(data, penalty, _PENALTIES[penalty], parameters["iterations"], watch)
        for index, model in enumerate(models):
            # Spaced like boosting rounds, so that the same patience ends the path.
            if not path.add(round(100 * 1.2**index), model, watch):
                break
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return 7 * parameters["iterations"] * iteration_cost(shape)
