"""A data set on disk: a folder with train.parquet, test.parquet and about.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


@dataclass(frozen=True)
class Problem:
    task: str
    target: str
    group: str | None = None

    @property
    def metric(self) -> str:
        return METRICS[self.task]


def read_problem(folder: Path) -> Problem:
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    if about["task"] not in METRICS:
        raise ValueError(f"{folder.name} has task {about['task']!r}; the benchmark runs {list(METRICS)}.")
    return Problem(about["task"], about["target"], about.get("group"))


def find_datasets(root: Path, only: Sequence[str] = ()) -> list[Path]:
    """The data set folders under `root`, or just those named."""
    found = {about.parent.name: about.parent for about in sorted(root.glob("*/about.json"))}
    if not found:
        raise ValueError(f"{root} has no folder with an about.json in it.")
    if unknown := sorted(set(only) - set(found)):
        raise ValueError(f"{root} has no {', '.join(unknown)}. It has {', '.join(found)}.")
    return [folder for name, folder in found.items() if not only or name in only]
