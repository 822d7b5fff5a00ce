"""Recognises numbers and dates that are spelled out as text."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from automl.data.column import Column
from automl.data.dates import find_format
from automl.data.frames import Cells, Name, factorize, is_missing
from automl.data.numbers import is_marker, parse_number
from automl.data.scaling import spread_sample
from automl.data.strings import as_strings, cast_dates, cast_numbers, matching

# From this many rows, a look at a sample first can save much time.
LONG = 20_000

_ZERO_PADDED = re.compile(r"0\d+")
_UNIT = re.compile(r"(?<=\d)\s?([^\W\d_][^\s\d]{0,7}[23]?|°[CF]?)$")
# With fewer values, such as "36 months" and "60 months", categories serve as well.
_MIN_VALUES_WITH_UNIT = 21
_MAX_STRAYS = 20
_VALUES_PER_STRAY = 20


@dataclass(frozen=True)
class Spelling:
    """How to read values that can be read in two ways."""

    decimal_mark: str = "."
    day_first: bool | None = None
    asked_day_first: bool | None = None
    """The user's option, which alone can make 01.02.2024 month first."""


def spelled_column(name: Name, cells: Cells, spelling: Spelling) -> Column | None:
    """A number or datetime column, if that is what `cells` hold."""
    if len(cells) > LONG and _sample_rules_out(name, factorize(spread_sample(cells))[1]):
        return None
    values = telling_values(cells, spelling.decimal_mark)
    if not all(isinstance(value, Hashable) for value in values):
        return None
    real = [value for value in values if not is_marker(value)]
    if not real or are_codes(real) or _markers_are_answers(real, values):
        return None
    return as_numbers(name, real, spelling) or as_dates(name, real, spelling, declared=False)


def telling_values(cells: Cells, decimal_mark: str = ".") -> list[object]:
    """The distinct values, of which plain numbers and ISO dates are only sampled: they are all alike."""
    strings = as_strings(cells)
    cast = None if strings is None else cast_numbers(strings, decimal_mark) or cast_dates(strings)
    if strings is None or cast is None:
        return factorize(cells)[1]
    others = factorize(cells[np.flatnonzero(cast[1])])[1] if cast[1].any() else []
    # Enough to earn the others their allowance as strays.
    needed = _VALUES_PER_STRAY * min(len(others), _MAX_STRAYS) or 1
    plain = np.flatnonzero(~np.isnan(cast[0]))[: 100 * needed]
    sample = strings[: plain[-1] + 1].take(plain).unique()[:needed].to_pylist()
    padded = matching(strings, r"^0\d+$")[:1].to_pylist()
    return list(dict.fromkeys([*sample, *padded, *others]))


def as_numbers(name: Name, values: Sequence[object], spelling: Spelling) -> Column | None:
    allowed, unit = _allowed_strays(values), _common_unit(values)
    for decimal_mark in dict.fromkeys(spelling.decimal_mark + ".,"):
        strays = []
        for value in values:
            if parse_number(value, decimal_mark, unit) is None:
                strays.append(value)
                if len(strays) > allowed:
                    break
        else:
            markers = tuple(sorted(map(str, strays)))
            reason = _reason(f"numbers in {unit}" if unit else "numbers", markers)
            return Column(name, "number", reason, decimal_mark=decimal_mark, markers=markers, unit=unit)
    return None


def as_dates(name: Name, values: Sequence[object], spelling: Spelling, *, declared: bool) -> Column | None:
    found = find_format(
        values,
        name,
        declared=declared,
        allowed_strays=_allowed_strays(values),
        day_first=spelling.day_first,
        asked_day_first=spelling.asked_day_first,
    )
    if found is None:
        return None
    markers = tuple(sorted(map(str, found[1])))
    return Column(name, "datetime", _reason("dates", markers), date_format=found[0], markers=markers)


def unit_of(value: object) -> str:
    """
    >>> [unit_of(value) for value in ("5 kg", "12m2", "5", "kg")]
    ['kg', 'm2', '', '']
    """
    found = _UNIT.search(value.strip()) if isinstance(value, str) and parse_number(value) is None else None
    return found[1] if found else ""


def _sample_rules_out(name: Name, values: Sequence[object]) -> bool:
    """Whether some of a column's values already hold more strays than any column is allowed."""
    real = [value for value in values if not is_marker(value)]
    either_order = Spelling(day_first=True)
    return _allowed_strays(real) == _MAX_STRAYS and not (
        as_numbers(name, real, either_order) or as_dates(name, real, either_order, declared=False)
    )


def _common_unit(values: Sequence[object]) -> str:
    if len(values) < _MIN_VALUES_WITH_UNIT:
        return ""
    units = {unit_of(value) for value in values[:3]}
    return units.pop() if len(units) == 1 else ""


def _allowed_strays(values: Sequence[object]) -> int:
    """A few words such as "refused" among many different numbers or dates do not change their kind."""
    return min(len(values) // _VALUES_PER_STRAY, _MAX_STRAYS)


def _reason(contents: str, markers: tuple[str, ...]) -> str:
    return f"{contents}, with {', '.join(map(repr, markers))} as missing" if markers else contents


def are_codes(values: Sequence[object]) -> bool:
    """Nobody writes a quantity as 02134."""
    return any(isinstance(value, str) and _ZERO_PADDED.fullmatch(value) for value in values)


def _markers_are_answers(real: Sequence[object], values: Sequence[object]) -> bool:
    """Among "1", "2", "None" and "NA" the words are two answers, which being missing would merge."""
    if len(real) > 10 or not all(isinstance(value, str) and value.isdigit() for value in real):
        return False
    words = {str(value).lower() for value in values if is_marker(value) and not is_missing(value)}
    return "none" in words and len(words) > 1
