"""A neural net for tables, in NumPy: learned sines of each number, ReLU layers, averaged weights."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch, stops
from automl.families.losses import gradient
from automl.families.prior import prior_scores
from automl.graph import Columns, Tensor, affine, joined
from automl.settings import Settings
from automl.storable import storable

_MOST_SINES = 192
_FEWEST_STEPS = 120
_LARGEST_INPUT = 10
_END = 1000


def _sine(x: Tensor, frequency: Tensor, phase: Tensor) -> Tensor:
    return (x * frequency + phase).op("Sin")


@storable("network")
@dataclass(frozen=True)
class Network(Model):
    sine_columns: Ints
    arrays: tuple[Floats, ...]
    """Input gains, frequencies and phases, then each layer's weights and biases."""

    def scores(self, x: Floats) -> Floats:
        # float64, since float32 products round differently with the number of rows.
        return self.activations(np.clip(x, -_LARGEST_INPUT, _LARGEST_INPUT).astype(np.float64))[-1]

    def express(self, x: Columns) -> Columns:
        gains, frequencies, phases, *layers = self.arrays
        x = x.each(Tensor.clip, options=(-_LARGEST_INPUT, _LARGEST_INPUT))
        values = joined(x, x[self.sine_columns].each(_sine, frequencies, phases, dtype=np.float64))
        layers[0] = layers[0] * np.r_[gains, np.ones(len(phases))][:, None]
        for index in range(0, len(layers), 2):
            values = affine(values, layers[index], layers[index + 1], rectified=index + 2 < len(layers))
        return values

    def activations(self, x: Floats, masks: list[Floats] | None = None) -> list[Floats]:
        """The sines' angles, each layer's input, and the scores."""
        gains, frequencies, phases, *layers = self.arrays
        angles = x[:, self.sine_columns] * frequencies + phases
        values = [angles, np.hstack([x * gains, np.sin(angles)])]
        for index in range(0, len(layers), 2):
            output = values[-1] @ layers[index]
            output += layers[index + 1]
            if index + 2 < len(layers):
                np.maximum(output, 0, out=output)
                if masks:
                    output *= masks[index // 2]
            values.append(output)
        return values


def _batch_size(rows: int, parameters: Settings) -> int:
    return min(rows, parameters["batch"], max(rows // 16, parameters["batch"] // 4, 1))


def _steps(rows: int, parameters: Settings) -> int:
    return min(
        parameters["steps"], max(parameters["epochs"] * rows // _batch_size(rows, parameters), _FEWEST_STEPS)
    )


def _orthogonalised(matrix: Floats) -> Floats:
    """Muon's update: singular values pushed towards one by Newton-Schulz steps, sized like AdamW's."""
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    wide = wide / (np.linalg.norm(wide) + 1e-12)
    for _ in range(4):
        square = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * (square @ square.T) - 4.775 * square) @ wide
    return (wide if wide.shape == matrix.shape else wide.T) * (0.2 * max(matrix.shape) ** 0.5)


class _Trainer:
    """AdamW or Muon over one flat buffer, of which the network's arrays are views."""

    def __init__(self, data: TrainingSet, parameters: Settings) -> None:
        self.labels, self.parameters = data.labels, parameters
        self.rng = rng = np.random.default_rng(data.seed)
        self.x = np.clip(data.x, -_LARGEST_INPUT, _LARGEST_INPUT)
        continuous = np.flatnonzero([len(np.unique(column)) > 4 for column in self.x[:2000].T])
        self.sine_columns = np.tile(
            continuous, min(parameters["sines"], _MOST_SINES // max(len(continuous), 1))
        )
        columns, sines = self.x.shape[1], len(self.sine_columns)
        arrays: list[Floats] = [
            np.ones(columns),
            rng.normal(0, parameters["frequency"], sines),
            rng.uniform(-3.14, 3.14, sines),
        ]
        widths = [columns + sines, *[parameters["width"]] * parameters["layers"], data.labels.n_outputs]
        for inputs, outputs in pairwise(widths):
            arrays += [rng.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs)]
        arrays[-2] *= 0.1
        arrays[-1] = prior_scores(data.labels)
        self.shapes = [array.shape for array in arrays]
        self.values = np.concatenate([array.ravel() for array in arrays]).astype(np.float32)
        self.average = self.values.copy()
        self.slopes, self.momentum, self.variance, self.scratch = np.zeros((4, len(self.values)), np.float32)
        self.network, self.slope_views = self.view(self.values), self.view(self.slopes).arrays
        hidden = (self.view(buffer).arrays[3:-2:2] for buffer in (self.scratch, self.momentum))
        self.hidden_views = list(zip(*hidden, strict=True))
        self.n_embedding = columns + 2 * sines
        self.batch = _batch_size(len(self.x), parameters)
        keep = 1 - parameters["dropout"]
        # Drawing fresh masks would take as long as the layers do; windows of one table serve as well.
        self.masks = (rng.random((8 * self.batch, parameters["width"])) < keep) / np.float32(keep)
        self.order = np.zeros(0, np.int64)

    def view(self, buffer: Floats) -> Network:
        pieces = np.split(buffer, np.cumsum([np.prod(shape) for shape in self.shapes])[:-1])
        return Network(
            self.sine_columns, tuple(p.reshape(s) for p, s in zip(pieces, self.shapes, strict=True))
        )

    def _backpropagate(self) -> None:
        if len(self.order) < self.batch:
            self.order = self.rng.permutation(len(self.x))
        rows, self.order = self.order[: self.batch], self.order[self.batch :]
        starts = self.rng.integers(7 * self.batch, size=[self.parameters["layers"]])
        masks = (
            [self.masks[s : s + self.batch] for s in starts.tolist()] if self.parameters["dropout"] else None
        )
        x, weights, slopes = self.x[rows], self.network.arrays, self.slope_views
        angles, *inputs, scores = self.network.activations(x, masks)
        error = gradient(self.labels, scores, self.labels.matrix[rows])
        error = np.clip(error, -10, 10) * (self.labels.unit_weight[rows, None] / self.batch)
        for layer in reversed(range(len(inputs))):
            np.matmul(inputs[layer].T, error, out=slopes[3 + 2 * layer])
            error.sum(axis=0, out=slopes[4 + 2 * layer])
            error = np.dot(error, weights[3 + 2 * layer].T)
            if layer:
                error *= inputs[layer] > 0
                if masks:
                    error *= 1 / (1 - self.parameters["dropout"])
        np.einsum("ij,ij->j", error[:, : x.shape[1]], x, out=slopes[0])
        error = error[:, x.shape[1] :] * np.cos(angles)
        np.einsum("ij,ij->j", error, x[:, self.sine_columns], out=slopes[1])
        error.sum(axis=0, out=slopes[2])

    def _follow(self, average: Floats, target: Floats, share: float) -> None:
        np.subtract(target, average, out=self.scratch)
        self.scratch *= share
        average += self.scratch

    def step(self, number: int, total: int) -> None:
        self._backpropagate()
        # The offset keeps the moments of dead units clear of denormal numbers, which are slow.
        self.slopes += 1e-12
        self._follow(self.momentum, self.slopes, 0.1)
        self._follow(self.variance, np.square(self.slopes, out=self.slopes), max(0.02, 1 / number))
        schedule = min(number / 20, 1, 0.05 + 2 * (1 - number / total))
        rate = self.parameters["learning_rate"] * schedule
        update = np.sqrt(self.variance, out=self.scratch)
        update += 1e-8
        np.divide(self.momentum, update, out=update)
        if self.parameters["optimiser"] == "muon":
            for steps, momentum in self.hidden_views:
                steps[:] = _orthogonalised(momentum)
        update *= rate
        update[: self.n_embedding] *= self.parameters["embedding_rate"]
        self.values -= update
        self.values[self.n_embedding : -self.labels.n_outputs] *= 1 - rate * self.parameters["weight_decay"]
        if number % 4 == 0 or number < 30:
            self._follow(self.average, self.values, min(30 / number, 1))


class NeuralNet(Family):
    name = "neural_net"

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        trainer, path = _Trainer(data, parameters), Snapshots()
        total = _steps(len(data.x), parameters)
        watched = np.clip(watch.x, -_LARGEST_INPUT, _LARGEST_INPUT)
        done = 0
        # Positions are thousandths of the schedule, which means the same on any number of rows.
        for stop in stops(_END, first=30, growth=1.35):
            while done * _END < stop * total and not (done % 8 == 4 and watch.out_of_time()):
                done += 1
                trainer.step(done, total)
            network = trainer.view(trainer.average.copy())
            position = min(stop, -(-done * _END // total))
            if not path.add(position, network, watch, network.activations(watched)[-1]):
                break
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        inputs = shape.columns + min(shape.columns * parameters["sines"], _MOST_SINES)
        width, batch = parameters["width"], _batch_size(shape.rows, parameters)
        weights = width * (inputs + width * (parameters["layers"] - 1) + shape.outputs)
        step = 1.2e-4 + weights * (9e-11 * batch + 3e-9) + 4e-9 * batch * (inputs + width)
        if parameters["optimiser"] == "muon":
            step += weights * width * 4e-10
        return _steps(shape.rows, parameters) * step + shape.rows * weights * 8e-11

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        affordable = int(_steps(shape.rows, parameters) * seconds / self.cost(shape, parameters))
        return {**parameters, "steps": min(parameters["steps"], max(affordable, _FEWEST_STEPS))}

    def progress(self, parameters: Settings, position: int) -> float:
        return position / _END
