"""How a job is run and its result or failure is carried back, on any kind of worker."""

import importlib
import math
import pickle
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

import cloudpickle

from automl.workers.base import Outcome
from automl.workers.last_words import time_limit

SharedLoader = Callable[[], object]
"""Small and picklable. Called on a worker, it gives that worker's one copy of the shared object."""


def import_modules(names: Sequence[str]) -> None:
    for name in names:
        # A module that cannot be preloaded fails again, visibly, in the job that needs it.
        with suppress(Exception):
            importlib.import_module(name)


def run_job(load_shared: SharedLoader, pickled_job: bytes, seconds: float = math.inf) -> bytes:
    """Run a job and give the reply that `read_reply` understands. Past `seconds`, the process ends."""
    try:
        shared, job = load_shared(), pickle.loads(pickled_job)
        with time_limit(seconds):
            return cloudpickle.dumps((job(shared), None))
    except BaseException as error:
        return failure_reply(error)


def failure_reply(cause: BaseException | str) -> bytes:
    return pickle.dumps((None, cause if isinstance(cause, str) else _describe(cause)))


def read_reply(ticket: int, reply: bytes) -> Outcome:
    try:
        return Outcome(ticket, *pickle.loads(reply))
    except Exception as error:
        return Outcome(ticket, error=_describe(error))


def _describe(error: BaseException) -> str:
    message = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {message}\n{''.join(traceback.format_exception(error))}"
