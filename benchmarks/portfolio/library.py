"""Out-of-fold predictions and CPU seconds of a pool of candidates, cached on disk."""

import argparse
import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from automl.data import Roles, prepare
from automl.ensemble.blending import Entry
from automl.problem import Problem
from automl.search.budget import Budget
from automl.search.candidate import Candidate
from automl.search.case import Draft, Request
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.planning import Plan, Planner
from automl.search.relevance import narrowed
from automl.search.shipped import default_recipe
from automl.search.space import load_space
from automl.search.trial import Trial
from automl.validation import parse_metric
from automl.workers import Workers
from benchmarks.datasets import find_datasets, read_problem

SPACES = Path(__file__).parents[2] / "search_spaces"
FOLDS = 5
# Folds are dropped once this many rows are validated: more would cost time and add little.
_ENOUGH_ROWS = 3500


@dataclass(frozen=True)
class Record:
    entry: Entry
    loss: float
    seconds: float
    """CPU time for all five folds."""
    position: int
    planned_seconds: float


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", help="folders of data sets")
    parser.add_argument("--pool", type=Path, default=SPACES / "portfolio.toml")
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / "output" / "library")
    parser.add_argument("--fold-seconds", type=float, default=3.0, help="the most that one fit may take")
    return parser


def libraries(arguments: argparse.Namespace) -> Iterator["Library"]:
    for parent in arguments.data:
        for folder in find_datasets(parent):
            yield Library(folder, arguments.pool, arguments.cache, arguments.fold_seconds)


class Library:
    """One data set's records. Each candidate is fitted to `fold_seconds` as a search would fit it."""

    def __init__(self, folder: Path, pool: Path, cache: Path, fold_seconds: float) -> None:
        about = read_problem(folder)
        roles = Roles(target=about.target, task=about.task, group=about.group)
        request = Request(parse_metric(None), roles, load_space(None, pool), Budget.start(None, 1), FOLDS)
        dataset = prepare(pd.read_parquet(folder / "train.parquet"), None, roles)
        case = Draft.of(request, dataset).posed(request, (FOLDS, 1))
        problem, self.traits = case.problem, case.traits
        splits = problem.folds.splits
        folds = replace(problem.folds, splits=splits[: 1 + _ENOUGH_ROWS // len(splits[0].valid)])
        self.name, self.problem = folder.name, replace(problem, folds=folds)
        space = narrowed(request.space, self.traits, problem.scorer.objective)
        self.candidates = [entry.candidate for entry in space.portfolio]
        self._planner = Planner(space, self.traits, max(len(fold.train) for fold in splits))
        self._folder, self._fold_seconds = cache / folder.name, fold_seconds

    def records(self, workers: Workers | None = None) -> dict[str, Record]:
        """By candidate name. With workers, what the cache lacks is computed first."""
        if workers:
            self._fill([c for c in self.candidates if not self._file(c).exists()], workers)
        records = {}
        for number, candidate in enumerate(self.candidates):
            if (file := self._file(candidate)).exists():
                with np.load(file) as saved:
                    entry = Entry(number, candidate.family, False, saved["prediction"])
                    records[candidate.name] = Record(entry, *saved["figures"].tolist())
        return records

    def _file(self, candidate: Candidate) -> Path:
        key = json.dumps([candidate.parameters, switched_on(candidate), self._fold_seconds], sort_keys=True)
        return self._folder / f"{candidate.family}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.npz"

    def _fill(self, candidates: list[Candidate], workers: Workers) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        workers.share(self.problem)
        pending = {}
        for ticket, candidate in enumerate({self._file(c): c for c in candidates}.values()):
            if plan := self._planner.plan(candidate, self._fold_seconds):
                pending[ticket] = candidate
                workers.submit(ticket, partial(_measure, plan))
        while pending:
            for outcome in workers.collect(60):
                candidate = pending.pop(outcome.ticket)
                if outcome.error:
                    raise RuntimeError(f"{self.name}, {candidate.name}: {outcome.error}")
                np.savez(self._file(candidate), **outcome.value)


def switched_on(candidate: Candidate) -> dict[str, object]:
    """The feature options that are not at their defaults."""
    return {key: value for key, value in candidate.recipe.items() if value != default_recipe()[key]}


def _measure(plan: Plan, problem: Problem) -> dict[str, np.ndarray]:
    problem.cache.clear()  # or the first candidate with a recipe would pay for all that share it
    trial, started = Trial(0, plan), time.process_time()
    for fold in range(len(problem.folds.splits)):
        job = FoldJob(plan.candidate, 0, fold, most_rows=plan.rows if plan.sampled else None)
        result: FoldResult = job(problem)
        trial.results[fold] = result
    seconds = (time.process_time() - started) * FOLDS / len(trial.results)
    prediction = trial.complete(problem).prediction
    figures = [trial.loss, seconds, trial.position, plan.seconds * FOLDS]
    return {"prediction": prediction, "figures": np.array(figures)}
