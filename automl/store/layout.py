"""The files of a run folder."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from automl.container import check_format
from automl.errors import ModelFileError

HEADER = "run.json"
LOCK = "automl.lock"
STATUS = "status.json"
JOURNAL = "trials.journal"
DASHBOARD = "optuna.log"
DATA = "data.zip"
MODEL = "best.automl"
PREDICTIONS = "predictions"
MODELS = "models"
REFITS = "refits"
TRIAL_PARTS = (PREDICTIONS, MODELS, REFITS)


def trial_file(folder: Path, part: str, number: int) -> Path:
    return folder / part / f"{number}.zip"


def read_header(folder: str | PathLike[str]) -> Mapping[str, Any]:
    path = Path(folder, HEADER)
    if not path.exists():
        cause = f"it has no {HEADER}" if Path(folder).is_dir() else "there is no such folder"
        raise ModelFileError(f"{folder} is not a run folder: {cause}.")
    try:
        header = json.loads(path.read_bytes())
        check_format(header, "run", folder)
    except ModelFileError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged, or is not the header of a run: {error!r}") from error
    return header
