"""The contract of a model family.

A family fits a path of models of growing complexity: boosting rounds, training steps, weaker
penalties. It reports each stop on the path to a `Watch`. The search then picks one position for
all folds together, so that no fold is tuned to its own validation rows.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from automl.arrays import Floats, Ints
from automl.data.keys import Key, Keys
from automl.graph import Columns
from automl.labels import Labels
from automl.settings import Settings
from automl.validation import Fold

if TYPE_CHECKING:
    from automl.features import Traits


@dataclass(frozen=True)
class TrainingSet:
    x: Floats
    """float32, possibly read-only."""
    labels: Labels
    seed: int
    n_categories: int = 0
    """How many of the last columns are category codes."""
    offset: Floats | None = None
    """Scores to start from. The fitted model's scores leave them out."""
    n_keys: int = 0
    """How many of the first columns are those that `Family.keys` asked for."""
    split: Callable[[Ints], list[Fold]] = lambda _: []
    """Splits some of the rows, as positions within them, under the run's groups and time."""


@dataclass(frozen=True)
class Shape:
    """The size of a training job, for guessing its cost."""

    rows: int
    columns: int
    outputs: int
    descent: float = 20.0
    """Learning rate times rounds that boosting needs to converge on this data."""
    ids: int = 0
    """How many values the columns of `Family.keys` have in all."""


class Model(ABC):
    """A fitted model: a storable dataclass of arrays or bytes."""

    @abstractmethod
    def scores(self, x: Floats) -> Floats:
        """Shape (rows, outputs). A row's scores do not depend on the other rows."""

    def express(self, x: Columns) -> Columns:
        """`scores` in an ONNX graph. Optional: a model without it runs in Python and cannot be exported."""
        raise NotImplementedError


class Path(Protocol):
    def at(self, position: int) -> Model:
        """The model at the last stop not after `position`."""


class Watch(ABC):
    """Follows one fit, and says when to stop."""

    x: Floats
    """The rows to score at each stop."""
    last: int | None = None
    """The position wanted, where it is known in advance."""

    @abstractmethod
    def record(self, position: int, scores: Floats) -> bool:
        """Note a stop. False if the fit should end here."""

    @abstractmethod
    def out_of_time(self) -> bool:
        """Whether the fit should record where it is, and end."""


def stop_index(positions: Sequence[int], position: int) -> int:
    """The last stop not after `position`, else the first."""
    return max(bisect_right(positions, position) - 1, 0)


@dataclass
class Snapshots:
    """A path that keeps a whole model at each stop."""

    last: int | None = None
    """The position wanted, where it is known in advance."""

    models: dict[int, Model] = field(default_factory=dict)

    def add(self, position: int, model: Model, watch: Watch, scores: Floats | None = None) -> bool:
        """Keep and record the model. False if the fit should end here."""
        self.models[position] = model
        return watch.record(position, model.scores(watch.x) if scores is None else scores)

    def at(self, position: int) -> Model:
        positions = list(self.models)
        return self.models[positions[stop_index(positions, position)]]


def stops(last: int, first: int = 4, growth: float = 1.2) -> Iterator[int]:
    """Geometrically spaced positions that end at `last`.

    >>> list(stops(30, growth=2))
    [4, 8, 16, 30]
    """
    position = first
    while position < last:
        yield position
        position = max(int(position * growth), position + 2)
    yield last


class Family(ABC):
    name: str
    """Of a built-in family, it also names its file in `search_spaces/`."""
    space: Mapping[str, Any] = {}
    """Of a user's family: what such a file would hold."""
    takes_missing: ClassVar[bool] = False
    takes_categories: ClassVar[bool] = False
    takes_sparse: ClassVar[bool] = False
    """Gets `SparseRows` in place of a matrix, where the table has text."""
    follows_objective: ClassVar[bool] = True
    """Minimises the metric's loss and scores on its link scale. Otherwise scores are predictions,
    and its probabilities are calibrated out of fold."""
    learns: ClassVar[bool] = True
    """False for a baseline that ignores the features."""
    copies: ClassVar[float] = 4
    """A guess at the memory that training needs, in multiples of the feature matrix."""

    @abstractmethod
    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """Train on one thread, recording at least one stop."""

    @abstractmethod
    def cost(self, shape: Shape, parameters: Settings) -> float:
        """A guess at the seconds that the whole path takes on one core."""

    def suits(self, traits: "Traits") -> bool:
        """Whether it is worth a trial on such a table. If not, it runs only when asked for by name."""
        return True

    def warm_up(self) -> None:  # noqa: B027
        """Do what a process needs only once, such as compiling. It does not count as training time."""

    def keys(self, found: Keys, parameters: Settings) -> tuple[Key, ...]:
        """Columns that it wants as they were typed, ahead of the features."""
        return ()

    def refusal(self, labels: Labels) -> str | None:
        """Why it cannot learn this target, if it cannot."""
        return None

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        """Parameters whose cost comes as close to `seconds` as is useful."""
        return parameters

    def progress(self, parameters: Settings, position: int) -> float:
        """The share of `cost` spent on reaching `position`."""
        return 1.0

    def descent(self, parameters: Settings, position: int) -> float | None:
        """What a fit that was best at `position` says about `Shape.descent`."""
        return None
