"""What a search leaves for reports and explanations, besides the model."""

from dataclasses import dataclass

from automl.arrays import Array, Floats
from automl.data import Table
from automl.predictor.members import Ensemble
from automl.storable import storable


@storable("withheld")
@dataclass(frozen=True)
class Withheld:
    """Some training rows, and the ensemble made of those fold models that never saw them."""

    ensemble: Ensemble
    table: Table
    y: Array
    """Class codes, or values on the model's scale."""
    weight: Floats | None


@storable("evidence")
@dataclass(frozen=True)
class Evidence:
    y: Array
    """For the rows that `Result.out_of_fold` predicts, in order."""
    weight: Floats | None
    greater_is_better: bool
    history: tuple[tuple[float, float], ...]
    """Seconds into the run, and the blend's score on the rows that chose it."""
    warnings: tuple[str, ...]
    growth: float
    """What the score may gain from the rows that each fold withholds."""
    withheld: tuple[Withheld, ...]
