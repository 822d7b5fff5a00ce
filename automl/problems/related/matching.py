"""How well each table's keys matched, and the words for it."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Array, Ints
from automl.errors import InputError
from automl.problems.related.join import Askers, Join, shown_key
from automl.storable import storable

_SHOWN_KEYS = 3
_NOTABLE_SHARE = 0.5


@storable("match")
@dataclass(frozen=True)
class Match:
    table: str
    join: str
    on: tuple[str, ...]
    rows_used: str
    matched: float
    """The share of rows whose key is in the table."""
    served: float
    """The share that had a row to use."""
    unmatched_keys: tuple[str, ...]
    lag: float
    """How long after the table's last row the last training row came."""

    def shown(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "lag"}

    def note(self) -> str:
        return f"Table {self.table!r}: {self.join} on {', '.join(self.on)}, from {self.rows_used}."

    def shortfall(self) -> str | None:
        """A key without rows is ordinary in a child table, as a customer without orders is."""
        if self.matched < (_NOTABLE_SHARE if self.join == "aggregates" else 1):
            return (
                f"The table {self.table!r} has no match for {_percent(1 - self.matched)} of the rows, such "
                f"as {'; '.join(self.unmatched_keys)}. Those rows are kept, with its columns missing."
            )
        if self.served < _NOTABLE_SHARE * self.matched:
            return (
                f"The table {self.table!r} has an earlier row for only {_percent(self.served)} of the rows. "
                "If its rows are known at prediction time, pass known=True."
            )
        return None

    def staleness(self, join: Join, askers: Askers) -> str | None:
        """Why the table seems out of date for these rows."""
        advice = f"If it is out of date, pass a fresh one, {join.how_to_pass}."
        if not askers.count:
            return None
        matched = (join.table.groups_of(askers.keys, askers.count) >= 0).mean()
        # So few matches would be a surprise, had the table kept up.
        if matched < _NOTABLE_SHARE * self.matched and (1 - self.matched) ** askers.count < 0.01:
            return (
                f"The table {self.table!r} has no match for {_percent(1 - matched)} of these rows. {advice}"
            )
        if (join.summary or join.recent) and _lag(join, askers) > self.lag + join.table.patience:
            return f"The table {self.table!r} ends well before some of these rows. {advice}"
        return None


def check_match(join: Join, askers: Askers, groups: Ints, served: Array, *, nested: bool) -> Match:
    unmatched = np.flatnonzero(groups < 0)
    examples = dict.fromkeys(shown_key(join.parent_keys, askers.keys, row) for row in unmatched[:100])
    if not nested and len(unmatched) == askers.count:
        own = f", and the table has {shown_key(join.keys, join.table.keys, 0)}" if join.table.count else ""
        raise InputError(
            f"No row matches the table {join.name!r} on {', '.join(join.on)}: the main table has keys "
            f"such as {next(iter(examples))}{own}."
        )
    used = "all rows" if not join.time else "rows up to the same time" if join.inclusive else "earlier rows"
    return Match(
        join.name,
        "aggregates" if join.summary else "as-of join" if join.time else "look-up",
        join.on,
        f"{used} by {join.time.name!r}" if join.time else used,
        1 - len(unmatched) / max(askers.count, 1),
        float(served.sum()) / max(askers.count, 1),
        tuple(examples)[:_SHOWN_KEYS],
        max(_lag(join, askers), join.delay),
    )


def _lag(join: Join, askers: Askers) -> float:
    return (
        -np.inf
        if askers.times is None
        else float(np.nanmax(askers.times, initial=-1e300) - join.table.last_time)
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or not share else "under 1%"
