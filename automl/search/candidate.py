"""A candidate is data: a feature recipe, a family and its parameters."""

from collections.abc import Hashable
from dataclasses import dataclass

from automl.settings import Settings


@dataclass(frozen=True)
class Candidate:
    family: str
    parameters: Settings
    recipe: Settings
    name: str = ""
    """Its name in the portfolio; empty for a tuned one."""

    @property
    def key(self) -> Hashable:
        """Equal for candidates that train the same model."""
        return self.family, frozenset(self.parameters.items()), frozenset(self.recipe.items())
