"""Everything that a finished search leaves: what `save` writes and `load` reads."""

from dataclasses import dataclass, field

from automl.arrays import Floats
from automl.predictor.evidence import Evidence
from automl.predictor.predictor import Predictor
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
    arguments: Settings = field(default_factory=dict)
    """Those arguments of `AutoModel` that are plain values."""

    def summary(self) -> str:
        low, high = self.interval
        return (
            f"{self.metric} {self.score:.5g} (95% interval {low:.5g} to {high:.5g}), "
            f"from {len(self.predictor.ensemble.members)} of {len(self.leaderboard)} candidates."
        )
