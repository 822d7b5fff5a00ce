"""One call of `fit`, from checked arguments to the result."""

import traceback
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Protocol

from threadpoolctl import threadpool_limits

from automl.errors import AutoMLWarning, RunFolderError
from automl.predictor.result import Result
from automl.search.budget import Budget
from automl.search.case import Case, Draft, Request
from automl.search.driver import Search
from automl.search.interruption import deferred_signals
from automl.search.materials import InFolder, InMemory, Materials, TrainingData
from automl.search.planning import automatic_folds
from automl.search.recorder import Recorder
from automl.search.resumption import finished_result, is_current, refuse_another_search, resume
from automl.search.standings import Standings
from automl.search.streamed_search import StreamedSearch
from automl.store.folder import claimed
from automl.store.status import last_status
from automl.workers import Workers


class Observer(Protocol):
    def announce(self, *messages: str) -> None: ...

    def watching(
        self, budget: Budget, metric: str, status: Callable[[], str]
    ) -> AbstractContextManager[Callable[[Standings], None]]: ...


def run(
    request: Request, draft: Draft, progress: Observer, workers: Workers | None = None
) -> tuple[Result, Materials]:
    """`workers` are started here, unless they had a head start."""
    progress.announce(*draft.scorer.notes)
    with ExitStack() as resources:
        resources.enter_context(threadpool_limits(1))  # the workers have every core
        folder = resources.enter_context(claimed(request.run_dir)) if request.run_dir else None
        case = None
        if folder and folder.header:
            # The budget may have changed, but the folds must not.
            case = draft.posed(request, automatic := tuple(folder.header["automatic_folds"]))
            refuse_another_search(folder, case)
            status = last_status(folder.path)
            if result := finished_result(folder, status, request):
                folder.write_data(TrainingData.of(case))  # in case it was damaged
                progress.announce(f"The run in {folder.path} is finished. A larger budget extends it.")
                return result, InFolder.open(folder.path, request.space.toolkit.trusted)
            progress.announce(f"Resuming {folder.path} after {status.elapsed:.0f} s.")
            request = replace(request, budget=request.budget.after(status.elapsed))
        elif folder:
            progress.announce(f"Run folder: {folder.path}")

        workers = workers or resources.enter_context(request.workers())
        if not case:
            automatic = automatic_folds(
                draft.traits, request.budget.seconds * request.planned_workers(workers)
            )
            case = draft.posed(request, automatic)
        progress.announce(
            f"Searching for the best {draft.scorer.name}: {case.problem.folds.name}, {workers.size} workers."
        )
        search = (StreamedSearch if request.stream else Search)(case, request, workers)
        recorder = Recorder(folder, case, request, search) if folder else None
        earlier = resume(folder, case, search) if folder else None
        if recorder:
            recorder.begin(automatic)
        with deferred_signals() as signals:
            cause = _search(search, case, request, progress, signals.check)
            workers.close()
            result = earlier if earlier and is_current(earlier, search, request) else search.conclude()
            if recorder:
                recorder.end(result, finished=not cause)
        for message in search.shortfalls():
            warnings.warn(message, AutoMLWarning, stacklevel=3)
        if cause:
            message = f"The search ended early; keeping the best ensemble so far. {cause}"
            warnings.warn(message, AutoMLWarning, stacklevel=3)
        if folder:
            return result, InFolder.open(folder.path, request.space.toolkit.trusted)
        return result, InMemory.of(case, search.standings)


def _search(
    search: Search, case: Case, request: Request, progress: Observer, check: Callable[[], None]
) -> str:
    """Why it ended early, if it did."""
    status = request.stream.status if request.stream else str
    try:
        with progress.watching(request.budget, case.problem.scorer.name, status) as show:
            search.on_turn += [check, lambda: show(search.standings)]
            search.run()
    except (KeyboardInterrupt, SystemExit, Exception) as error:
        if isinstance(error, RunFolderError) or not search.standings.has_model:
            raise
        return traceback.format_exc() if isinstance(error, Exception) else "It was interrupted."
    return ""
