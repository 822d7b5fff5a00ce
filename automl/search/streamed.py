"""The part of a search that goes through every row of a streamed file, one candidate at a time."""

import math
from collections.abc import Mapping
from dataclasses import replace

from automl.families import FAMILIES
from automl.families.online import OnlineFamily
from automl.features import Traits
from automl.search.budget import Budget
from automl.search.candidate import Candidate
from automl.search.domain import Domain
from automl.search.planning import Plan, Planner
from automl.search.scheduler import Scheduler
from automl.search.shipped import default_recipe
from automl.search.space import FamilySpace, Space
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.settings import Settings

# With less of the ensemble's weight, tuning is not worth a core to itself.
_TUNED_WEIGHT = 0.1
_TYPING_SECONDS_PER_CELL = 1.2e-7


def streams(family: str) -> bool:
    return isinstance(FAMILIES.get(family), OnlineFamily)


def streamed_recipe() -> Settings:
    """Rows are typed once for all candidates, which therefore share their features."""
    return {**default_recipe(), "categories": "codes"}


def sampled_space(space: Space) -> Space:
    return _restricted(space, {name: family for name, family in space.families.items() if not streams(name)})


class _PassPlanner(Planner):
    """A pass takes every row. The first runs as far as time allows, and types the rows for the others."""

    def __init__(self, space: Space, traits: Traits) -> None:
        super().__init__(space, traits, traits.streamed_rows)

    def plan(self, candidate: Candidate, seconds: float, *, insist: bool = False) -> Plan | None:
        plan = replace(self._plan_on(candidate, self._rows, math.inf), memory=0)
        if not insist:
            return plan if plan.seconds <= seconds else None
        typing = _TYPING_SECONDS_PER_CELL * self._rows * self._traits.columns
        return replace(plan, seconds=min(plan.seconds + typing, max(seconds, 0.1)))


class StreamedTrials:
    def __init__(self, space: Space, traits: Traits, budget: Budget, seed: int) -> None:
        families = {name: _one_pass(family) for name, family in space.families.items() if streams(name)}
        self._is_alone = not any(map(space.toolkit.learns, space.families.keys() - families.keys()))
        space = _restricted(space, families)
        self.planner = _PassPlanner(space, traits)
        self.scheduler = Scheduler(space, self.planner, budget, seed)
        self._untried = len(space.portfolio)
        self._is_over = not families
        self.running: Trial | None = None
        """Or the last that ran."""

    def plan(self, standings: Standings, seconds: float) -> Plan | None:
        if self._is_over or (self.running and self.running.status is Status.RUNNING):
            return None
        members = standings.members()
        weight = sum(weight for trial, weight in members.items() if streams(trial.candidate.family))
        if not (self._untried > 0 or self._is_alone or weight >= _TUNED_WEIGHT):
            return None
        self.scheduler.members = members
        plan = self.scheduler.next(standings.next_number, seconds, insist=self.running is None)
        self._is_over, self._untried = plan is None, self._untried - 1
        return plan


def _restricted(space: Space, families: Mapping[str, FamilySpace]) -> Space:
    portfolio = tuple(
        replace(entry, candidate=families[old.family].candidate(old.parameters, old.recipe, old.name))
        for entry in space.portfolio
        if (old := entry.candidate).family in families
    )
    return replace(space, families=families, portfolio=portfolio)


def _one_pass(family: FamilySpace) -> FamilySpace:
    shared = {key: streamed_recipe().get(key, False) for key in family.features if key != "class_weight"}
    return replace(
        family,
        parameters={**family.parameters, "epochs": Domain(1, (1,))},
        features={**family.features, **{key: Domain(value, (value,)) for key, value in shared.items()}},
    )
