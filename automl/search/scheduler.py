"""Chooses the next candidate: the portfolio first, then Optuna in the families that earn their time."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from automl.families import FAMILIES
from automl.search.candidate import Candidate
from automl.search.planning import Plan, Planner
from automl.search.space import Space
from automl.search.trial import Trial

if TYPE_CHECKING:
    from automl.search.tuning import Tuner

_EXPLORATION = 0.02


class Scheduler:
    def __init__(self, space: Space, planner: Planner, seed: int) -> None:
        self._space, self._planner, self._seed = space, planner, seed
        self._portfolio = [entry.candidate for entry in space.portfolio]
        self._tuners: dict[str, Tuner] = {}
        self._seen: set[Hashable] = set()
        self._spent: dict[str, float] = {name: 0.0 for name in space.families if FAMILIES[name].learns}
        self._finished: list[tuple[int, Candidate, float]] = []
        self.credit: Mapping[str, float] = dict.fromkeys(FAMILIES, 0.0)
        """Each family's weight in the current ensemble."""

    def next(self, number: int, seconds: float, *, insist: bool) -> Plan | None:
        """A new candidate that fits in `seconds` a fold, or None if there is none."""
        for candidate in self._portfolio:
            if plan := self._admit(candidate, seconds, insist):
                return plan
        # Time goes to each family in proportion to its weight in the ensemble.
        for family in sorted(
            self._spent, key=lambda f: (self._spent[f] + 0.1) / (self.credit[f] + _EXPLORATION)
        ):
            for candidate in self._tuner(family).proposals(number):
                if plan := self._admit(candidate, seconds, insist):
                    self._spent[family] += plan.seconds
                    return plan
        return None

    def finish(self, trial: Trial, loss: float, seconds: float) -> None:
        """Replace the trial's planned seconds by those it took, and let its study know."""
        if not trial.candidate.name:
            self._spent[trial.candidate.family] += seconds - trial.plan.seconds
        self._finished.append((trial.number, trial.candidate, loss))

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
