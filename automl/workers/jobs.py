"""How a job is run and its result or failure is carried back, on any kind of worker."""

import pickle
import traceback
from collections.abc import Callable

import cloudpickle

from automl.workers.base import Outcome

SharedLoader = Callable[[], object]
"""Small and picklable. Called on a worker, it gives that worker's one copy of the shared object."""


class WorkerDied(Exception):
    """The process that ran a job ended before answering."""


def run_job(load_shared: SharedLoader, pickled_job: bytes) -> bytes:
    """Run a job and give the reply that `read_reply` understands, whatever the job does."""
    try:
        value = pickle.loads(pickled_job)(load_shared())
        return cloudpickle.dumps((value, None))
    except BaseException as error:
        return failure_reply(error)


def failure_reply(error: BaseException) -> bytes:
    return pickle.dumps((None, _describe(error)))


def read_reply(ticket: int, reply: bytes) -> Outcome:
    try:
        return Outcome(ticket, *pickle.loads(reply))
    except Exception as error:
        return Outcome(ticket, error=_describe(error))


def _describe(error: BaseException) -> str:
    message = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {message}\n{''.join(traceback.format_exception(error))}"
