"""Takes up a run from its folder."""

from contextlib import suppress

from automl.errors import ModelFileError, RunFolderError
from automl.predictor.result import Result
from automl.search.case import Case, Request
from automl.search.driver import Search
from automl.search.materials import InFolder
from automl.store import layout
from automl.store.folder import RunFolder
from automl.store.identity import differences, identity
from automl.store.reading import best_so_far
from automl.store.status import RunStatus


def refuse_another_search(folder: RunFolder, case: Case) -> None:
    assert folder.header
    if found := differences(folder.header["identity"], identity(case.dataset, case.problem)):
        raise RunFolderError(
            f"{folder.path} holds another search: {'; '.join(found)}. Give run_dir a new folder; "
            "warm_start can carry this one's best candidates over."
        )
    if absent := sorted({*folder.header["plugins"]} - {*case.problem.toolkit.own}):
        raise RunFolderError(
            f"The run in {folder.path} uses the plug-ins {absent}. Pass them in plugins= again."
        )


def finished_result(folder: RunFolder, status: RunStatus, request: Request) -> Result | None:
    """The stored result, if there is nothing more to do."""
    asks_more = request.budget.seconds > status.budget or request.budget.trials > status.max_trials
    if status.state != "finished" or asks_more or request.max_latency_ms != status.max_latency_ms:
        return None
    return _stored_result(folder, request.space.toolkit.trusted)


def resume(folder: RunFolder, case: Case, search: Search) -> Result | None:
    """Gives the search what the folder holds, and returns the folder's model."""
    if not folder.header:
        return None
    trusted, standings = case.problem.toolkit.trusted, search.standings
    materials = InFolder.open(folder.path, trusted)
    for trial in materials.trials():
        standings.restore(trial)
    for trial in standings.contenders():
        materials.fetch_models(trial, case.problem.folds)
    # Files may outlast their journal lines, and must not be taken for a new trial's.
    stored = [number for part in layout.TRIAL_PARTS for number in folder.stored_numbers(part)]
    standings.next_number = max(standings.next_number, max(stored, default=-1) + 1)
    if earlier := _stored_result(folder, trusted):
        standings.history[:] = earlier.evidence.history
    search.take_up()
    return earlier


def is_current(earlier: Result, search: Search, request: Request) -> bool:
    """Whether the stored model is still the best: it may have a stacker, or members whose files are gone."""
    trials, members = search.standings.trials, earlier.member_rows()
    restored = all(row.number in trials and trials[row.number].fits for row in members)
    same_limit = earlier.arguments.get("max_latency_ms") == request.arguments.get("max_latency_ms")
    return same_limit and not search.has_news and bool(earlier.predictor.ensemble.stacker or not restored)


def _stored_result(folder: RunFolder, trusted: tuple[str, ...]) -> Result | None:
    """None if it is absent or damaged, since it can be rebuilt from the trials."""
    with suppress(ModelFileError):
        return best_so_far(folder.path, trusted)
    return None
