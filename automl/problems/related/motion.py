"""How the values of an ordered table change: differences, movement along a path, and frequency bands."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

import numpy as np

from automl.arrays import Floats
from automl.problems.related.blocks import Sample

_EARTH_METRES = 6_371_000
_GEOGRAPHIC = (r"(?:.*[\W_])?lat(?:itude)?", r"(?:.*[\W_])?(?:lon|lng|long|longitude)")
_PLANE = ("x", "y")
# In cycles per row: each band is an octave, but the lowest.
_BAND_EDGES = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2)


def coordinates(names: Collection[str]) -> tuple[str, ...]:
    """The two columns that trace a path, if their names tell.

    >>> coordinates(["GPS_Lon", "depth", "GPS_Lat"]), coordinates(["flat", "long"])
    (('GPS_Lat', 'GPS_Lon'), ())
    """
    for patterns in (_GEOGRAPHIC, _PLANE):
        found = [[name for name in names if re.fullmatch(pattern, name, re.I)] for pattern in patterns]
        if all(len(matches) == 1 for matches in found):
            return tuple(name for (name,) in found)
    return ()


def signals(columns: Mapping[str, Floats], clock: Floats | None) -> Iterator[tuple[str, Floats]]:
    """First to third differences of each column, per unit of the clock. Of a path: speed and so on."""
    path = coordinates(columns)
    steps = 1.0 if clock is None else _positive(_change(clock))
    if path:
        north, east = _moves(columns, path)
        yield from _derivatives(np.hypot(north, east) / steps, steps, ("speed", "acceleration", "jerk"))
        heading = np.where((north == 0) & (east == 0), np.nan, np.arctan2(north, east))
        yield "turn", np.abs((_change(heading) + np.pi) % (2 * np.pi) - np.pi) / steps
    # With a third axis, x and y are more likely a sensor's than a place.
    for name in columns if {"z", "Z"} & columns.keys() else [name for name in columns if name not in path]:
        names = tuple(f"{name}.difference_{degree}" for degree in (1, 2, 3))
        yield from _derivatives(_change(columns[name]) / steps, steps, names)


def journey(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """How far a path went, and how far from its start it ended. In metres, for latitude and longitude."""
    if not (path := coordinates(columns)):
        return {}
    north, east = _moves(columns, path)
    displacement = np.hypot(Sample(north).total, Sample(east).total)
    return {"distance": Sample(np.hypot(north, east)).total, "displacement": displacement}


def band_energies(sample: Sample) -> list[Floats]:
    """The parts of the variance in each frequency band, slowest first."""
    width = max(sample.x.shape[1], int(1 / _BAND_EDGES[1]))
    power = np.abs(np.fft.rfft(sample.centred, width, axis=1)) ** 2
    power[:, :-1] *= 2  # all but the highest have a mirror image
    cycles = np.fft.rfftfreq(width)
    bands = ((low < cycles) & (cycles <= high) for low, high in pairwise(_BAND_EDGES))
    return [(power * band).sum(axis=1) / (width * sample.count) for band in bands]


def _derivatives(
    first: Floats, steps: Floats | float, names: tuple[str, ...]
) -> Iterator[tuple[str, Floats]]:
    for name in names:
        yield name, first
        first = _change(first) / steps


def _moves(columns: Mapping[str, Floats], path: tuple[str, ...]) -> tuple[Floats, Floats]:
    first, second = (columns[name] for name in path)
    if path[0].lower() == _PLANE[0]:
        return _change(second), _change(first)
    north, east = _change(first), (_change(second) + 180) % 360 - 180
    east *= np.cos(np.radians(first - north / 2))
    return _EARTH_METRES * np.radians(north), _EARTH_METRES * np.radians(east)


def _change(x: Floats) -> Floats:
    return np.diff(x, axis=1, prepend=np.nan)


def _positive(x: Floats) -> Floats:
    return np.where(x > 0, x, np.nan)
