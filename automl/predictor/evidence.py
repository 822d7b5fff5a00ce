"""What a search leaves for reports and explanations, besides the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Table
from automl.data.frames import Name
from automl.predictor.members import Ensemble
from automl.storable import storable


@storable("withheld")
@dataclass(frozen=True)
class Withheld:
    """Some training rows, and the ensemble made of those fold models that never saw them."""

    ensemble: Ensemble
    table: Table
    y: Array
    """Class codes, or values on the model's scale."""
    weight: Floats | None
    queries: Ints | None = None

    @property
    def mass(self) -> Floats:
        return np.ones(len(self.y)) if self.weight is None else self.weight


@storable("quantiles")
@dataclass(frozen=True)
class Quantiles:
    """The distribution of each column of one block. Arrays have a column per column."""

    edges: Floats
    """Evenly spaced quantiles of the values that are present; NaN if none is."""
    below: Floats
    """The share of all rows below each edge."""
    at_most: Floats
    missing: Floats


@storable("profile")
@dataclass(frozen=True)
class Profile:
    """Each column's distribution in a sample of the training rows. It holds no row."""

    rows: int
    numbers: Quantiles
    times: Quantiles
    text_lengths: Quantiles
    level_keys: Ints
    """Sorted: the position of a category column, in the upper 32 bits, and a code that occurs in it."""
    level_counts: Ints

    def levels(self, position: int) -> tuple[Ints, Floats]:
        """The codes seen in one category column, commonest first, and their shares."""
        found = slice(*np.searchsorted(self.level_keys, [position << 32, (position + 1) << 32]))
        order = np.argsort(-self.level_counts[found], kind="stable")
        return self.level_keys[found][order] - (position << 32), self.level_counts[found][order] / self.rows


@storable("importance")
@dataclass(frozen=True)
class Importance:
    """How much worse `metric` gets when a column is shuffled, largest first."""

    metric: str
    rows: int
    columns: tuple[Name, ...]
    losses: Floats
    errors: Floats
    """Standard errors."""


@storable("effect")
@dataclass(frozen=True)
class Effect:
    """The mean prediction when one column is set to each of `values`."""

    column: Name
    values: Floats
    """As the typed table holds them."""
    classes: tuple[int, ...]
    """The class of each column of `means`. Empty for regression."""
    means: Floats


@storable("insights")
@dataclass(frozen=True)
class Insights:
    """What was learned from the withheld rows, in a form that holds none of them."""

    importance: Importance
    effects: tuple[Effect, ...]


@storable("evidence")
@dataclass(frozen=True)
class Evidence:
    y: Array
    """For the rows that `Result.out_of_fold` predicts, in order."""
    weight: Floats | None
    greater_is_better: bool
    history: tuple[tuple[float, float], ...]
    """Seconds into the run, and the blend's score on the rows that chose it."""
    warnings: tuple[str, ...]
    growth: float
    """What the score may gain from the rows that each fold withholds."""
    withheld: tuple[Withheld, ...]
    rows: int
    trained_share: float
    """Of the rows, by the average fold."""
    built_in_metric: bool
    """Whether the metric's name is enough to compute it again."""
    baseline: float
    """The score of a constant prediction."""
    duplicates: tuple[int, int]
    """How many validation rows had an exact copy among their fold's training rows, of how many checked."""
    profile: Profile
    insights: Insights | None = None
    """Takes the place of `withheld` in a saved file."""
    queries: Ints | None = None
    """Of the rows of `y`, where the metric ranks within groups."""

    @cached_property
    def computed(self) -> dict[str, Insights]:
        """Insights from `withheld`, by metric, so that reporting and saving share the work."""
        return {}
