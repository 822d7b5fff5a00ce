"""One streamed file, from its sample to the workers that search it."""

import math
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from automl.data import Dataset, Schema, prepare
from automl.data.again import prepare_again
from automl.data.files.table_file import TableFile
from automl.problem import Problem
from automl.problems.streaming.buckets import with_buckets
from automl.problems.streaming.routing import Router
from automl.problems.streaming.rows import FileRows
from automl.problems.streaming.sample import Sample
from automl.search.case import Request
from automl.search.streamed import streams
from automl.validation.custom import UserMetric
from automl.workers import Workers

_SAMPLING_SHARE = 0.4
_SAMPLE_CELLS, _CELLS_PER_SECOND = 10_000_000, 170_000


class Stream:
    def __init__(
        self, file: TableFile, request: Request, sample_rows: int | None, announce: Callable[[str], None]
    ) -> None:
        self._file, self._request, self._sample_rows, self._announce = file, request, sample_rows, announce
        self._router: Router | None = None

    def dataset(self) -> Dataset:
        budget, roles = self._request.budget, self._request.roles
        self._sample = self._reading(budget.seconds, Schema(()))
        return self._streamed(prepare(self._file, None, roles, reading=self._sample))

    def dataset_again(self, schema: Schema) -> Dataset:
        """A refit has no time budget."""
        roles, sample = self._request.roles, self._reading(math.inf, schema)
        frame, _ = sample.typed(sample.whole(), {column.name: column.kind for column in schema}, roles.target)
        sample.warn()
        self._sample = sample
        return self._streamed(prepare_again(schema, frame, None, roles))

    def beside(self, workers: Workers) -> Workers:
        self._router = Router(workers, self._rows, self._announce)
        return self._router

    def status(self) -> str:
        return self._router.status() if self._router else ""

    def _reading(self, seconds: float, fitted: Schema) -> Sample:
        roles, seed = self._request.roles, self._request.seed
        deadline = self._request.budget.started + _SAMPLING_SHARE * seconds
        # Typing a full sample would use up a short budget. A run folder's must suit a later budget too.
        cells = _SAMPLE_CELLS if self._request.run_dir else min(_SAMPLE_CELLS, _CELLS_PER_SECOND * seconds)
        # The user's own metrics and estimators may take no weights.
        may_weigh = not (
            isinstance(self._request.metric.definition, UserMetric)
            or self._request.space.toolkit.own_families
        )
        return Sample(
            self._file,
            roles,
            self._sample_rows,
            seed,
            deadline,
            self._announce,
            fitted,
            cells=int(cells),
            may_weigh=may_weigh,
        )

    def _streamed(self, dataset: Dataset) -> Dataset:
        rows = self._sample.n_rows
        note = (
            f"Streaming {rows:,} rows through the online families. "
            f"The others train on a sample of {dataset.frame_rows:,}, part of which validates all."
        )
        if any(map(streams, self._request.space.families)):
            dataset = with_buckets(dataset, rows)
        else:
            note = f"No online family is searched, so only {dataset.frame_rows:,} of {rows:,} rows are used."
        self._dataset = replace(dataset, streamed_rows=rows, notes=(*dataset.notes, note))
        pa.default_memory_pool().release_unused()  # the sample's text
        if self._sample.weights is None:
            return self._dataset
        weight = self._sample.weights[dataset.kept_rows] * (1 if dataset.weight is None else dataset.weight)
        return replace(self._dataset, weight=weight)

    def _rows(self, problem: Problem) -> FileRows:
        return FileRows(self._sample, self._dataset, self._request.roles, problem.folds)
