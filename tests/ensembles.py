"""Ensembles of chosen candidates, put together without a search."""

from dataclasses import replace
from functools import cache

import numpy as np

from automl.data import prepare
from automl.families import FAMILIES, TrainingSet
from automl.families.watches import RefitWatch
from automl.features import Step
from automl.predictor.members import Ensemble, Member, Stacker, stacker_inputs
from automl.predictor.output import Calibration, training_target
from automl.predictor.predictor import Predictor
from automl.search.evaluation import FoldJob
from automl.validation import Decision

from tables import KEYLESS, mixed_frame, posed, quick
from test_features import OPTIONS

_SMALL = {"rounds": 12, "trees": 4, "steps": 20, "width": 12, "iterations": 5, "min_data_per_group": 3}


class Doubling(Step):
    """A plug-in with no form in a graph."""

    options = ()

    @classmethod
    def fit(cls, table, recipe, supervision):
        return cls().applied_to(table)

    def transform(self, table):
        return replace(table, numbers=2 * table.numbers)


def with_step(predictor, step):
    """With `step` at the start of the first member's pipelines."""
    first, *others = predictor.ensemble.members
    fits = (replace(f, pipeline=replace(f.pipeline, steps=(step, *f.pipeline.steps))) for f in first.fits)
    members = (replace(first, fits=tuple(fits)), *others)
    return replace(predictor, ensemble=replace(predictor.ensemble, members=members))


def predictor_of(frame, *candidates, stacker=None, **arguments):
    """A member of two folds for each family and recipe, calibrated where there are classes."""
    problem, _, space = posed(frame, **arguments)
    rng, labels = np.random.default_rng(0), problem.labels

    def calibration():
        return None if labels.is_regression else Calibration(1.1, rng.normal(0, 0.1, labels.n_outputs))

    members = []
    for family, recipe in candidates:
        plain = space.families[family].candidate(_SMALL, {})
        candidate = replace(plain, recipe={**plain.recipe, **recipe})
        results = [FoldJob(candidate, 0, fold)(problem) for fold in range(2)]
        fits = tuple(result.fitted.at(result.curve.positions[-1]) for result in results)
        members.append(Member(family, fits, calibration()))
    ensemble = Ensemble(tuple(members), tuple(rng.dirichlet([5] * len(members))), calibration(), None)
    if stacker:
        trained, output = training_target(labels)
        predictions = [member.predict(problem.table) for member in members]
        x, start = stacker_inputs(output, ensemble.combine(predictions), predictions)
        parameters = space.families[stacker].candidate(_SMALL, {}).parameters
        path = FAMILIES[stacker].fit(
            TrainingSet(x, trained, 0, offset=start), parameters, RefitWatch(x, np.inf, 12)
        )
        ensemble = replace(ensemble, stacker=Stacker(path.at(12), output))
    dataset = prepare(frame, None, quick(**arguments)._request().roles)
    return Predictor(dataset.schema, dataset.target, labels.objective, ensemble, Decision())


@cache
def everything(task):
    """Every family and every feature option, with a stacker on top."""
    recipes = [("lightgbm", option) for option in OPTIONS]
    if task == "regression":
        targets = [{"target_transform": "log"}, {"target_transform": "sqrt"}]
    else:
        targets = [{"class_weight": "balanced"}]
    candidates = [*((name, {}) for name in KEYLESS), *recipes, *(("linear", target) for target in targets)]
    return predictor_of(
        mixed_frame(task, 200), *candidates, stacker="linear" if task == "binary" else "lightgbm"
    )
