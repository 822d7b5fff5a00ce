"""Finds room for the typed rows before any are written."""

import os
import shutil
import tempfile
from pathlib import Path

import psutil

from automl.errors import SearchError
from automl.workers.memory import available_memory

# Where /tmp is kept in memory, this is the place for large files.
_ON_DISK = Path("/var/tmp")
_IN_MEMORY = ("tmpfs", "ramfs")
_MEMORY_SHARE = 0.25


def folder_with_room(size: int) -> Path:
    """The temporary folder; or /var/tmp, if only that takes `size` bytes and the user has named none."""
    usual = Path(tempfile.gettempdir())
    has_spare = "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK)
    for folder in (usual, _ON_DISK) if has_spare else (usual,):
        if _room(folder) >= size:
            return folder
    cause = " is in memory and" if _is_in_memory(usual) else ""
    raise SearchError(
        f"The streamed rows need {size / 1e6:,.0f} MB, but {usual}{cause} "
        f"has room for {_room(usual) / 1e6:,.0f} MB. Set TMPDIR to a disk with room."
    )


def _room(folder: Path) -> float:
    free = shutil.disk_usage(folder).free
    return min(free, _MEMORY_SHARE * available_memory()) if _is_in_memory(folder) else free


def _is_in_memory(folder: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    path = folder.resolve()
    return next((kinds[place] for place in (path, *path.parents) if place in kinds), "") in _IN_MEMORY
