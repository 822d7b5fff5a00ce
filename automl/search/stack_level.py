"""Tries the stackers on the blend late in the search, while other trials go on."""

from dataclasses import dataclass
from functools import partial

from automl.arrays import Prediction
from automl.ensemble.blending import Blend
from automl.ensemble.stacking import Stacked, StackingJob, can_stack, clearly_wins, stacking_cost
from automl.predictor.members import Ensemble, Fitted
from automl.problem import Problem
from automl.search.dispatch import Order
from automl.search.shipped import built_in
from automl.search.space import load_space
from automl.search.standings import Standings
from automl.settings import Settings
from automl.workers import Outcome


@dataclass(eq=False)
class StackAttempt:
    family: str
    parameters: Settings
    stacked: Stacked | None = None
    error: str = ""


class StackLevel:
    def __init__(self, problem: Problem, standings: Standings) -> None:
        self._problem, self._standings = problem, standings
        self.started = False
        self.attempts: list[StackAttempt] = []
        self.blend = Blend({})
        self.base: Ensemble | None = None
        """The blend as it stood when stacking began, with its models."""
        self.fold_fits: list[dict[int, Fitted]] = []

    def start(self, seconds: float) -> list[Order]:
        self.started = True
        problem, trials = self._problem, self._standings.trials
        n_members = len(self._standings.members())
        spaces = load_space().families
        affordable = []
        for spec in built_in("stackers")["stacker"]:
            parameters = spaces[spec["family"]].candidate(spec.get("parameters", {}), {}).parameters
            cost = stacking_cost(problem, spec["family"], parameters, n_members)
            if cost < seconds:
                affordable.append((StackAttempt(spec["family"], parameters), cost))
        if not affordable or n_members < 2 or self._standings.limit or not can_stack(problem):
            return []
        self.blend, self.base = self._standings.deliverable()
        self.fold_fits, prediction = self._standings.fold_fits(self.blend), self._standings.cross_fitted()
        by_fold = tuple(zip(*(trials[entry.number].predictions for entry in self.blend.weights), strict=True))
        orders = []
        for attempt, cost in affordable:
            self.attempts.append(attempt)
            job = StackingJob(attempt.family, attempt.parameters, prediction, by_fold)
            orders.append(Order(job, cost, partial(self._on_outcome, attempt)))
        return orders

    def winner(self, holder: Prediction) -> StackAttempt | None:
        """The stacker that clearly beats these cross-fitted predictions, if any does."""
        blender = self._standings.blender
        guide = blender.labels.guide(blender.scorer)
        losses = {
            attempt: guide.loss_of(attempt.stacked.prediction)
            for attempt in self.attempts
            if attempt.stacked and clearly_wins(blender, attempt.stacked.prediction, holder)
        }
        return min(losses, key=losses.__getitem__, default=None)

    def _on_outcome(self, attempt: StackAttempt, outcome: Outcome) -> None:
        attempt.stacked, attempt.error = outcome.value, outcome.error or ""
