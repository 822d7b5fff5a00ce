"""Checks the `run_dir` and `max_disk` arguments."""

import os
import re
import secrets
import time
from numbers import Real
from os import PathLike
from pathlib import Path

from automl.errors import InputError
from automl.workers.ray_job import vanishes_with_job

_DURABLE_SECONDS = 600
_DEFAULT_PARENT = "automl-runs"
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*")


def run_folder_path(run_dir: object, budget_seconds: float) -> Path | None:
    """None where the run stays in memory."""
    if run_dir is False or (run_dir is None and not _DURABLE_SECONDS < budget_seconds < float("inf")):
        return None
    if run_dir is None:
        lasting = os.access(Path.cwd(), os.W_OK) and not vanishes_with_job(Path.cwd())
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        return (Path.cwd() if lasting else Path.home()) / _DEFAULT_PARENT / name
    if not isinstance(run_dir, str | PathLike) or not str(run_dir) or "://" in str(run_dir):
        raise InputError(f"run_dir must be a folder on this machine or a mounted disk, not {run_dir!r}.")
    path = Path(run_dir).expanduser().absolute()
    if vanishes_with_job(path):
        raise InputError(
            f"run_dir {path} is inside Ray's temporary folder for this job, and would vanish with it. "
            "Give an absolute path on a disk that lasts."
        )
    return path


def disk_bytes(max_disk: object) -> int | None:
    """
    >>> disk_bytes("1.5 GB"), disk_bytes("2MiB"), disk_bytes(5000)
    (1500000000, 2097152, 5000)
    """
    if max_disk is None:
        return None
    size = 0.0
    if isinstance(max_disk, Real):
        size = float(max_disk)
    elif match := _SIZE.fullmatch(str(max_disk).lower()):
        size = float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
    if not 1 <= size < float("inf"):
        raise InputError(f"max_disk must be bytes above 0, or like '500MB' or '20GB', not {max_disk!r}.")
    return int(size)
