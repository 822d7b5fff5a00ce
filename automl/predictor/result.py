"""Everything that a finished search leaves: what `save` writes and `load` reads."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from automl.arrays import Floats
from automl.errors import AutoMLWarning, InputError
from automl.predictor.evidence import Evidence
from automl.predictor.predictor import Predictor
from automl.predictor.spread import Spread
from automl.settings import Settings
from automl.storable import storable


@storable("leaderboard_row")
@dataclass(frozen=True)
class LeaderboardRow:
    name: str
    family: str
    features: str
    score: float
    seconds: float
    weight: float
    status: str
    finished_at: float
    parameters: Settings
    error: str
    number: int = -1
    """The trial's. A stacker has none."""
    recipe: Settings = field(default_factory=dict)
    position: int = 0
    """Where on its path it was stopped."""
    sampled_rows: int | None = None

    def shown(self) -> dict[str, Any]:
        """As users see it."""
        hidden = ("number", "recipe", "position", "sampled_rows")
        stop = {"stopped_at": self.position} if self.number >= 0 else {}
        return {k: v for k, v in vars(self).items() if k not in hidden} | {
            "parameters": {**self.parameters, **stop}
        }


def best_first(rows: Iterable[LeaderboardRow], greater_is_better: bool) -> tuple[LeaderboardRow, ...]:
    sign = -1 if greater_is_better else 1
    return tuple(
        sorted(rows, key=lambda row: (math.inf if math.isnan(row.score) else sign * row.score, row.number))
    )


@storable("result")
@dataclass(frozen=True)
class Result:
    predictor: Predictor
    metric: str
    validation: str
    score: float
    interval: tuple[float, float]
    out_of_fold: Floats
    """A prediction per row of the user's frame; NaN where no fold validated the row."""
    leaderboard: tuple[LeaderboardRow, ...]
    evidence: Evidence
    spread: Spread | None
    """For regression."""
    arguments: Settings = field(default_factory=dict)
    """Those arguments of `AutoModel` that are plain values."""

    def member_rows(self) -> list[LeaderboardRow]:
        """In the ensemble's order."""
        rows = {row.name: row for row in self.leaderboard}
        return [rows[member.name] for member in self.predictor.ensemble.members]

    def best_rows(self) -> tuple[LeaderboardRow, ...]:
        """The members, heaviest first, then the best of each other family."""
        members = sorted(self.member_rows(), key=lambda row: -row.weight)
        scored = [row for row in self.leaderboard if row.number >= 0 and not math.isnan(row.score)]
        best = {row.family: row for row in reversed(scored)}
        families = {row.family for row in members}
        return (*members, *(row for row in scored if best[row.family] is row and row.family not in families))

    def warn_of_failures(self) -> None:
        if failed := [row for row in self.leaderboard if row.status == "failed"]:
            cause = f"{failed[0].name}: {failed[0].error.splitlines()[0]}"
            message = f"{len(failed)} trials failed; see leaderboard(). {cause}"
            warnings.warn(message, AutoMLWarning, stacklevel=3)

    def check_metric_is_known(self, metric: object) -> None:
        own_metric = "metric" not in self.arguments and not self.evidence.built_in_metric
        if own_metric and isinstance(metric, str) and metric == self.metric:
            raise InputError(
                f"Your metric {self.metric!r} was stored by name only. Set it again, as model.metric = ..."
            )

    def summary(self) -> str:
        low, high = self.interval
        return (
            f"{self.metric} {self.score:.5g} (95% interval {low:.5g} to {high:.5g}), "
            f"from {len(self.predictor.ensemble.members)} of {len(self.leaderboard)} candidates."
        )
