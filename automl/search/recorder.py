"""Puts a search's results in its run folder as they arrive."""

import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace

from automl.errors import AutoMLWarning, InputError
from automl.predictor import archive
from automl.predictor.result import Result
from automl.search.case import Case, Request
from automl.search.conclusion import trial_row
from automl.search.driver import Search
from automl.search.materials import TrainingData, Validation
from automl.search.trial import Status, Trial
from automl.store import layout
from automl.store.folder import RunFolder
from automl.store.identity import identity
from automl.store.journal import Record
from automl.store.status import RunStatus

_DEFAULT_BOUND = 4 * 10**9
_TRIMMED_SHARE = 0.9
_STATUS_SECONDS = 1.0
# Saving the ensemble waits this many times what it takes, and this share of the run so far.
_SAVE_PATIENCE, _SAVE_SHARE = 30, 0.01
_BYTES_PER_SECOND = 300e6
_DASHBOARD_BATCH = 200
_DASHBOARD_SECONDS = 0.002


class Recorder:
    def __init__(self, folder: RunFolder, case: Case, request: Request, search: Search) -> None:
        self.folder, self._case, self._request, self._search = folder, case, request, search
        self._budget, self._standings = request.budget, search.standings
        table_bytes = sum(getattr(block, "nbytes", 0) for block in vars(case.dataset.table).values())
        self._bound = request.max_disk or max(_DEFAULT_BOUND, 4 * table_bytes)
        if self._bound < table_bytes:
            raise InputError(f"max_disk is {self._bound:,} bytes, but the data alone needs {table_bytes:,}.")
        budget, metric = request.budget, case.problem.scorer.name
        self._status = RunStatus(
            "running",
            metric,
            budget=budget.seconds,
            max_trials=budget.trials,
            max_latency_ms=request.max_latency_ms,
        )
        self._unlisted: list[Trial] = []
        """Not yet in the dashboard's file."""
        self._listed_any = self._warned = False
        self._saved_members: object = None
        self._status_due = self._save_due = self._save_seconds = 0.0

    def begin(self, automatic_folds: tuple[int, int]) -> None:
        case = self._case
        header = {
            "identity": identity(case.dataset, case.problem),
            "automatic_folds": automatic_folds,
            "plugins": case.problem.toolkit.own,
            "arguments": archive.shown_arguments(case.arguments),
        }
        self.folder.begin(header, TrainingData.of(case))
        self._unlisted = list(self._standings.trials.values())
        self._write_status()
        self._search.on_result.append(self._on_result)
        self._search.on_refit.append(self._on_refit)
        self._search.on_turn.append(self._on_turn)

    def end(self, result: Result, *, finished: bool) -> None:
        self._save(result)
        self._list(len(self._unlisted))
        self._trim()
        self._status = replace(self._status, state="finished" if finished else "stopped")
        self._write_status()

    def _on_result(self, trial: Trial) -> None:
        """The journal line goes last: it is what records the result."""
        if trial.status is Status.COMPLETE:
            validation = Validation(tuple(trial.predictions), trial.calibration)
            self.folder.write_trial(layout.PREDICTIONS, trial.number, validation)
            self.folder.write_trial(layout.MODELS, trial.number, tuple(trial.fold_fits.items()))
        self._write_record(trial)
        self._unlisted.append(trial)

    def _on_refit(self, trial: Trial) -> None:
        if trial.fits:
            self.folder.write_trial(layout.REFITS, trial.number, trial.fits)
        self._write_record(trial)

    def _write_record(self, trial: Trial) -> None:
        plan, row = trial.plan, trial_row(trial, self._case)
        self.folder.write_record(
            Record(row, bool(trial.candidate.name), trial.loss, plan.rows, plan.seconds, trial.budget)
        )

    def _on_turn(self) -> None:
        self._trim()
        if (now := self._budget.elapsed()) < self._status_due:
            return
        members = [(t.number, weight, bool(t.fits)) for t, weight in self._standings.members().items()]
        in_time = self._search.seconds_left() > 2 * self._save_seconds + _STATUS_SECONDS
        if members != self._saved_members and now >= self._save_due and in_time and self._standings.has_model:
            started = time.monotonic()
            self._save(self._search.conclude())
            self._saved_members, self._save_seconds = members, time.monotonic() - started
            self._save_due = now + max(_SAVE_PATIENCE * self._save_seconds, _SAVE_SHARE * now)
        if self._standings.has_model:  # listing imports Optuna, which must not delay the first model
            self._list(_DASHBOARD_BATCH)
        self._write_status()
        self._status_due = self._budget.elapsed() + _STATUS_SECONDS
        members_bytes = sum(self.folder.trial_size(number) for number, _, _ in members)
        self._search.reserved_seconds = (
            0.05 + members_bytes / _BYTES_PER_SECOND + _DASHBOARD_SECONDS * len(self._unlisted)
        )

    def _save(self, result: Result) -> None:
        self.folder.write_model(result)
        self._status = replace(
            self._status, score=result.score, members=len(result.predictor.ensemble.members)
        )

    def _write_status(self) -> None:
        status = replace(self._status, elapsed=self._budget.elapsed(), disk_bytes=self.folder.size)
        trials, failed = len(self._standings.trials), len(self._standings.failed)
        self.folder.write_status(replace(status, trials=trials, failed=failed))

    def _list(self, most: int) -> None:
        from automl.search.dashboard import dashboard_lines

        if batch := self._unlisted[:most]:
            afresh, scorer = not self._listed_any, self._case.problem.scorer
            began = time.time() - self._budget.elapsed()
            lines = dashboard_lines(self._search.space, scorer, batch, began, with_studies=afresh)
            self.folder.write_dashboard(lines, afresh=afresh)
            self._unlisted, self._listed_any = self._unlisted[most:], True

    def _trim(self) -> None:
        """Leaves room for the ensemble's next draft."""
        room = self._bound - self.folder.size_of(layout.MODEL)
        if self.folder.size <= room:
            return
        for part, number in self._dispensable():
            self.folder.remove_trial(part, number)
            if self.folder.size <= _TRIMMED_SHARE * room:
                return
        if self.folder.size > self._bound and not self._warned:
            self._warned = True
            warnings.warn(
                f"The run folder exceeds max_disk: the data, the journal and the ensemble alone take "
                f"{self.folder.size:,} bytes.",
                AutoMLWarning,
                stacklevel=1,
            )

    def _dispensable(self) -> Iterator[tuple[str, int]]:
        """Outclassed candidates' models, then their predictions, then the models of others; worst first."""
        trials = self._standings.trials
        contenders = {trial.number for trial in self._standings.contenders()}
        members = {trial.number for trial in self._standings.members()}

        def files(parts: tuple[str, ...], *, contending: bool) -> list[tuple[str, int]]:
            found = [(part, number) for part in parts for number in self.folder.stored_numbers(part)]
            found = [f for f in found if (f[1] in contenders) == contending and f[1] not in members]
            return sorted(found, key=lambda f: -(trials[f[1]].loss if f[1] in trials else math.inf))

        yield from files((layout.MODELS, layout.REFITS), contending=False)
        yield from files((layout.PREDICTIONS,), contending=False)
        yield from files((layout.MODELS, layout.REFITS), contending=True)
