"""What is particular to running under `ray job submit`. It does not import Ray."""

from itertools import pairwise
from os import PathLike
from pathlib import Path


def vanishes_with_job(path: str | PathLike[str]) -> bool:
    """Whether `path` lies where Ray unpacks a job's working directory, which Ray later deletes.

    >>> vanishes_with_job("/tmp/ray/session_1/runtime_resources/working_dir_files/_ray_pkg_f3/runs")
    True
    >>> vanishes_with_job("/mnt/shared/runs")
    False
    """
    parts = Path(path).expanduser().resolve().parts
    return any(
        outer == "runtime_resources" and inner in ("working_dir_files", "py_modules_files")
        for outer, inner in pairwise(parts)
    )
