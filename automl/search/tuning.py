"""Optuna, asked and told: one study per family, with feature choices among its parameters."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from automl.search.candidate import Candidate
from automl.search.domain import Domain
from automl.search.space import FamilySpace

_RANDOM_TRIALS = 3
_GUIDED_PROPOSALS = 2
_REFINING_SHARE = 0.85
_KEPT_SHARE = 0.6
_RANDOM_PROPOSALS = 6
# A suggestion takes time in proportion to the study, so a study keeps only its best and latest trials.
_MOST_TRIALS, _BEST_TRIALS, _LATEST_TRIALS = 300, 40, 110


@contextmanager
def quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def distributions(space: FamilySpace) -> dict[str, BaseDistribution]:
    return {key: _distribution(domain) for key, domain in space.searched.items()}


def searched_values(space: FamilySpace, candidate: Candidate) -> dict[str, Any]:
    """The nearest within the space, which a stored candidate may lie outside."""
    values = {**candidate.parameters, **candidate.recipe}
    return {key: domain.nearest(values.get(key, domain.default)) for key, domain in space.searched.items()}


def _distribution(domain: Domain) -> BaseDistribution:
    if domain.choices:
        return CategoricalDistribution(domain.choices)
    if isinstance(domain.default, int):
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log)
    return FloatDistribution(domain.low, domain.high, log=domain.log)


class Tuner:
    """One study for all families would starve those that trail, which an ensemble still needs."""

    def __init__(self, space: FamilySpace, seed: int) -> None:
        self._space, self._distributions = space, distributions(space)
        self._sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        self._rng = np.random.default_rng(seed)
        self._history: list[tuple[Candidate, float]] = []
        self._asked: dict[int, optuna.Trial] = {}
        self._study: optuna.Study | None = None
        self._studied = 0
        """How much of the history the study has."""

    def proposals(
        self, ticket: int, parent: Candidate | None = None, *, guided: bool = True
    ) -> Iterator[Candidate]:
        """For trial `ticket`. Asking for the next rejects the last, as a repeat or too dear.

        Unless `guided`, what is not kept of the parent is drawn at random, which is far quicker.
        """
        for _ in range(_GUIDED_PROPOSALS):
            kept = {}
            if parent and self._rng.random() < _REFINING_SHARE:
                # With few trials and many options, varying part of a proven candidate beats varying all.
                values = searched_values(self._space, parent)
                kept = {key: value for key, value in values.items() if self._rng.random() < _KEPT_SHARE}
            if guided:
                yield (candidate := self._ask(ticket, kept))
                self.tell(ticket, candidate, math.inf)
            else:
                yield self._drawn(kept)
        for _ in range(_RANDOM_PROPOSALS):
            yield self._drawn({})

    def tell(self, ticket: int, candidate: Candidate, loss: float) -> None:
        if self._study and ticket in self._asked:
            with quiet():
                self._study.tell(self._asked.pop(ticket), *_verdict(loss))
            self._history.insert(self._studied, (candidate, loss))
            self._studied += 1
        else:
            self._history.append((candidate, loss))
        if len(self._history) > _MOST_TRIALS:
            earlier, latest = self._history[:-_LATEST_TRIALS], self._history[-_LATEST_TRIALS:]
            self._history = sorted(earlier, key=lambda told: told[1])[:_BEST_TRIALS] + latest
            self._study, self._studied, self._asked = None, 0, {}

    def _ask(self, ticket: int, kept: dict[str, Any]) -> Candidate:
        if not self._study:
            with quiet():
                self._study = optuna.create_study(study_name=self._space.name, sampler=self._sampler)
        for candidate, loss in self._history[self._studied :]:
            (value, state), params = _verdict(loss), searched_values(self._space, candidate)
            self._study.add_trial(
                optuna.trial.create_trial(
                    state=state, value=value, params=params, distributions=self._distributions
                )
            )
        self._studied = len(self._history)
        if kept:
            self._study.enqueue_trial(kept)
        trial = self._asked[ticket] = self._study.ask(self._distributions)
        return self._space.candidate(trial.params, trial.params)

    def _drawn(self, kept: dict[str, Any]) -> Candidate:
        values = {key: domain.at(self._rng.random()) for key, domain in self._space.searched.items()} | kept
        return self._space.candidate(values, values)


def _verdict(loss: float) -> tuple[float | None, TrialState]:
    """An infinite loss is told as pruned, which steers the sampler away; a failure it would not see."""
    return (loss, TrialState.COMPLETE) if math.isfinite(loss) else (None, TrialState.PRUNED)
