"""How one column is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.arrays import Array, Ints
from automl.data.dates import ISO, to_moment, to_seconds
from automl.data.frames import Cells, Name, coded, is_missing
from automl.data.levels import level_hash, level_hashes, level_name, loose_name, sorted_levels
from automl.data.numbers import to_number, to_numbers
from automl.data.scaling import Scale
from automl.data.strings import Strings, as_strings
from automl.data.table import MISSING_CODE
from automl.storable import storable

Kind: TypeAlias = Literal["number", "category", "datetime", "text", "ignore"]

# What `astype(str)` makes of a missing value. They are missing unless training had them as levels.
_PRINTED_MISSING = ("nan", "None", "<NA>", "NaT")
# How R, databases and spreadsheets write one. Likewise, and in any letter case.
WRITTEN_MISSING = ("NA", "N/A", "null", "NULL", "#N/A")
_ROWS_FOR_ARROW = 1000


@storable("column")
@dataclass(frozen=True)
class Column:
    """A column's kind, the reason for it, and what was learned about its values."""

    name: Name
    kind: Kind
    reason: str
    levels: tuple[str, ...] = field(default=(), repr=False)
    """Of a category. `levels[i]` has the code `i + 1`."""
    scale: Scale = field(default=Scale(), repr=False)
    decimal_mark: str = field(default=".", repr=False)
    date_format: str = field(default=ISO, repr=False)
    markers: tuple[str, ...] = field(default=(), repr=False)
    """Stray words seen among the numbers or dates in training, read as missing.

    Of a category: the level, such as "NA", that stood for missing in training.
    """
    unit: str = field(default="", repr=False)
    """Written after each number in training, such as "kg"."""
    marks: str = field(default="", repr=False)
    """Which of "." and "," the numbers in a training file had."""
    separator: str = field(default="", repr=False)
    """Between that file's fields."""
    buckets: int = field(default=0, repr=False)
    """Of a category in a streamed file: the codes after the levels', among which other values are hashed."""

    @property
    def code_count(self) -> int:
        """The levels and buckets, plus missing and unseen."""
        return len(self.levels) + self.buckets + 2

    def encode(self, cells: Cells) -> Array:
        """The values for this column's block of the table."""
        if self.kind == "number":
            return self.scale.apply(self.numbers(cells))
        if self.kind == "datetime":
            return to_seconds(cells, self.name, self.date_format, self.markers)
        is_long = self.kind == "category" and len(cells) > max(_ROWS_FOR_ARROW, len(self.levels) / 10)
        if is_long and (strings := as_strings(cells)) is not None:
            return self._encode_strings(strings.fill_null(""), cells)
        return self._encode_each(cells)

    def _encode_strings(self, strings: Strings, cells: Cells) -> Ints:
        """Python sees only the values that are not levels."""
        names, known_codes = self._arrow_codes
        codes = known_codes[pc.index_in(strings.cast(names.type), names).fill_null(-1).to_numpy()]
        if self.buckets and len(new := np.flatnonzero(codes < 0)):
            strings = strings.take(new)
            is_odd = pc.or_(pc.utf8_is_space(strings), pc.less(pc.utf8_length(strings), self._padded_width))
            hashed = self._bucket(level_hashes(strings.cast(names.type).to_numpy()))
            codes[new] = np.where(is_odd.to_numpy(), -1, hashed)
        if len(rest := np.flatnonzero(codes < 0)):
            codes[rest] = self._encode_each(cells[rest])
        return codes

    def _encode_each(self, cells: Cells) -> Array:
        codes, values = coded(cells)
        dtype = object if self.kind == "text" else np.int32
        return np.array([*map(self.read, values), self.read(None)], dtype=dtype)[codes]

    def numbers(self, cells: Cells) -> Array:
        """A number column's values before scaling."""
        return to_numbers(cells, self.name, self.decimal_mark, self.markers, self.unit)

    def read(self, value: object) -> float | str:
        """One value as `encode` gives it, except that a number is not yet scaled."""
        if self.kind == "category":
            return (type(value) is str and self._codes.get(value)) or self._code(level_name(value))
        if self.kind == "number":
            return to_number(value, self.name, self.decimal_mark, self.markers, self.unit)
        if self.kind == "datetime":
            return to_moment(value, self.name, self.date_format, self.markers)
        return level_name(value)

    def _code(self, name: str) -> int:
        if self.buckets:
            name = name.zfill(self._padded_width) if name.isdigit() else name
            return self._codes.get(name, self._bucket(level_hash(name)))
        code = self._codes.get(name)
        return self._loose_codes.get(loose_name(name), self.code_count - 1) if code is None else code

    def _bucket(self, hashes: Any) -> Any:
        return len(self.levels) + 1 + hashes % self.buckets

    @cached_property
    def _arrow_codes(self) -> tuple[Any, Ints]:
        """The names in `_codes`, and their codes followed by -1."""
        names = [name.encode(errors="surrogatepass") for name in self._codes]
        return pa.array(names, pa.large_binary()), np.array([*self._codes.values(), -1], np.int32)

    @cached_property
    def _codes(self) -> dict[str, int]:
        written = WRITTEN_MISSING if self.buckets else ()
        missing = dict.fromkeys(("", *_PRINTED_MISSING, *written), self._missing_code)
        return missing | {level: code for code, level in enumerate(self.levels, 1)}

    @cached_property
    def _padded_width(self) -> int:
        """Of levels such as 00123, which another reader gives as the number 123."""
        widths = {len(level) if level.isdigit() else 0 for level in self.levels if level not in self.markers}
        return widths.pop() if len(widths) == 1 else 0

    @cached_property
    def _loose_codes(self) -> dict[str, int]:
        missing = dict.fromkeys(map(loose_name, ("", *WRITTEN_MISSING)), self._missing_code)
        return missing | {loose_name(level): code for code, level in enumerate(self.levels, 1)}

    @property
    def _missing_code(self) -> int:
        return self.levels.index(self.markers[0]) + 1 if self.markers else MISSING_CODE


def category(name: Name, cells: Cells, codes: Ints, values: Sequence[object]) -> Column:
    """With no blanks and one level such as "NA", a blank is that level: pandas reads it so from a file."""
    levels = sorted_levels(cells, values)
    spellings = {*_PRINTED_MISSING, *WRITTEN_MISSING, "NaN", "n/a"}
    markers = tuple(level for level in levels if level in spellings)
    is_sole = len(markers) == 1 and codes.min() >= 0 and not any(map(is_missing, values))
    return Column(
        name, "category", f"{len(levels):,} distinct values", levels, markers=markers if is_sole else ()
    )
