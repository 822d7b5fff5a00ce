"""Chooses between local processes and Ray."""

import os
import sys
from collections.abc import Sequence
from numbers import Integral

from automl.errors import InputError
from automl.workers.base import Workers
from automl.workers.local import LocalWorkers


def start_workers(cluster: str | None, n_jobs: int | None, preload: Sequence[str] = ()) -> Workers:
    """Start a pool whose workers import the `preload` modules while the caller carries on."""
    if cluster is not None and not (isinstance(cluster, str) and cluster):
        raise InputError(f"cluster must be 'local', 'auto', a Ray address or None, not {cluster!r}.")
    size = _requested_size(n_jobs)
    if runs_locally(cluster):
        return LocalWorkers(size or _usable_cores(), preload)

    from automl.workers.ray_pool import RayWorkers

    if cluster == "local":
        size = size or _usable_cores()
    return RayWorkers(cluster or "auto", size, preload)


def runs_locally(cluster: str | None) -> bool:
    return cluster is None and not _ray_is_in_use()


def _requested_size(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool):
        if int(n_jobs) == -1:
            return None
        if int(n_jobs) > 0:
            return int(n_jobs)
    raise InputError(f"n_jobs must be a positive whole number, or -1 or None for all cores, not {n_jobs!r}.")


def _ray_is_in_use() -> bool:
    ray = sys.modules.get("ray")
    return bool(os.environ.get("RAY_ADDRESS")) or (ray is not None and ray.is_initialized())


def _usable_cores() -> int:
    import joblib

    # Unlike os.cpu_count, this honours affinity and a container's CPU limit.
    return joblib.cpu_count()
