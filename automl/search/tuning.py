"""Optuna, asked and told: one study per family, with feature choices among its parameters."""

import math
from collections.abc import Iterator, Mapping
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


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def _distribution(domain: Domain) -> BaseDistribution:
    if domain.choices:
        return CategoricalDistribution(domain.choices)
    if isinstance(domain.default, int):
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log)
    return FloatDistribution(domain.low, domain.high, log=domain.log)


class Tuner:
    """One study for all families would starve those that trail, which an ensemble still needs."""

    def __init__(self, space: FamilySpace, seed: int) -> None:
        self._space = space
        domains: Mapping[str, Domain] = {**space.parameters, **space.features}
        self._distributions = {key: _distribution(d) for key, d in domains.items() if not d.is_fixed}
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        self._rng = np.random.default_rng(seed)
        self._random = optuna.samplers.RandomSampler(seed)
        with _quiet():
            self._study = optuna.create_study(study_name=space.name, sampler=sampler)
        self._asked: dict[Any, optuna.Trial] = {}

    def proposals(self, ticket: int, parent: Candidate | None = None) -> Iterator[Candidate]:
        """For trial `ticket`. Asking for the next rejects the last, as a repeat or too dear."""
        for _ in range(_GUIDED_PROPOSALS):
            if parent and self._rng.random() < _REFINING_SHARE:
                # With few trials and many options, varying part of a proven candidate beats varying all.
                kept = {k: v for k, v in self._values(parent).items() if self._rng.random() < _KEPT_SHARE}
                self._study.enqueue_trial(kept)
            trial = self._asked[ticket] = self._study.ask(self._distributions)
            yield (candidate := self._space.candidate(trial.params, trial.params))
            self.tell(ticket, candidate, math.inf)
        for _ in range(_RANDOM_PROPOSALS):
            values = {
                key: self._random.sample_independent(self._study, trial, key, distribution)  # type: ignore[arg-type]
                for key, distribution in self._distributions.items()
            }
            yield self._space.candidate(values, values)

    def tell(self, ticket: int, candidate: Candidate, loss: float) -> None:
        """An infinite loss is told as pruned, which steers the sampler away; a failure it would not see."""
        value, state = (loss, TrialState.COMPLETE) if math.isfinite(loss) else (None, TrialState.PRUNED)
        if ticket in self._asked:
            with _quiet():
                self._study.tell(self._asked.pop(ticket), value, state)
            return
        params = self._values(candidate)
        self._study.add_trial(
            optuna.trial.create_trial(
                state=state, value=value, params=params, distributions=self._distributions
            )
        )

    def _values(self, candidate: Candidate) -> dict[str, Any]:
        values = {**candidate.parameters, **candidate.recipe}
        return {key: values[key] for key in self._distributions}
