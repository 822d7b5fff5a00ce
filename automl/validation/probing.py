"""Made-up predictions of known quality, to learn how a user's metric behaves."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.validation.formulas import indicators

PROBE_ROWS = 300
PROBES_OF_EACH_QUALITY = 6
GOOD, BAD = 0.05, 0.8  # How much of a prediction is wrong.


@dataclass(frozen=True)
class Probes:
    y: Array
    good: list[Array]
    bad: list[Array]


def value_probes(y: Floats) -> Probes:
    rng = np.random.default_rng(0)
    # The extremes are where logarithms and divisions fail.
    sample = np.append(rng.choice(y, PROBE_ROWS), [y.min(), y.max(), y[np.abs(y).argmin()]])

    def predictions(error: float) -> list[Array]:
        guesses = rng.choice(np.unique(sample), (PROBES_OF_EACH_QUALITY, len(sample)))
        return [((1 - error) * sample + error * guess)[:, None] for guess in guesses]

    return Probes(sample, predictions(GOOD), predictions(BAD))


def label_probes(n_classes: int) -> Probes:
    rng = np.random.default_rng(0)
    y = np.arange(max(PROBE_ROWS, 4 * n_classes)) % n_classes

    def predictions(error: float) -> list[Array]:
        shape = (PROBES_OF_EACH_QUALITY, len(y))
        return list((y + (rng.random(shape) < error) * rng.integers(1, n_classes, shape)) % n_classes)

    return Probes(y, predictions(GOOD), predictions(BAD))


def probability_probes(n_classes: int) -> Probes:
    labels = label_probes(n_classes)
    n_outputs = 1 if n_classes == 2 else n_classes
    good, bad = ([softened(codes, n_outputs) for codes in some] for some in (labels.good, labels.bad))
    return Probes(labels.y, good, bad)


def softened(labels: Ints, n_outputs: int) -> Prediction:
    """Probabilities that favour these labels with varying confidence."""
    doubt = np.random.default_rng(0).uniform(0.05, 0.6, (len(labels), 1))
    return (1 - doubt) * indicators(labels, n_outputs) + doubt / max(n_outputs, 2)


def direction(good: list[float], bad: list[float]) -> bool | None:
    """Whether greater is better; None unless every good score lies on one side of every bad one."""
    if np.min(good) > np.max(bad):
        return True
    return False if np.max(good) < np.min(bad) else None
