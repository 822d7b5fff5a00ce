"""How much a search may spend."""

import math
import re
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from numbers import Integral, Real
from typing import Self

from automl.errors import InputError

_SECONDS_PER = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([smhd]?|(?:sec|second|min|minute|hr|hour|day)s?)\s*")


@dataclass(frozen=True)
class Budget:
    seconds: float
    """Infinite where there is no time limit; then no decision reads the clock."""
    trials: float
    started: float

    @classmethod
    def start(cls, time_budget: object, max_trials: object) -> Self:
        if time_budget is None and max_trials is None:
            raise InputError("With time_budget=None, give max_trials: otherwise the search would never end.")
        if max_trials is None:
            return cls(_seconds(time_budget), math.inf, time.monotonic())
        if not isinstance(max_trials, Integral) or int(max_trials) < 1:
            raise InputError(f"max_trials must be a whole number above 0, not {max_trials!r}.")
        return cls(_seconds(time_budget), int(max_trials), time.monotonic())

    def after(self, seconds: float) -> Self:
        """With these already spent by earlier calls."""
        return replace(self, started=self.started - seconds)

    @property
    def timed(self) -> bool:
        return self.seconds < math.inf

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def left(self) -> float:
        return self.seconds - self.elapsed()


def _seconds(time_budget: object) -> float:
    """
    >>> _seconds("1.5m"), _seconds("8 hours"), _seconds(None)
    (90.0, 28800.0, inf)
    """
    if time_budget is None:
        return math.inf
    seconds = math.nan
    if isinstance(time_budget, timedelta):
        seconds = time_budget.total_seconds()
    elif isinstance(time_budget, Real):
        seconds = float(time_budget)
    elif match := _DURATION.fullmatch(str(time_budget).lower()):
        seconds = float(match[1]) * _SECONDS_PER[match[2][:1]]
    if not 0 < seconds < math.inf:
        raise InputError(
            f"time_budget must be seconds above 0, or like '90s', '20m' or '8h', not {time_budget!r}."
        )
    return seconds
