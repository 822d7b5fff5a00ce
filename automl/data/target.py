"""What is predicted, and the way back from class codes to the user's labels."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from automl.arrays import Array, Ints
from automl.data.frames import Name
from automl.data.task import Task
from automl.storable import storable

Label: TypeAlias = str | bool | int | float


@storable("target")
@dataclass(frozen=True)
class Target:
    name: Name
    task: Task
    labels: tuple[Label, ...] = ()
    """The classes, sorted."""
    dtype: str = "float64"
    positive: int | None = None
    """Of a binary target: the position of the positive class."""
    ranks: tuple[int, ...] = ()
    """Each class's place in the target's own order, which an ordered categorical sets."""
    grades: tuple[Label, ...] = ()
    """Where relevance is given as labels: those that stand for 0, 1 and so on."""

    @property
    def classes(self) -> Array:
        return np.array(self.labels, dtype=self.dtype)

    @property
    def n_outputs(self) -> int:
        return len(self.labels) if self.task is Task.MULTICLASS else 1

    def decode(self, codes: Ints) -> Array:
        """The user's labels for class codes. Regression values pass through."""
        return np.asarray(codes) if self.task is Task.REGRESSION else self.classes[codes]
