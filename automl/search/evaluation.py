"""The job that every worker runs: one candidate on one fold."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.container import check_storable
from automl.data.keys import Key
from automl.families import FAMILIES, Path, TrainingSet
from automl.families.watches import Curve, RefitWatch, TimedWatch, ValidationWatch
from automl.features import Pipeline, Supervision, as_matrix
from automl.features.keyed import keys_first
from automl.features.sampling import varies
from automl.labels import Labels
from automl.predictor.latency import row_milliseconds
from automl.predictor.members import Ensemble, Fitted, Member
from automl.predictor.output import Output, training_target
from automl.problem import CACHE_BYTES, Problem
from automl.search.candidate import Candidate
from automl.search.spare_rows import widened
from automl.validation.queries import grouped_order

_ENCODING_SPLITS = 5


@dataclass(frozen=True)
class FittedPath:
    pipeline: Pipeline
    path: Path
    output: Output
    keys: tuple[Key, ...] = ()

    def at(self, position: int) -> Fitted:
        return Fitted(self.pipeline, self.path.at(position), self.output, self.keys)


@dataclass(frozen=True)
class FoldResult:
    curve: Curve
    """A refit's has positions only."""
    fitted: FittedPath | None
    """Where the candidate will be refitted on all rows, only the last fold has one, for explanations."""
    feature_seconds: float
    training_seconds: float
    milliseconds: float | None = None
    """For one row at the end of the path, if the job was asked to measure it."""


@dataclass(frozen=True)
class _Features:
    pipeline: Pipeline
    train: Floats
    watched: Floats
    n_categories: int

    @property
    def nbytes(self) -> int:
        return self.train.nbytes + self.watched.nbytes


@dataclass(frozen=True)
class FoldJob:
    candidate: Candidate
    number: int
    """The trial's, from which its seeds derive."""
    fold: int | None
    """None refits on all rows, up to `position`."""
    position: int = 0
    most_rows: int | None = None
    seconds: float = math.inf
    deadline: float = math.inf
    """As `time.time()`. Training ends at this or after `seconds`, whichever comes first."""
    measures_latency: bool = False

    def __call__(self, problem: Problem) -> FoldResult:
        layer = problem.toolkit.layer
        return layer.evaluate(self, problem) if layer else self.run(problem)

    def run(self, problem: Problem) -> FoldResult:
        problem.toolkit.families[self.candidate.family].warm_up()
        started = time.time()
        deadline = min(self.deadline, started + self.seconds)
        fold_seed = _seed(problem.seed, len(problem.folds.splits) if self.fold is None else self.fold)
        train, valid = self._rows(problem, fold_seed)
        recipe, family = self.candidate.recipe, problem.toolkit.families[self.candidate.family]
        truth = problem.labels.take(train)
        labels, output = training_target(
            truth, recipe["target_transform"], recipe["class_weight"] == "balanced"
        )
        features = self._features(problem, train, valid, labels, fold_seed)
        keys = family.keys(problem.table.keys, self.candidate.parameters)
        features = replace(
            features,
            train=keys_first(keys, problem.table, features.train, train),
            watched=keys_first(keys, problem.table, features.watched, valid),
        )
        if (labels.y == labels.y[0]).all() or not varies(features.train):
            family = FAMILIES["prior"]  # there is nothing to learn, and some libraries refuse to try
        if not family.follows_objective:
            output = replace(output, link="identity")

        def predict(scores: Floats) -> Prediction:
            return output.prediction(scores).astype(np.float64 if labels.is_regression else np.float32)

        watch: TimedWatch
        if self.fold is None:
            watch = RefitWatch(features.watched, deadline, self.position)
        else:
            watch = ValidationWatch(features.watched, deadline, predict, problem.guide(valid))
        prepared = time.time()
        data = TrainingSet(features.train, labels, _seed(fold_seed, self.number), features.n_categories)
        data = replace(
            data,
            n_keys=len(keys),
            split=lambda rows: problem.folds.inner(train[rows], _ENCODING_SPLITS, fold_seed),
        )
        path = family.fit(data, self.candidate.parameters, watch)
        fitted = FittedPath(features.pipeline, path, output, keys)
        trained, last = time.time(), watch.curve.positions[-1]
        if problem.toolkit.own:  # better to fail a trial than the save after a night's search
            check_storable(fitted.at(last))
        return FoldResult(
            watch.curve,
            fitted if self.fold in (None, len(problem.folds.splits) - 1) or not problem.folds.refit else None,
            prepared - started,
            trained - prepared,
            row_milliseconds(alone(fitted.at(last)), problem.table) if self.measures_latency else None,
        )

    def _rows(self, problem: Problem, seed: int) -> tuple[Ints, Ints]:
        train: Ints
        valid: Ints
        if self.fold is None:
            train, valid = np.arange(len(problem.table)), np.arange(1)
        else:
            train, valid = problem.folds.splits[self.fold].train, problem.folds.splits[self.fold].valid
        if self.most_rows is None or len(train) <= self.most_rows:
            return train, valid
        times, queries = problem.folds.structure.times, problem.labels.queries
        rng = np.random.default_rng(seed)
        order = rng.permutation(train) if queries is None else train[grouped_order(queries[train], rng)]
        if times is not None:
            order = order[np.argsort(-times[order], kind="stable")]
        return np.sort(order[: self.most_rows]), valid

    def _features(self, problem: Problem, train: Ints, valid: Ints, labels: Labels, seed: int) -> _Features:
        key = (frozenset(self.candidate.recipe.items()), self.fold, len(train))
        if key in problem.cache:
            return problem.cache[key]
        supervision = Supervision(
            labels,
            seed,
            lambda: problem.folds.inner(train, _ENCODING_SPLITS, seed),
            partial(widened, problem, self.fold, train),
        )
        rows = slice(None) if len(train) == len(problem.table) else train  # a slice copies nothing
        pipeline, table = Pipeline.fit(
            problem.table.take(rows), self.candidate.recipe, supervision, problem.toolkit.steps
        )
        watched = pipeline.matrix(problem.table.take(valid))
        features = _Features(pipeline, as_matrix(table), watched, len(table.code_counts))
        if features.nbytes <= CACHE_BYTES // 2:
            problem.cache[key] = features
        return features


def alone(fit: Fitted) -> Ensemble:
    return Ensemble((Member("", (fit,), None),), (1.0,), None, None)


def _seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0] >> 2)
