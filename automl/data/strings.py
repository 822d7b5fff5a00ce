"""Whole-column shortcuts for strings that Arrow holds. What they cannot read is left to the parsers."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.arrays import Array, Floats
from automl.data.frames import Cells

Strings: TypeAlias = Any  # a pyarrow.ChunkedArray of strings

# A cast that fails is slow, so the first values decide whether to try one.
_PROBE = 32
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_ISO_DATE = r"^[1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"


def as_strings(cells: Cells) -> Strings | None:
    if getattr(cells.dtype, "storage", "").startswith("pyarrow"):
        values = cells.__arrow_array__()
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return values
    return None


def from_arrow(values: Any) -> Cells:
    return pd.arrays.ArrowExtensionArray(values)


def buffers(strings: Strings) -> Iterator[Array]:
    """The bytes behind the strings, and perhaps more: a very quick way to rule a character out."""
    for chunk in strings.chunks:
        if data := chunk.buffers()[2]:
            yield np.frombuffer(data, np.uint8)


def may_hold(strings: Strings, character: str) -> bool:
    return any((data == ord(character)).any() for data in buffers(strings))


def matching(strings: Strings, pattern: str) -> Strings:
    return strings.filter(pc.match_substring_regex(strings, pattern))


def first_values(strings: Strings) -> Strings:
    head = strings[:_PROBE].drop_null()
    return head if len(head) > _PROBE // 2 else strings.drop_null()[:_PROBE]


def cast_numbers(strings: Strings, decimal_mark: str) -> tuple[Floats, Array] | None:
    """The plainly written numbers, and which cells are something else. None if most are."""
    if decimal_mark == ",":
        if may_hold(strings, "."):
            strings = pc.replace_substring(strings, ".", "'")
        strings = pc.replace_substring(strings, ",", ".")
    return _cast(strings, _PLAIN_NUMBER, pa.float64())


def cast_dates(strings: Strings) -> tuple[Array, Array] | None:
    """Likewise for ISO dates without a time zone."""
    return _cast(strings, _ISO_DATE, pa.timestamp("us"))


def _cast(strings: Strings, pattern: str, to: Any) -> tuple[Array, Array] | None:
    head = first_values(strings)
    if 2 * len(matching(head, pattern)) <= len(head):
        return None
    try:
        return strings.cast(to).to_numpy(), np.zeros(len(strings), dtype=bool)
    except pa.ArrowInvalid:
        is_plain = pc.match_substring_regex(strings, pattern).fill_null(True)
    try:
        return pc.if_else(is_plain, strings, None).cast(to).to_numpy(), ~is_plain.to_numpy()
    except pa.ArrowInvalid:  # such as 30 February
        return None
