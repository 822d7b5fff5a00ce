"""Reads numbers from cells of any dtype."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats
from automl.data.frames import FEW_ROWS, Cells, Name, coded, is_missing
from automl.data.strings import as_strings, cast_numbers
from automl.errors import InputError

# float64 holds every integer up to here.
EXACT_IN_FLOAT64 = 2**53

# These mean "missing" among numbers and dates only. Among categories they are levels like any other.
_MARKERS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "<na>", "nan", "nat", "none", "null", "missing", "\\n"}
    | {"\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_WORDS = {"true": 1, "false": 0, "-nan": math.nan} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_PLAIN = re.compile(r"[+-]?(?:(\d{1,40})|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)")
# Thousands are grouped by commas (in India by twos, but for the last), spaces or apostrophes.
_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:'\d{3})+)|[1-9]\d?(?:,\d\d)+,\d{3}"
_DECORATED = re.compile(rf"([+-]?)[$€£¥₹]?\s?(-?)((?:{_GROUPED}|\d+)(?:\.\d+)?)\s?[%€]?(-?)")
_WITHOUT_GROUPING = str.maketrans("", "", ", '")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_DURATION = re.compile(r"-?\d+ days(?: \+?\d\d:\d\d:\d\d(?:\.\d+)?)?")
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INTEGER_TYPES = frozenset({bool, np.bool_, np.int64})
_SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")


def is_marker(value: object) -> bool:
    """Whether a value among numbers or dates stands for a missing one."""
    return value.strip().lower() in _MARKERS if isinstance(value, str) else is_missing(value)


def parse_number(value: object, decimal_mark: str = ".", unit: str = "") -> float | None:
    """NaN for a missing value, None for what is no number. Integers stay exact; durations are seconds.

    >>> [parse_number(value) for value in ("12", "$1,200.50", True, "?", "twelve")]
    [12, 1200.5, 1, nan, None]
    """
    if type(value) is float or type(value) is int:
        return value
    if type(value) is np.float64:
        return float(value)
    if type(value) in _INTEGER_TYPES:
        return int(value)  # type: ignore[call-overload]
    if is_marker(value):
        return math.nan
    if isinstance(value, str):
        text = value.strip().removesuffix(unit).rstrip().lower()
        if not text.isascii():
            # NFKC would also make 102 of 10², which is better left unread.
            text = "".join(c if c.isdigit() else unicodedata.normalize("NFKC", c) for c in text)
            text = text.translate(_TYPOGRAPHY)
        return _parse_text(text.translate(_SWAP_POINT_AND_COMMA) if decimal_mark == "," else text)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return pd.Timedelta(value) / pd.Timedelta(seconds=1)
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, Decimal):
        return _parse_text(str(value).lower())
    return float(value) if isinstance(value, Real) else None


def has_number_dtype(cells: Cells) -> bool:
    return cells.dtype.kind in "biufm"


def to_number(value: object, name: Name, decimal_mark: str, markers: Collection[str], unit: str) -> float:
    number = parse_number(value, decimal_mark, unit)
    if number is None and str(value) not in markers:
        raise InputError(
            f"Column {name!r} must hold numbers, but it has the value {value!r}. Correct or blank it."
        )
    return math.nan if number is None else number


def to_numbers(
    cells: Cells, name: Name, decimal_mark: str = ".", markers: Collection[str] = (), unit: str = ""
) -> Array:
    """float64 with NaN for missing; or Python numbers, if there are integers that float64 would round."""
    kind = cells.dtype.kind
    if kind == "m":
        return in_seconds(pd.TimedeltaIndex(cells).to_numpy())
    if kind in "biuf":
        if isinstance(cells, np.ndarray):
            floats = cells.astype(np.float64, copy=False)
        else:
            floats = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        if kind in "bf" or not (np.abs(floats) >= EXACT_IN_FLOAT64).any():
            return floats

    def parse_each(cells: Cells) -> Array:
        codes, values = coded(cells)
        numbers = [to_number(value, name, decimal_mark, markers, unit) for value in values]
        is_huge = any(type(number) is int and abs(number) > EXACT_IN_FLOAT64 for number in numbers)
        return np.array([*numbers, math.nan], dtype=object if is_huge else np.float64)[codes]

    strings = as_strings(cells) if len(cells) > FEW_ROWS else None
    if strings is None or (cast := cast_numbers(strings, decimal_mark)) is None:
        return parse_each(cells)
    rest = np.flatnonzero(cast[1] | (np.abs(cast[0]) >= EXACT_IN_FLOAT64))
    if not len(rest):
        return cast[0]
    others = parse_each(cells[rest])
    numbers = cast[0].astype(others.dtype)
    numbers[rest] = others
    return numbers


def to_floats(cells: Cells, name: Name, decimal_mark: str = ".") -> Floats:
    """A new float64 array."""
    return to_numbers(cells, name, decimal_mark).astype(np.float64)


def in_seconds(values: Array) -> Floats:
    """Dates or durations in one of pandas' units as seconds."""
    seconds = ticks_in_seconds(values.astype(np.int64), np.datetime_data(values.dtype)[0])
    return np.where(np.isnat(values), np.nan, seconds)


def ticks_in_seconds(ticks: Any, unit: str) -> Any:
    """For one count or an array of them, to the same last bit in each unit."""
    whole, rest = divmod(ticks, _TICKS_PER_SECOND[unit])
    return whole + rest / _TICKS_PER_SECOND[unit]


def _parse_text(text: str) -> float | None:
    if plain := _PLAIN.fullmatch(text):
        return int(text) if plain[1] else float(text)
    is_bracketed = text[:1] + text[-1:] == "()"  # a negative amount, in accounts
    if decorated := _DECORATED.fullmatch(text[1:-1] if is_bracketed else text):
        sign = decorated[1] + decorated[2] + decorated[4] + "-" * is_bracketed
        digits = decorated[3].translate(_WITHOUT_GROUPING) + "e-2" * ("%" in text)
        return _parse_text(sign + digits) if len(sign) < 2 else None
    if _DURATION.fullmatch(text):
        return parse_number(pd.Timedelta(text))
    return _WORDS.get(text)
