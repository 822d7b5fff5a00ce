"""The real driver, with a run folder, against simulated workers that replay a real run's costs.

python -m benchmarks.simulation RUN_FOLDER --workers 256 --trials 20000

A job takes as long as a fold of a random trial of its family took. It answers with the predictions and
the model of a complete one, nudged so that a few improve. The driver's own time is real; waits are skipped.
"""

import argparse
import heapq
import pickle
import resource
import tempfile
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from automl import AutoModel
from automl.families.base import stops
from automl.families.watches import Curve
from automl.report.progress import Progress
from automl.search.case import Draft
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.materials import InFolder
from automl.search.racing import Race
from automl.search.run import run
from automl.search.trial import Status
from automl.workers import Outcome, Workers
from automl.workers.jobs import read_reply

NUDGE, DRIFT = 0.002, 1e-6


class Clock:
    """Real time, plus the waits that were skipped, less the time spent simulating."""

    def __init__(self) -> None:
        self.skipped = 0.0

    def __call__(self) -> float:
        return time.perf_counter() + self.skipped


@dataclass(frozen=True)
class OneStop:
    fitted: object

    def at(self, position: int) -> object:
        return self.fitted


class Replay:
    def __init__(self, materials: InFolder, case) -> None:
        self._problem, folds, race = case.problem, case.problem.folds, Race(case.problem)
        self.seconds, self.complete = defaultdict(list), defaultdict(list)
        for trial in materials.trials():
            family = trial.candidate.family
            if trial.status is Status.PRUNED:
                self.seconds[family].append(trial.seconds / race.first_folds(trial))
            elif trial.predictions and materials.has_models(trial, folds):
                materials.fetch_models(trial, folds)
                self.seconds[family].append(trial.seconds / len(folds.splits))
                self.complete[family].append(trial)

    def answer(self, job: FoldJob) -> bytes:
        rng, family = np.random.default_rng(job.number), job.candidate.family
        seconds, model = rng.choice(self.seconds[family]), rng.choice(self.complete[family])
        labels = self._problem.labels.take(self._problem.folds.splits[job.fold].valid)
        best = model.predictions[job.fold]
        best = best + abs(rng.normal(0, NUDGE) + DRIFT * job.number) * (labels.matrix - best)
        positions = list(stops(max(model.position, 1)))
        predictions = [best + (1 - p / positions[-1]) ** 2 * (labels.mean - best) for p in positions]
        curve = Curve(positions, [prediction.astype(best.dtype) for prediction in predictions])
        return pickle.dumps((FoldResult(curve, OneStop(model.fold_fits[job.fold]), 0, seconds), None))


class SimulatedWorkers(Workers):
    def __init__(self, size: int, replay: Replay, clock: Clock) -> None:
        self._size, self._replay, self._clock = size, replay, clock
        self._free_at = [clock()] * size
        self._running: list[tuple[float, int, FoldJob]] = []
        self.spans: deque[tuple[float, float]] = deque()

    @property
    def size(self) -> int:
        return self._size

    def share(self, shared: object) -> None:
        pass

    def submit(self, ticket, job, needs=None) -> None:
        start = max(heapq.heappop(self._free_at), self._clock())
        end = start + np.random.default_rng(job.number).choice(self._replay.seconds[job.candidate.family])
        heapq.heappush(self._free_at, end)
        heapq.heappush(self._running, (end, ticket, job))
        self.spans.append((start, end))

    def withdraw(self, ticket: int) -> bool:
        return False

    def collect(self, timeout: float) -> list[Outcome]:
        self._clock.skipped += max(min(self._running[0][0] - self._clock(), timeout), 0)
        outcomes, now = [], self._clock()
        while self._running and self._running[0][0] <= now:
            _, ticket, job = heapq.heappop(self._running)
            paused = time.perf_counter()
            reply = self._replay.answer(job)
            self._clock.skipped -= time.perf_counter() - paused
            outcomes.append(read_reply(ticket, reply))
        return outcomes

    def close(self) -> None:
        pass


def simulate(source: Path, n_workers: int, n_trials: int, scratch: Path) -> str:
    materials, clock = InFolder.open(source, ()), Clock()
    data, model = materials.data(), AutoModel.load(source)
    draft = Draft.of(request := model._request(), data.dataset)
    replay = Replay(materials, draft.on(data.folds, data.seed, request.space.toolkit, {}))
    statuses, marks = Counter(), []

    def count(result: dict) -> None:
        statuses[result["status"]] += 1
        if statuses.total() == n_trials:
            marks.append(clock())
            raise KeyboardInterrupt

    model.set_params(time_budget="8h", max_trials=None, families=list(replay.complete), callback=count)
    model.set_params(cv=len(data.folds.splits))
    workers, started = SimulatedWorkers(n_workers, replay, clock), clock()
    with patch("time.monotonic", clock), patch("automl.search.case.start_workers", lambda *_: workers):
        run(replace(model._request(), run_dir=scratch / "run"), draft, Progress(False))
    ended, spans = marks[0], np.array(workers.spans)
    worked = np.ptp(np.clip(spans, started, ended), axis=1).sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return (
        f"- Simulated workers busy: {worked / (n_workers * (ended - started)):.1%} of {n_workers}\n"
        f"- Trials: {dict(statuses)} in {ended - started:.0f} simulated seconds, "
        f"{n_trials / (ended - started):.1f} a second, {worked / n_trials:.1f} worker seconds each\n"
        f"- Peak memory of the driver and the simulation: {peak:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="the folder of a K-fold run")
    parser.add_argument("--workers", type=int, default=256)
    parser.add_argument("--trials", type=int, default=20_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        print(simulate(args.run, args.workers, args.trials, Path(scratch)))


if __name__ == "__main__":
    main()
