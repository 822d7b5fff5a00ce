"""What a page is made of. Each class names the template macro that draws it, and holds plain text only."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

Ticks: TypeAlias = Sequence[tuple[float, str]]
"""Places along an axis, in percent, and their labels."""
Legend: TypeAlias = Sequence[tuple[str, str]]
"""Colours, as the style sheet names them, and what they stand for."""


@dataclass(frozen=True)
class Mark:
    shape: Literal["line", "dots", "cloud", "guide", "area"]
    colour: str
    path: str
    """SVG path data, in a square of 100."""


@dataclass(frozen=True)
class Plot:
    macro: ClassVar[str] = "plot"
    x_title: str
    y_title: str
    x_ticks: Ticks
    y_ticks: Ticks
    marks: Sequence[Mark]
    legend: Legend = ()


@dataclass(frozen=True)
class Bar:
    """Places and spans are in percent."""

    label: str
    text: str
    note: str = ""
    fill: tuple[float, float] | None = None
    whisker: tuple[float, float] | None = None
    dots: Sequence[tuple[float, str]] = ()
    """Places and colours."""


@dataclass(frozen=True)
class Bars:
    macro: ClassVar[str] = "bars"
    rows: Sequence[Bar]
    ticks: Ticks = ()
    legend: Legend = ()


@dataclass(frozen=True)
class Grid:
    macro: ClassVar[str] = "grid"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    """The positions of the columns to align right."""
    shown: int = 12
    """Further rows are folded away."""


@dataclass(frozen=True)
class Matrix:
    macro: ClassVar[str] = "matrix"
    labels: Sequence[str]
    rows: Sequence[Sequence[tuple[str, float]]]
    """Each cell's text, and its share of the row."""


@dataclass(frozen=True)
class Tiles:
    macro: ClassVar[str] = "tiles"
    values: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Finding:
    macro: ClassVar[str] = "finding"
    title: str
    text: str
    tone: Literal["plain", "good", "warning"] = "plain"
    detail: str = ""
    """Folded away, and shown as it is laid out: a traceback."""


@dataclass(frozen=True)
class Figure:
    macro: ClassVar[str] = "figure"
    title: str
    text: str
    graphic: Plot | Bars | Grid | Matrix | Tiles
    size: Literal["full", "half", "third"] = "full"


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: Sequence[Figure | Finding] = ()
