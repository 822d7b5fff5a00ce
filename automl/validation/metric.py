"""The public description of a user's own metric."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from automl.errors import InputError, unknown

Needs: TypeAlias = Literal["label", "proba", "value"]

_NEEDS: dict[str, Needs] = {
    "label": "label",
    "proba": "proba",
    "value": "value",
    "labels": "label",
    "class": "label",
    "classes": "label",
    "prob": "proba",
    "probas": "proba",
    "probability": "proba",
    "probabilities": "proba",
    "predict_proba": "proba",
    "values": "value",
    "number": "value",
    "numbers": "value",
}


@dataclass(frozen=True)
class Metric:
    """Your own metric: `fn(y_true, y_pred)`, with `sample_weight=` if the rows have weights.

    `needs` says what `y_pred` holds: "label" (your own labels), "proba" (for two classes the probability
    of `classes_[1]`, or of `positive_label` if you gave one; otherwise a column per class) or "value"
    (regression). What you leave out is inferred by trying `fn` on good and bad predictions.

    >>> worst = Metric(lambda y, p: abs(y - p).max(), greater_is_better=False, needs="value", name="worst")
    >>> worst.name
    'worst'
    """

    fn: Callable[..., Any]
    _: KW_ONLY
    greater_is_better: bool | None = None
    needs: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.fn):
            raise InputError(f"Metric needs a function of (y_true, y_pred), not {self.fn!r}.")
        if not isinstance(self.greater_is_better, bool | np.bool_ | None):
            raise InputError(f"greater_is_better must be True or False, not {self.greater_is_better!r}.")
        read_needs(self.needs)


def read_needs(needs: str | None) -> Needs | None:
    if needs is None:
        return None
    if (known := _NEEDS.get(str(needs).casefold())) is None:
        raise unknown("value of needs", needs, ["label", "proba", "value"])
    return known
