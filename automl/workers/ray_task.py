"""What runs on a Ray node."""

import os
import pickle
import signal
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from automl.workers.jobs import import_modules, run_job
from automl.workers.last_words import record_last_words
from automl.workers.ray_import import ray

# A node that is shutting down may end its workers a moment before itself.
_SHUTDOWN_SECONDS = 2.0
_NAMESPACE = "automl"
_shared_by_name: dict[str, object] = {}


def make_task(versions: dict[str, str] | None, preload: tuple[str, ...]) -> Callable[..., Any]:
    """The task gives a job's reply, or None without a job, or its node and why that node will not do."""

    # Being nested, this travels by value: it can report on a node where this package is broken or absent.
    def automl_job(*arguments: Any) -> bytes | tuple[str, str] | None:
        import ray

        try:
            from automl.workers.versions import differences, installed_versions

            objection = "; ".join(differences(installed_versions(), versions)) if versions else ""
        except Exception as error:
            objection = f"importing automl there gives {error!r}"
        if objection:
            return ray.get_runtime_context().get_node_id(), objection

        from automl.workers.ray_task import serve

        return serve(preload, *arguments)

    return automl_job


def serve(preload: Sequence[str], *arguments: Any) -> bytes | None:
    import_modules(preload)
    return _run(*arguments) if arguments else None


def _run(attempt: str, pickled_job: bytes, seconds: float, shared_name: str, parts: list[Any]) -> bytes:
    # Ray does not tell the driver where a task ran when its process dies, so the task leaves a note.
    notes = ray.experimental.internal_kv
    notes._internal_kv_put(attempt, _whereabouts(), namespace=_NAMESPACE)
    reply = run_job(partial(_load, shared_name, parts), pickled_job, seconds)
    notes._internal_kv_del(attempt, namespace=_NAMESPACE)
    return reply


@cache
def _whereabouts() -> str:
    """Prepare this process for jobs, and give its node and the file for its last words."""
    # Ray's handler raises SystemExit, which would make a pre-emption look like the job's own failure.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    path = Path(ray._private.worker._global_node.get_logs_dir_path(), f"automl-{os.getpid()}.txt")
    record_last_words(path.open("wb"))
    return f"{ray.get_runtime_context().get_node_id()} {path}"


def _load(name: str, parts: list[Any]) -> object:
    if name not in _shared_by_name:
        _shared_by_name.clear()
        skeleton, *arrays = (memoryview(part).toreadonly() for part in parts)
        _shared_by_name[name] = pickle.loads(skeleton, buffers=arrays)
    return _shared_by_name[name]


def find_attempt(attempt: str) -> tuple[str, str] | None:
    """For the driver: the node and the file of last words, if the job was running when its process died."""
    note = ray.experimental.internal_kv._internal_kv_get(attempt, namespace=_NAMESPACE)
    if note is None:
        return None
    node, _, path = note.decode().partition(" ")
    return node, path


def forget_attempts(prefix: str) -> None:
    ray.experimental.internal_kv._internal_kv_del(prefix, del_by_prefix=True, namespace=_NAMESPACE)


def read_last_words(path: str) -> bytes:
    """That this task answers at all shows that the node outlived the worker."""
    last_words = Path(path).read_bytes()
    if not last_words:
        time.sleep(_SHUTDOWN_SECONDS)
    return last_words
