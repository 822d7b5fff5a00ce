"""The data and the candidates behind a model, from which other models can be made."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from automl import container
from automl.arrays import Prediction
from automl.data import Dataset
from automl.errors import ModelFileError
from automl.predictor.output import Calibration
from automl.search.candidate import Candidate
from automl.search.case import Case
from automl.search.planning import Plan
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.storable import storable
from automl.store import journal, layout
from automl.validation import Folds, Objective


@storable("training_data")
@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    folds: Folds
    seed: int
    objective: Objective
    """What the models were trained for."""

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(case.dataset, case.problem.folds, case.problem.seed, case.problem.labels.objective)


@storable("validation")
@dataclass(frozen=True)
class Validation:
    """Of one complete trial."""

    predictions: tuple[Prediction, ...]
    calibration: Calibration | None


class Materials(ABC):
    @abstractmethod
    def data(self) -> TrainingData: ...

    @abstractmethod
    def trials(self) -> Iterator[Trial]:
        """New objects, with what predictions are left but no models."""

    @abstractmethod
    def has_models(self, trial: Trial, folds: Folds) -> bool: ...

    @abstractmethod
    def fetch_models(self, trial: Trial, folds: Folds) -> None:
        """Give the trial its models, where they are left."""


@dataclass(frozen=True)
class InMemory(Materials):
    training_data: TrainingData
    originals: Mapping[int, Trial]

    @classmethod
    def of(cls, case: Case, standings: Standings) -> Self:
        return cls(TrainingData.of(case), standings.trials)

    def data(self) -> TrainingData:
        return self.training_data

    def trials(self) -> Iterator[Trial]:
        return (replace(trial, fits=(), fold_fits={}, results={}) for trial in self.originals.values())

    def has_models(self, trial: Trial, folds: Folds) -> bool:
        return bool(self.originals[trial.number].fits)

    def fetch_models(self, trial: Trial, folds: Folds) -> None:
        trial.fits, trial.fold_fits = (
            self.originals[trial.number].fits,
            self.originals[trial.number].fold_fits,
        )


@dataclass(frozen=True)
class InFolder(Materials):
    path: Path
    identity: Mapping[str, Any]
    trusted: Collection[str]

    @classmethod
    def open(cls, path: Path, trusted: Collection[str]) -> Self:
        return cls(path.absolute(), layout.read_header(path)["identity"], trusted)

    def data(self) -> TrainingData:
        if layout.read_header(self.path)["identity"] != self.identity:
            raise ModelFileError(f"{self.path} now holds another search than the one that made this model.")
        return container.read(self.path / layout.DATA, "data")

    def trials(self) -> Iterator[Trial]:
        for record in journal.read(self.path / layout.JOURNAL):
            trial = _trial(record)
            if trial.status is Status.COMPLETE and (stored := self._read(layout.PREDICTIONS, trial)):
                trial.predictions, trial.calibration = list(stored.predictions), stored.calibration
            yield trial

    def has_models(self, trial: Trial, folds: Folds) -> bool:
        parts = [layout.REFITS] if trial.needs_refit(folds) else [layout.REFITS, layout.MODELS]
        return any(layout.trial_file(self.path, part, trial.number).exists() for part in parts)

    def fetch_models(self, trial: Trial, folds: Folds) -> None:
        trial.fold_fits = dict(self._read(layout.MODELS, trial) or ())
        own = () if trial.needs_refit(folds) else tuple(trial.fold_fits.values())
        trial.fits = own or self._read(layout.REFITS, trial) or ()

    def _read(self, part: str, trial: Trial) -> Any:
        """None for a file that the disk bound removed or that is damaged: the run does without it."""
        with suppress(FileNotFoundError, ModelFileError):
            return container.read(layout.trial_file(self.path, part, trial.number), part, self.trusted)


def _trial(record: journal.Record) -> Trial:
    row = record.row
    candidate = Candidate.of(row, row.name if record.in_portfolio else "")
    return Trial(
        row.number,
        Plan(candidate, record.rows, row.sampled_rows is not None, record.planned_seconds),
        Status(row.status),
        seconds=row.seconds,
        finished_at=row.finished_at,
        error=row.error,
        position=row.position,
        loss=record.loss,
        score=row.score,
        budget=record.budget,
    )
