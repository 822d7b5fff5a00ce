"""The trials as an Optuna journal, for optuna-dashboard. The search never reads it back."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import optuna
from optuna.storages.journal import BaseJournalBackend, JournalStorage
from optuna.trial import TrialState

from automl.search.space import Space
from automl.search.trial import Status, Trial
from automl.search.tuning import distributions, quiet, searched_values
from automl.validation import Scorer


class _Lines(BaseJournalBackend):
    def __init__(self) -> None:
        self.lines: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self.lines[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.lines += logs


def dashboard_lines(
    space: Space, scorer: Scorer, trials: Sequence[Trial], began: float, *, with_studies: bool
) -> list[dict[str, Any]]:
    """Each batch has a storage of its own, since a lasting one would keep every trial in memory."""
    storage = JournalStorage(backend := _Lines())
    direction = [optuna.study.StudyDirection["MAXIMIZE" if scorer.greater_is_better else "MINIMIZE"]]
    with quiet():
        studies = {name: storage.create_new_study(direction, name) for name in space.families}
    first = 0 if with_studies else len(backend.lines)
    for trial in trials:
        if family := space.families.get(trial.candidate.family):
            scored = trial.status is Status.COMPLETE and math.isfinite(trial.score)
            unscored = TrialState.FAIL if trial.status is Status.FAILED else TrialState.PRUNED
            template = optuna.trial.create_trial(
                state=TrialState.COMPLETE if scored else unscored,
                value=trial.score if scored else None,
                params=searched_values(family, trial.candidate),
                distributions=distributions(family),
                user_attrs={"name": trial.name, "metric": scorer.name, "error": trial.error},
            )
            template.datetime_start = datetime.fromtimestamp(began + trial.finished_at - trial.seconds)
            template.datetime_complete = datetime.fromtimestamp(began + trial.finished_at)
            storage.create_new_trial(studies[family.name], template)
    return backend.lines[first:]
