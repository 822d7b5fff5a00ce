"""What a metric is before it meets a target."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, TypeAlias

from automl.arrays import Array, Floats, Ints
from automl.data.target import Target
from automl.validation.scorer import Scorer

MetricTask: TypeAlias = Literal["binary", "classification", "regression", "ranking"]


@dataclass(frozen=True)
class Binding:
    """The target that a metric is about to judge."""

    target: Target
    y: Array
    weight: Floats | None
    positive: int
    explicit_positive: bool
    groups: Ints | None = None

    @property
    def classes(self) -> Array:
        return self.target.classes

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.target.ranks or tuple(range(len(self.classes)))

    def positive_note(self, code: int) -> str:
        label = self.classes.tolist()[code]
        hint = "" if self.explicit_positive else " Pass positive_label= to choose the other."
        return f"The positive label is {label!r}.{hint}"


class Definition(ABC):
    """A built-in metric or the user's own."""

    @property
    @abstractmethod
    def task(self) -> MetricTask | None:
        """The kind of target that the metric needs, if it is known."""

    @abstractmethod
    def scorer(self, name: str, binding: Binding) -> Scorer:
        """Raises `InputError` where the metric cannot judge this target's values."""
