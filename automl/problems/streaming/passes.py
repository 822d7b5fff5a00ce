"""Takes an online candidate once through every row, on the machine that has the file."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from automl.arrays import Array, Floats
from automl.errors import InputError
from automl.families import Shape, Snapshots, TrainingSet
from automl.families.losses import row_losses
from automl.families.online import Learner, OnlineFamily
from automl.families.online.base import POSITIONS_PER_PASS
from automl.families.watches import Curve
from automl.features import Pipeline, Supervision, as_matrix
from automl.features.sampling import spread
from automl.labels import Labels
from automl.predictor.latency import row_milliseconds
from automl.predictor.output import training_target
from automl.problem import Problem
from automl.problems.streaming.ahead import read_ahead
from automl.problems.streaming.likeness import Likeness
from automl.problems.streaming.rows import FileRows, Part
from automl.problems.streaming.scratch import folder_with_room
from automl.problems.streaming.spool import Spool
from automl.search.evaluation import FittedPath, FoldJob, FoldResult, alone
from automl.search.streamed import streamed_recipe

_EXAMPLE_ROWS = 100_000
_COST_MARGIN = 1.3
# Of the time for learning: scoring the validation rows takes the rest.
_LEARNING_SHARE = 0.9


@dataclass
class Meter:
    """How one stage of the stream is going."""

    name: str
    rows: int = 0
    started: float = field(default_factory=time.monotonic)
    loss: float = 0.0
    weight: float = 0.0

    def __str__(self) -> str:
        rate = self.rows / max(time.monotonic() - self.started, 1e-9)
        loss = f", progressive loss {self.loss / self.weight:.5g}" if self.weight else ""
        return f"{self.name}: {self.rows:,} rows, {rate:,.0f} rows/s{loss}"


class Passes:
    """Rows are typed once, into two spools: those that may train before validation, and the withheld."""

    def __init__(
        self, problem: Problem, rows: FileRows, say: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._problem, self._rows, self._say, self._warn = problem, rows, say, warn
        (self._fold,), seed = problem.folds.splits, problem.seed
        self._truth = problem.labels.take(self._fold.train)
        self._scale = training_target(self._truth)[1].scale
        self._mean_weight = float(_weights(self._truth).mean())
        self._examples = spread(len(self._truth), _EXAMPLE_ROWS)
        supervision = Supervision(self._truth.take(self._examples), seed, list)
        examples = problem.table.take(self._fold.train[self._examples])
        self._pipeline, table = Pipeline.fit(examples, streamed_recipe(), supervision)
        self._x, self._n_categories = as_matrix(table), len(table.code_counts)
        width = self._x.shape[1] + 2
        folder = folder_with_room(4 * width * rows.total)
        self._training, self._withheld = (Spool(width, seed, folder) for _ in range(2))
        self._likeness = Likeness(rows.sampled_targets, is_regression=self._truth.is_regression)
        self._sampled: tuple[int, int] | None = None
        """How many of each spool's first rows are the sample."""
        self._parts, self._is_typed = rows.other_parts(), False
        self._failure: Exception | None = None
        self.meter: Meter | None = None

    def run(self, job: FoldJob, stopped: Event) -> tuple[FoldResult, FoldResult]:
        """The model that validation judges, and the same after it has gone on through the withheld rows."""
        family, parameters = self._problem.toolkit.families[job.candidate.family], job.candidate.parameters
        assert isinstance(family, OnlineFamily)
        name, began = job.candidate.name or f"{family.name}_{job.number}", time.time()
        family.warm_up()
        if stopped.is_set():
            raise CancelledError

        def is_time_to_learn() -> bool:
            shape = Shape(self._rows.done, self._x.shape[1], self._truth.n_outputs)
            return (
                stopped.is_set() or time.time() + _COST_MARGIN * family.cost(shape, parameters) > job.deadline
            )

        self._type_rows(is_time_to_learn)
        n_training, n_withheld = self._usable_rows()
        typed, total = time.time(), n_training + n_withheld
        labels, output = training_target(
            self._truth, balanced=job.candidate.recipe["class_weight"] == "balanced"
        )
        output = output if family.follows_objective else replace(output, link="identity")
        data = TrainingSet(
            self._x, labels.take(self._examples), self._problem.seed + job.number, self._n_categories
        )
        learner, self.meter = family.learner(data, parameters, max(total, 1)), Meter(name)

        def learned(spool: Spool, rows: int, share_of_time: float) -> FittedPath:
            if stopped.is_set():
                raise CancelledError
            until = time.time() + share_of_time * (job.deadline - time.time())
            with closing(read_ahead(spool.batches(rows))) as batches:
                self._learn(learner, batches, labels, lambda: stopped.is_set() or time.time() > until)
            return FittedPath(self._pipeline, Snapshots(models={POSITIONS_PER_PASS: learner.model()}), output)

        validated = learned(self._training, n_training, _LEARNING_SHARE * (n_training + 1) / (total + 1))
        fitted = validated.at(POSITIONS_PER_PASS)
        prediction = fitted.predict(self._problem.table.take(self._fold.valid))
        if not np.isfinite(prediction).all():
            raise FloatingPointError("Training diverged: some predictions are not finite.")
        curve = Curve(
            [POSITIONS_PER_PASS], [prediction if labels.is_regression else prediction.astype(np.float32)]
        )
        final = learned(self._withheld, n_withheld, 1.0)
        self._say(f"Streamed {self.meter}.")
        if self.meter.rows < total or not self._is_typed:
            self._warn(
                f"There was time for {name} to learn only {self.meter.rows:,} of {self._rows.total:,} rows. "
                "Raise time_budget."
            )
        milliseconds = row_milliseconds(alone(fitted), self._problem.table) if job.measures_latency else None
        return (
            FoldResult(curve, validated, typed - began, time.time() - typed, milliseconds),
            FoldResult(Curve([POSITIONS_PER_PASS]), final, 0.0, 0.0),
        )

    def close(self) -> None:
        for resource in (self._parts, self._training, self._withheld):
            resource.close()

    def _usable_rows(self) -> tuple[int, int]:
        """Of each spool. The start of a file sorted by its target would undo what the sample teaches."""
        assert self._sampled
        is_even = self._is_typed or self._likeness.holds
        return (self._training.rows, self._withheld.rows) if is_even else self._sampled

    def _type_rows(self, should_stop: Callable[[], bool]) -> None:
        """Go on from where an earlier candidate had to stop."""
        if self._failure:
            raise self._failure
        if self._is_typed:
            return
        self.meter, before = Meter("typing"), self._rows.done
        try:
            if not self._sampled:
                for part in self._rows.sampled_parts():
                    self._spool(part)
                self._sampled = self._training.rows, self._withheld.rows
            for part in self._parts:
                self._spool(part)
                self._likeness.add(part.y)
                self.meter.rows = self._rows.done - before
                if self._rows.done < self._rows.total and should_stop():
                    return
        except Exception as error:
            self._failure = error
            raise
        self._is_typed = True
        if message := self._rows.stray_warning():
            self._warn(message)

    def _spool(self, part: Part) -> None:
        """A row is its features, its target on the scale of training, and its weight."""
        if not len(part.y):
            return
        rows = np.empty((len(part.y), self._x.shape[1] + 2), np.float32)
        rows[:, :-2] = self._pipeline.matrix(part.table)
        with np.errstate(all="ignore"):
            truth = replace(self._truth, y=self._truth.objective.to_model_scale(part.y), weight=part.weight)
            rows[:, -2] = self._scale.forward(truth.y) if self._scale else truth.y
            rows[:, -1] = _weights(truth) / self._mean_weight
        is_wrong = ~np.isfinite(rows[:, -2:]).all(axis=1) | ((part.y < 0) & (truth.link == "log"))
        if is_wrong.any():
            raise InputError(f"The target has the value {part.y[is_wrong][0]}, which the metric cannot take.")
        for spool, chosen in ((self._training, ~part.is_withheld), (self._withheld, part.is_withheld)):
            spool.add(rows[chosen], None if part.times is None else part.times[chosen])

    def _learn(
        self, learner: Learner, batches: Iterable[Floats], like: Labels, should_stop: Callable[[], bool]
    ) -> None:
        """`like` are the sample's labels as they are trained on, with any class weights."""
        meter, class_weights = self.meter, _class_weights(self._truth, like)
        assert meter
        for batch in batches:
            y: Array = batch[:, -2] if class_weights is None else batch[:, -2].astype(np.int32)
            weight = batch[:, -1] * (1 if class_weights is None else class_weights[y])
            labels = replace(like, y=y, weight=weight)
            scores = learner.learn(batch[:, :-2], labels)
            meter.loss += float(row_losses(labels, scores, labels.matrix) @ weight)
            meter.weight, meter.rows = meter.weight + float(weight.sum()), meter.rows + len(y)
            if should_stop():
                return


def _weights(labels: Labels) -> Floats:
    """Not brought to a mean of one, which would differ from part to part."""
    weight = np.ones(len(labels)) if labels.weight is None else labels.weight
    return weight / np.abs(labels.y) if labels.objective.relative else weight


def _class_weights(truth: Labels, trained: Labels) -> Floats | None:
    if truth.is_regression:
        return None
    before, after = (
        np.bincount(truth.y, each.unit_weight, max(truth.n_outputs, 2)) for each in (truth, trained)
    )
    return np.divide(after, before, out=np.ones(len(before)), where=before > 0)
