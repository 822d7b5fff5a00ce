"""From data to places on a chart. Places are in percent, so a chart stretches while its text stays crisp."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from automl.arrays import Floats
from automl.report.layout import Legend, Mark, Plot, Ticks
from automl.report.wording import date, number

_SUFFIXES = ((1e12, ""), (1e9, "B"), (1e6, "M"), (1e4, "k"))
_DAY = 86_400


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    unit: Literal["number", "share", "date"] = "number"

    @classmethod
    def around(
        cls,
        values: ArrayLike,
        title: str = "",
        unit: Literal["number", "share", "date"] = "number",
        margin: float = 0.06,
    ) -> Self:
        finite = np.asarray(values, dtype=float)
        finite = finite[np.isfinite(finite)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        size = max(abs(low), abs(high))
        room = (high - low) * margin if high - low > size * 1e-12 else size / 20 or 1.0
        return cls(low - room, high + room, title, unit)

    def place(self, values: ArrayLike) -> Floats:
        return np.round((np.asarray(values, dtype=float) - self.low) / (self.high - self.low) * 100, 2)

    def span(self, one: float, other: float) -> tuple[float, float] | None:
        """The start and length of the part that lies on the axis."""
        start, end = np.clip(self.place(sorted((one, other))), 0, 100).tolist()
        return None if math.isnan(start + end) else (start, round(end - start, 2))

    def ticks(self, most: int = 5) -> Ticks:
        """At round values.

        >>> Axis(0, 250_000).ticks()
        [(0.0, '0'), (20.0, '50k'), (40.0, '100k'), (60.0, '150k'), (80.0, '200k'), (100.0, '250k')]
        """
        extent = self.high - self.low
        if self.unit == "date":
            precision = "M" if extent > 200 * _DAY else "D" if extent > 3 * _DAY else "m"
            places = (20, 80) if precision == "m" else (12, 50, 88)
            return [(place, date(self.low + extent * place / 100, precision)) for place in places]
        power = 10.0 ** math.floor(math.log10(extent / most))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= extent * 0.999)
        values = [
            n * step
            for n in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        ]
        return [(float(self.place(value)), self._label(value, step)) for value in values]

    def _label(self, value: float, step: float) -> str:
        size = max(abs(self.low), abs(self.high))
        digits = max(math.floor(math.log10(size)) - math.floor(math.log10(step)) + 1, 1)
        if self.unit == "share":
            return f"{number(100 * value, digits)}%"
        suffix = next((suffix for least, suffix in _SUFFIXES if size >= least), "") if value else ""
        return number(value / {"B": 1e9, "M": 1e6, "k": 1e3, "": 1}[suffix], digits) + suffix


class Canvas:
    """Collects marks, then gives the `Plot`."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self._x, self._y = x, y
        self._marks: list[Mark] = []

    def line(self, x: ArrayLike, y: ArrayLike, colour: str = "c0") -> None:
        self._join("line", colour, x, y)

    def guide(self, x: ArrayLike, y: ArrayLike) -> None:
        self._join("guide", "faint", x, y)

    def area(self, x: ArrayLike, y: ArrayLike) -> None:
        self._join("area", "c0", x, y)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = "c0", *, cloud: bool = False) -> None:
        """Those beyond the axes are left out."""
        points = dict.fromkeys(point for point in self._points(x, y) if min(point) >= 0 and max(point) <= 100)
        # A stroke of no length with round ends stays round however the chart is stretched.
        path = "".join(f"M{across:g} {down:g}h0" for across, down in points)
        self._marks.append(Mark("cloud" if cloud else "dots", colour, path))

    def plot(self, legend: Legend = ()) -> Plot:
        return Plot(self._x.title, self._y.title, self._x.ticks(), self._y.ticks(6), self._marks, legend)

    def _join(self, shape: Literal["line", "guide", "area"], colour: str, x: ArrayLike, y: ArrayLike) -> None:
        if points := np.clip(self._points(x, y), 0, 100).tolist():
            path = "M" + "L".join(f"{across:g} {down:g}" for across, down in points)
            self._marks.append(Mark(shape, colour, path))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        across, down = self._x.place(x), np.round(100 - self._y.place(y), 2)
        finite = np.isfinite(across) & np.isfinite(down)
        return list(zip(across[finite].tolist(), down[finite].tolist(), strict=True))
