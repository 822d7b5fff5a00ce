"""Names the levels of a category, so that a value finds its level whatever its dtype."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import mmh3
import numpy as np

from automl.arrays import Ints
from automl.data.frames import Cells, is_missing, is_ordered
from automl.data.numbers import is_marker, parse_number

_TIME_OF_DAY = re.compile(r"0?(\d\d?:\d\d)(?::00)?")


def level_name(value: object) -> str:
    """A value as a string, empty if it is missing.

    >>> [level_name(value) for value in (1, 1.0, "1", None, "NA")]
    ['1', '1', '1', '', 'NA']
    """
    if type(value) is str:
        return value if value.strip() else ""
    if is_missing(value):
        return ""
    if isinstance(value, float | np.floating | Decimal) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def level_hash(name: str) -> int:
    """The 32-bit MurmurHash3, which ONNX Runtime can compute too."""
    return mmh3.mmh3_32_uintdigest(name.encode(errors="replace"))


def level_hashes(names: Sequence[bytes]) -> Ints:
    """As `level_hash`, of many names in UTF-8."""
    return np.fromiter(map(mmh3.mmh3_32_uintdigest, names), np.int64, len(names))


def loose_name(name: str) -> str:
    """What spellings of one value share: "1", "01", "1.0" and "True"; a date with and without midnight.

    >>> {loose_name(name) for name in ("New York", " NEW  YORK", "new york.")}
    {'new york'}
    """
    readings = () if is_marker(name) else (parse_number(name, mark) for mark in ".,")
    number = next((reading for reading in readings if reading is not None), None)
    if number is None:
        words = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        if time := _TIME_OF_DAY.fullmatch(words):
            return time[1]
        return words.removesuffix(" 00:00:00").removesuffix(".") or words
    # Six digits survive a round trip through float32.
    return level_name(number) if number % 1 == 0 else f"{number:.6g}"


def sorted_levels(cells: Cells, values: Sequence[object]) -> tuple[str, ...]:
    """The names of the distinct `values` in `cells`: in their declared order, else by number or spelling."""
    names = {level_name(value) for value in values} - {""}
    if is_ordered(cells):
        return tuple(name for name in dict.fromkeys(map(level_name, cells.categories)) if name in names)
    if all(not is_marker(name) and parse_number(name) is not None for name in names):
        return tuple(sorted(names, key=lambda name: (parse_number(name), name)))
    return tuple(sorted(names))
