"""Ensembles of recorded candidates, judged by cross-fitted selection."""

from collections.abc import Iterable, Sequence

import numpy as np

from automl.ensemble.blending import Blender
from automl.ensemble.selection import forward_selection, mixing_gain
from benchmarks.portfolio.library import Library, switched_on

FIRST = "quick_lightgbm"


class Replay:
    """One data set. Losses are log loss or RMSE."""

    def __init__(self, library: Library) -> None:
        problem = library.problem
        self.name, self.traits, self.records = library.name, library.traits, library.records()
        self.options = {candidate.name: switched_on(candidate) for candidate in library.candidates}
        self.blender = Blender(problem.labels, problem.scorer, problem.folds, problem.seed)
        self._guide = problem.guide(problem.folds.validated)
        self._projections = {
            name: self._guide.project(r.entry.prediction) for name, r in self.records.items()
        }
        self._gains: dict[frozenset[str], dict[str, float]] = {}

    def loss(self, names: Iterable[str]) -> float:
        entries = [self.records[name].entry for name in names if name in self.records]
        loss = self._guide.loss_of(self.blender.cross_fitted(entries))
        return loss**0.5 if self.traits.is_regression else loss

    def within(self, names: Sequence[str], seconds: float) -> list[str]:
        """The start of an order that fits in this much CPU time."""
        names = [name for name in names if name in self.records]
        spent = np.cumsum([self.records[name].seconds for name in names])
        return names[: max(int(np.searchsorted(spent, seconds)), 1)]

    def gains(self, chosen: Sequence[str]) -> dict[str, float]:
        """The share of the loss that mixing each other candidate into the blend of `chosen` would save."""
        key = frozenset(chosen).intersection(self.records)
        if key not in self._gains:
            members = [self._projections[name] for name in sorted(key)]
            blend = np.average(members, axis=0, weights=forward_selection(self._guide, members))
            # A gain in squared error is twice the gain in its root.
            unit = 0.5 if self.traits.is_regression else 1
            self._gains[key] = {
                n: unit * mixing_gain(self._guide, blend, p) for n, p in self._projections.items()
            }
        return self._gains[key]
