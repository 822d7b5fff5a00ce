"""A candidate is data: a feature recipe, a family and its parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from automl.families import FAMILIES
from automl.predictor.result import LeaderboardRow
from automl.search.shipped import default_parameters, default_recipe
from automl.settings import Settings


@dataclass(frozen=True)
class Candidate:
    family: str
    parameters: Settings
    recipe: Settings
    name: str = ""
    """Its name in the portfolio; empty for a tuned one."""

    @classmethod
    def of(cls, row: LeaderboardRow, name: str) -> Self:
        """Settings that the row does not mention take their defaults."""
        defaults = default_parameters(row.family) if row.family in FAMILIES else {}
        return cls(row.family, {**defaults, **row.parameters}, {**default_recipe(), **row.recipe}, name)

    @cached_property
    def key(self) -> int:
        """Equal, within one process, for candidates that train the same model."""
        return hash((self.family, frozenset(self.parameters.items()), frozenset(self.recipe.items())))
