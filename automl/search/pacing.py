"""How long a candidate, and each of its jobs, may take."""

import math
import time
from dataclasses import replace

from automl.problem import Problem
from automl.search.budget import Budget
from automl.search.evaluation import FoldJob
from automl.search.streamed import streams
from automl.search.trial import Trial
from automl.workers import Needs

# The share of all worker time that one candidate may take, under five folds.
_CANDIDATE_SHARE = 0.2
_REFIT_COST = 1.3
# A job counts as hung at this many times its allowance, plus a slack that covers imports.
_HUNG_FACTOR = 3
_SLACK_SHARE, _LEAST_SLACK, _MOST_SLACK = 0.2, 5.0, 120.0
_UNTIMED_SLACK = 3600.0
_COMPILING_SLACK = 30.0


class Pace:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem, self._budget = problem, budget
        slack = min(max(_SLACK_SHARE * budget.seconds, _LEAST_SLACK), _MOST_SLACK)
        self._slack = slack if budget.timed else _UNTIMED_SLACK

    def allowances(self, n_workers: int, seconds_left: float) -> list[float]:
        """Seconds per fold: a fair share, and failing that all that can still finish."""
        if not self._budget.timed:
            return [math.inf]
        n_folds, refit = len(self._problem.folds.splits), _REFIT_COST * self._problem.folds.refit
        fits = n_folds + refit
        share = _CANDIDATE_SHARE * math.sqrt(5 / min(fits, 5))
        fair = min(share * n_workers / fits, 0.3) * self._budget.seconds
        possible = 0.9 * seconds_left / (math.ceil(n_folds / n_workers) + refit)
        return [fair, possible] if fair < possible else [possible]

    def job(
        self, trial: Trial, fold: int | None, seconds_left: float, *, latency: bool
    ) -> tuple[FoldJob, float, Needs]:
        """The job, its expected seconds and its needs. With `latency`, the first fold measures that too."""
        plan, job = trial.plan, replace(trial.job(fold), measures_latency=latency and fold == 0)
        allowed = expected = plan.seconds
        if fold is None:
            trained = sum(min(len(split.train), plan.rows) for split in self._problem.folds.splits)
            rows = plan.rows if plan.sampled else len(self._problem.table)
            expected = trial.seconds / trained * rows
            allowed = 2 * max(expected, plan.seconds)
        elif self._budget.timed:  # A refit is never cut short: it would be worse than it was judged.
            expected = trial.seconds / len(trial.results) if trial.results else expected
            allowed = 1.6 * plan.seconds + 0.5
            job = replace(job, seconds=allowed, deadline=time.time() + max(seconds_left - 0.1, 0))
        slack = self._slack + _COMPILING_SLACK * streams(plan.candidate.family)
        return job, expected, Needs(_HUNG_FACTOR * max(allowed, expected) + slack, plan.memory)
