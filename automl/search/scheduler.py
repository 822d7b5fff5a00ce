"""Chooses the next candidate: the portfolio first, then Optuna in the families that earn their time."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from automl.search.budget import Budget
from automl.search.candidate import Candidate
from automl.search.planning import Plan, Planner
from automl.search.space import Space
from automl.search.trial import Status, Trial

if TYPE_CHECKING:
    from automl.search.tuning import Tuner

_EXPLORATION = 0.01
_HEAD_START_SECONDS = 0.5
# Of the driver's time. Past it, as with hundreds of workers, proposals are drawn without the sampler.
_SAMPLER_SHARE = 0.15
_AGAIN = "#"


class Scheduler:
    def __init__(self, space: Space, planner: Planner, budget: Budget, seed: int) -> None:
        self._space, self._planner, self._budget, self._seed = space, planner, budget, seed
        self._portfolio = [entry.candidate for entry in space.portfolio]
        self._tuners: dict[str, Tuner] = {}
        self._seen: set[int] = set()
        self._spent = {name: 0.0 for name in space.families if space.toolkit.learns(name)}
        self._finished: list[tuple[int, Candidate, float]] = []
        self._rng = np.random.default_rng(seed)
        self._created, self._sampling_seconds = time.monotonic(), 0.0
        self.members: Mapping[Trial, float] = {}
        """The current ensemble's weights."""

    def take_up(self, trials: Collection[Trial]) -> None:
        """Continue after these."""
        # The same seed would replay the same draws.
        self._seed = int(np.random.SeedSequence([self._seed, len(trials)]).generate_state(1)[0])
        self._rng = np.random.default_rng(self._seed)
        latest = {trial.candidate.name.partition(_AGAIN)[0]: trial for trial in trials}
        runs = Counter(trial.candidate.name.partition(_AGAIN)[0] for trial in trials)
        in_vain = not any(t.status is Status.COMPLETE and t.candidate.family in self._spent for t in trials)
        due = []
        for candidate in self._portfolio:
            if not (last := latest.get(candidate.name)):
                due.append(candidate)
            elif _deserves_another(last, candidate, self._budget.seconds, in_vain):
                due.append(replace(candidate, name=f"{candidate.name}{_AGAIN}{runs[candidate.name] + 1}"))
        self._portfolio = due
        self._seen = {trial.candidate.key for trial in trials} - {candidate.key for candidate in due}
        for trial in trials:
            if trial.candidate.family in self._spent:
                self.finish(trial, trial.seconds + trial.plan.seconds)

    def next(self, number: int, seconds: float, *, insist: bool) -> Plan | None:
        """A new candidate that fits in `seconds` a fold, or None if there is none."""
        for candidate in self._portfolio:
            if plan := self._admit(candidate, seconds, insist):
                self._portfolio.remove(candidate)
                return plan
        started = time.monotonic()
        guided = (
            self._sampling_seconds <= _SAMPLER_SHARE * (started - self._created) or not self._budget.timed
        )
        plan = self._tuned(number, seconds, insist, guided)
        self._sampling_seconds += guided * (time.monotonic() - started)
        return plan

    def finish(self, trial: Trial, seconds: float) -> None:
        """Replace the trial's planned seconds by those it took, and let its study know."""
        if not trial.candidate.name:
            self._spent[trial.candidate.family] += seconds - trial.plan.seconds
        self._finished.append((trial.number, trial.candidate, trial.loss))

    def distrust(self, family: str, seconds: float) -> None:
        """After a hang in a family that has never finished: it waits until others have had their time."""
        self._portfolio = [candidate for candidate in self._portfolio if candidate.family != family]
        if family in self._spent:
            self._spent[family] += seconds

    def _tuned(self, number: int, seconds: float, insist: bool, guided: bool) -> Plan | None:
        for family in sorted(self._spent, key=self._overspend):
            for candidate in self._tuner(family).proposals(number, self._parent(family), guided=guided):
                if plan := self._admit(candidate, seconds, insist):
                    self._spent[family] += plan.seconds
                    return plan
        return None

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


def _deserves_another(trial: Trial, intended: Candidate, budget: float, in_vain: bool) -> bool:
    """A portfolio entry runs again if everything failed, or if it was cut down and the budget has doubled."""
    cut_down = trial.plan.sampled or trial.candidate.key != intended.key or trial.status is Status.RUNNING
    return (in_vain and trial.status is Status.FAILED) or (cut_down and budget >= 2 * trial.budget)
