"""How far a run has come."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from automl.store import journal, layout


@dataclass(frozen=True)
class RunStatus:
    state: Literal["running", "finished", "stopped"]
    metric: str
    score: float = math.nan
    """The saved model's honest score."""
    elapsed: float = 0.0
    budget: float = math.inf
    trials: int = 0
    failed: int = 0
    members: int = 0
    disk_bytes: int = 0
    max_trials: float = math.inf
    max_latency_ms: float = math.inf


def read_status(folder: str | PathLike[str]) -> RunStatus:
    status = last_status(Path(folder))
    if status.state == "running" and not _has_writer(Path(folder)):
        return replace(status, state="stopped")
    return status


def last_status(folder: Path) -> RunStatus:
    """As the driver last wrote it, or failing that as far as the journal tells."""
    metric = layout.read_header(folder)["identity"]["metric"]
    with suppress(FileNotFoundError, TypeError, ValueError):
        return RunStatus(**json.loads((folder / layout.STATUS).read_bytes()))
    rows = [record.row for record in journal.read(folder / layout.JOURNAL)]
    elapsed = max((row.finished_at for row in rows), default=0.0)
    return RunStatus("running", metric, elapsed=elapsed, trials=len(rows))


def _has_writer(folder: Path) -> bool:
    try:
        with FileLock(folder / layout.LOCK, timeout=0):
            return False
    except (Timeout, OSError):  # Where we may not write, the driver's own word stands.
        return True
