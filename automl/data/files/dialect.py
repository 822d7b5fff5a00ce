"""Settles what 1.234 and 01/02/2024 mean in one file.

In order, it goes by: other values in the column; the user's option; what `fit` decided, unless the file
is plainly in another dialect; the file's other columns. What is still in doubt is an error.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeAlias, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from automl.data.column import Column
from automl.data.dates import is_day_first
from automl.data.files.source import Source
from automl.data.files.table_file import how_to_set
from automl.data.frames import Cells, Frame, Name
from automl.data.numbers import is_marker, parse_number
from automl.data.spelled import Spelling, unit_of
from automl.data.strings import Strings, as_strings, first_values, matching, may_hold
from automl.errors import InputError

T = TypeVar("T")
# What a column's values show, or else one of them that is in doubt.
Clue: TypeAlias = tuple[T | None, str | None]

_EITHER_MARK = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}($|[^\d.,eE]|[eE][^\d+-])"
_GLANCE = 8
_DAY = r"(1[3-9]|2\d|3[01])"
_EITHER_ORDER, _DAY_FIRST, _MONTH_FIRST = (
    rf"^{first}[/-]{second}[/-]\d\d"
    for first, second in ((r"\d\d?",) * 2, (_DAY, r"\d\d?"), (r"\d\d?", _DAY))
)


class _Evidence(Generic[T]):
    """What the columns have shown so far about one question."""

    def __init__(self, examine: Callable[[Strings], Clue[T]], fitted: Mapping[Name, T]) -> None:
        self._examine, self.fitted = examine, fitted
        self.shown: dict[Name, T] = {}
        self.doubtful: dict[Name, str] = {}

    def add(self, name: Name, strings: Strings) -> None:
        if name in self.shown:
            return
        answer, example = self._examine(strings)
        if answer is not None:
            self.shown[name] = answer
            self.doubtful.pop(name, None)
        elif example is not None:
            self.doubtful[name] = example

    def summary(self) -> tuple[T | None, bool]:
        """The answer on which the columns agree, and whether all of them are as they were at `fit`."""
        answers = set(self.shown.values())
        is_as_fitted = all(self.fitted.get(name, answer) == answer for name, answer in self.shown.items())
        return answers.pop() if len(answers) == 1 else None, is_as_fitted


class Dialect:
    def __init__(self, source: Source, fitted: Mapping[Name, Column]) -> None:
        self._source, self._fitted = source, fitted
        self._marks = _Evidence(_mark_clue, {name: c.decimal_mark for name, c in fitted.items() if c.marks})
        orders = {name: is_day_first(column.date_format) for name, column in fitted.items()}
        self._orders = _Evidence(_order_clue, {name: o for name, o in orders.items() if o is not None})
        self._has_seen_all = False

    def spellings(self, frame: Frame, whole_file: Iterable[Frame] = ()) -> dict[Name, Spelling]:
        """For each column of one part of the file. The other parts are read only to resolve a doubt."""
        if not self._has_seen_all and self._is_in_doubt_after(frame):
            self._has_seen_all = all(map(self._is_in_doubt_after, whole_file))
        marks, orders = self._marks.summary(), self._orders.summary()
        return {
            name: Spelling(self._mark(name, *marks), self._order(name, *orders), self._source.file.dayfirst)
            for name in frame
        }

    def _is_in_doubt_after(self, frame: Frame) -> bool:
        for name, cells in frame.items():
            kind = self._fitted[name].kind if name in self._fitted else None
            if (strings := _strings_among(cells)) is not None:
                if kind != "datetime":
                    self._marks.add(name, strings)
                if kind != "number":
                    self._orders.add(name, strings)
        return bool(self._marks.doubtful or self._orders.doubtful)

    def _mark(self, name: Name, agreed: str | None, is_as_fitted: bool) -> str:
        if settled := self._marks.shown.get(name) or self._source.file.decimal:
            return settled
        if (example := self._marks.doubtful.get(name)) is None:
            return "."
        written, separator = "." if "." in example else ",", self._source.separator
        column = self._fitted.get(name)
        was_seen = column is not None and is_as_fitted and written in column.marks
        if column and was_seen and (written == column.decimal_mark or separator == column.separator):
            return column.decimal_mark
        # Those who write a decimal comma do not separate fields with it, and tend to use the semicolon.
        if separator == "," and agreed != ",":
            return "."
        if agreed and separator != ",":  # between commas, "1,2" may be a list
            return agreed
        if written == "." and separator not in (",", ";"):
            return "."
        raise InputError(
            f"In column {name!r} of {self._source.file}, the {written!r} in {example!r} could mark decimals "
            f"or thousands. Name the decimal mark, as in {how_to_set('decimal', written)}."
        )

    def _order(self, name: Name, agreed: bool | None, is_as_fitted: bool) -> bool | None:
        fitted = self._orders.fitted.get(name) if is_as_fitted else None
        answers = (self._orders.shown.get(name), self._source.file.dayfirst, fitted, agreed)
        return next((answer for answer in answers if answer is not None), None)


def _strings_among(cells: Cells) -> Strings | None:
    if cells.dtype == object:
        return pa.chunked_array([[cell for cell in cells if isinstance(cell, str)]], pa.string())
    return as_strings(cells)


def _mark_clue(strings: Strings) -> Clue[str]:
    if not (may_hold(strings, ".") or may_hold(strings, ",")):
        return None, None
    head = [
        _marks_that_read(text) for text in first_values(strings)[:_GLANCE].to_pylist() if not is_marker(text)
    ]
    if head and not any(head):
        return None, None
    if mark := _commoner_mark(head):
        return mark, None
    marked = matching(strings, r"[.,]\d")
    is_doubtful = pc.match_substring_regex(marked, _EITHER_MARK)
    others = first_values(marked.filter(pc.invert(is_doubtful))).to_pylist()
    doubtful = [
        text for text in first_values(marked.filter(is_doubtful)).to_pylist() if _marks_that_read(text)
    ]
    return _commoner_mark(list(map(_marks_that_read, others))), next(iter(doubtful), None)


def _marks_that_read(text: str) -> str:
    unit = unit_of(text)
    return "".join(mark for mark in ".," if parse_number(text, mark, unit) is not None)


def _commoner_mark(readings: list[str]) -> str | None:
    return max(".,", key=readings.count) if "." in readings or "," in readings else None


def _order_clue(strings: Strings) -> Clue[bool]:
    if not (may_hold(strings, "/") or may_hold(strings, "-")) or not len(
        dates := matching(strings, _EITHER_ORDER)
    ):
        return None, None
    day_first, month_first = (len(matching(dates, pattern)) for pattern in (_DAY_FIRST, _MONTH_FIRST))
    return day_first > month_first if day_first or month_first else None, dates[0].as_py()
