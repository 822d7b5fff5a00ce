"""Chooses the next candidate: the portfolio first, then Optuna in the families that earn their time."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from automl.families import FAMILIES
from automl.search.candidate import Candidate
from automl.search.planning import Plan, Planner
from automl.search.space import Space
from automl.search.trial import Trial

if TYPE_CHECKING:
    from automl.search.tuning import Tuner

_EXPLORATION = 0.01
_HEAD_START_SECONDS = 0.5


class Scheduler:
    def __init__(self, space: Space, planner: Planner, seed: int) -> None:
        self._space, self._planner, self._seed = space, planner, seed
        self._portfolio = [entry.candidate for entry in space.portfolio]
        self._tuners: dict[str, Tuner] = {}
        self._seen: set[Hashable] = set()
        self._spent: dict[str, float] = {name: 0.0 for name in space.families if FAMILIES[name].learns}
        self._finished: list[tuple[int, Candidate, float]] = []
        self._rng = np.random.default_rng(seed)
        self.members: Mapping[Trial, float] = {}
        """The current ensemble's weights."""

    def next(self, number: int, seconds: float, *, insist: bool) -> Plan | None:
        """A new candidate that fits in `seconds` a fold, or None if there is none."""
        for candidate in self._portfolio:
            if plan := self._admit(candidate, seconds, insist):
                return plan
        for family in sorted(self._spent, key=self._overspend):
            for candidate in self._tuner(family).proposals(number, self._parent(family)):
                if plan := self._admit(candidate, seconds, insist):
                    self._spent[family] += plan.seconds
                    return plan
        return None

    def finish(self, trial: Trial, loss: float, seconds: float) -> None:
        """Replace the trial's planned seconds by those it took, and let its study know."""
        if not trial.candidate.name:
            self._spent[trial.candidate.family] += seconds - trial.plan.seconds
        self._finished.append((trial.number, trial.candidate, loss))

    def _overspend(self, family: str) -> float:
        """Time goes to each family in proportion to its weight in the ensemble."""
        weight = sum(w for trial, w in self.members.items() if trial.candidate.family == family)
        return (self._spent[family] + _HEAD_START_SECONDS) / (weight + _EXPLORATION)

    def _parent(self, family: str) -> Candidate | None:
        """One of the family's members, drawn by weight."""
        kin = {trial: weight for trial, weight in self.members.items() if trial.candidate.family == family}
        return max(kin, key=lambda trial: kin[trial] / self._rng.exponential()).candidate if kin else None

    def _admit(self, candidate: Candidate, seconds: float, insist: bool) -> Plan | None:
        if candidate.key in self._seen:
            return None
        if plan := self._planner.plan(candidate, seconds, insist=insist):
            self._seen.add(candidate.key)
        return plan

    def _tuner(self, family: str) -> "Tuner":
        # Optuna is imported only here: a short search may never get past its portfolio.
        from automl.search.tuning import Tuner

        if not self._tuners:
            spaces = enumerate(self._space.families.values())
            self._tuners = {space.name: Tuner(space, (self._seed + index) % 2**32) for index, space in spaces}
        for number, candidate, loss in self._finished:
            self._tuners[candidate.family].tell(number, candidate, loss)
        self._finished.clear()
        return self._tuners[family]
