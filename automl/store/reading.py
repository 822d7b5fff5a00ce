"""The best model of a run, whether it is finished, running or dead."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from automl import container
from automl.errors import ModelFileError
from automl.predictor import archive
from automl.predictor.result import Result, best_first
from automl.store import journal, layout


def is_forecaster(path: Path) -> bool:
    """Of a saved file or a run folder, without loading its model."""
    about = layout.read_header(path) if path.is_dir() else container.read_manifest(path, "model")
    return "horizon" in about.get("arguments", {})


def best_so_far(folder: Path, trusted: Collection[str] = ()) -> Result:
    layout.read_header(folder)
    if not (folder / layout.MODEL).exists():
        raise ModelFileError(
            f"The run in {folder} has no model yet. If it has stopped, fit again to resume it."
        )
    try:
        result = archive.load(folder / layout.MODEL, trusted)
    except ModelFileError as error:
        if error.__cause__ is None:
            raise
        raise ModelFileError(f"{error}. Fit again with this run_dir to rebuild it.") from error
    # The journal may be ahead of the model.
    rows = {record.row.name: record.row for record in journal.read(folder / layout.JOURNAL)}
    rows |= {row.name: row for row in result.leaderboard if row.weight or row.name not in rows}
    return replace(result, leaderboard=best_first(rows.values(), result.evidence.greater_is_better))
