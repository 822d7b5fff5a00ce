"""Many rows as one: the aggregates of a child table or of a list."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from automl.arrays import Floats, Ints
from automl.features.sampling import spread
from automl.problems.related import motion
from automl.problems.related.blocks import Block, Sample, blocks
from automl.problems.related.coded import Coded
from automl.problems.related.rows import Values
from automl.storable import storable

T = TypeVar("T")

_QUANTILES = {"min": 0, "p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9, "max": 1}
_BIN_EDGES = (0.2, 0.4, 0.6, 0.8)
_LEARNED_RANGES, _LEARNED_LENGTH = 500, 1024


@storable("summary")
@dataclass(frozen=True)
class Summary:
    levels: dict[str, tuple[str, ...]]
    """Of each category, those whose shares are given."""
    whole: tuple[str, ...]
    """The number columns that hold integers, whose distinct values are counted."""
    chronological: bool
    bins: dict[str, tuple[float, ...]] | None
    """For a sequence: the edges of each signal's histogram."""

    @classmethod
    def fit(cls, values: Mapping[str, Values], most_levels: int, *, chronological: bool) -> Self:
        levels, whole = {}, []
        for name, column in values.items():
            if isinstance(column, Coded):
                counts = np.bincount(column.codes[column.codes >= 0])
                commonest = np.argsort(-counts, kind="stable")[:most_levels]
                levels[name] = tuple(column.values[commonest[counts[commonest] > 1]])
            elif not np.nan_to_num(column[spread(len(column))] % 1).any():
                whole.append(name)
        return cls(levels, tuple(whole), chronological, None)

    def for_sequences(
        self, values: Mapping[str, Values], order: Floats | None, starts: Ints, stops: Ints
    ) -> Self:
        """With histogram bins that hold equal shares of each signal in these ranges."""
        some = spread(len(starts), _LEARNED_RANGES)
        seen: dict[str, list[Floats]] = {}
        for block in blocks(np.maximum(starts[some], stops[some] - _LEARNED_LENGTH), stops[some]):
            numbers = {name: block.of(v) for name, v in values.items() if not isinstance(v, Coded)}
            with np.errstate(all="ignore"):
                for name, x in motion.signals(numbers, None if order is None else block.of(order)):
                    seen.setdefault(name, []).append(x[np.isfinite(x)])
        pooled = {name: np.concatenate(parts) for name, parts in seen.items()}
        bins = {
            name: np.unique(np.quantile(x, _BIN_EDGES)).tolist() if len(x) else ()
            for name, x in pooled.items()
        }
        return replace(self, bins={name: tuple(edges) for name, edges in bins.items()})

    def describe(
        self, block: Block, values: Mapping[str, Values], order: Floats | None, *, brief: bool = False
    ) -> dict[str, Values]:
        """A `brief` one has means and shares only: it is for a table that is itself to be summarised."""
        made: dict[str, Values] = {}
        numbers = {}
        for name, column in values.items():
            sample = Sample(block.of(column))
            if isinstance(column, Coded):
                made |= prefixed(name, dict(self._of_category(name, column, sample, brief)))
            else:
                numbers[name] = sample.x
                made |= prefixed(name, {"mean": sample.mean} if brief else self._of_number(name, sample))
        if self.bins is not None and not brief:
            made |= self._of_sequence(numbers, None if order is None else block.of(order), self.bins)
        return made

    def _of_number(self, name: str, sample: Sample) -> dict[str, Values]:
        made = {"sum": sample.total, **_distribution(sample)}
        if name in self.whole:
            made["distinct"] = sample.distinct
        if self.chronological:
            made |= {"first": sample.first, "last": sample.last}
        return made

    def _of_category(
        self, name: str, column: Coded, sample: Sample, brief: bool
    ) -> Iterator[tuple[str, Values]]:
        for level in self.levels[name]:
            yield f"share_of_{level}", sample.share(sample.x == column.code_of(level))
        yield "distinct", sample.distinct
        if not brief:
            yield "commonest", _levels(column, sample.commonest)
            if self.chronological:
                yield "last", _levels(column, sample.last)

    @staticmethod
    def _of_sequence(
        numbers: Mapping[str, Floats], clock: Floats | None, bins: Mapping[str, tuple[float, ...]]
    ) -> dict[str, Values]:
        made: dict[str, Values] = {**motion.journey(numbers)}
        if clock is not None:
            made["duration"] = Sample(clock).last - Sample(clock).first
        for name in [name for name in numbers if name not in motion.coordinates(numbers)]:
            made |= prefixed(name, _bands(Sample(numbers[name])))
        for name, x in motion.signals(numbers, clock):
            sample, bin_of = Sample(x), np.searchsorted(bins[name], x)
            histogram = {
                f"bin_{number + 1}": sample.share(sample.present & (bin_of == number))
                for number in range(len(bins[name]) + 1)
            }
            made |= prefixed(name, _distribution(sample) | histogram | _bands(sample))
        return made


def prefixed(prefix: str, made: Mapping[str, T]) -> dict[str, T]:
    """A list's items have no name of their own."""
    return {f"{prefix}.{name}".replace("..", ".").removeprefix("."): values for name, values in made.items()}


def _distribution(sample: Sample) -> dict[str, Values]:
    quantiles = {name: sample.quantile(level) for name, level in _QUANTILES.items()}
    return {"mean": sample.mean, "std": sample.deviation, **quantiles}


def _bands(sample: Sample) -> dict[str, Values]:
    return {f"band_{number}": energy for number, energy in enumerate(motion.band_energies(sample), 1)}


def _levels(column: Coded, codes: Floats) -> Coded:
    return Coded(column.values, np.nan_to_num(codes, nan=-1).astype(np.int32))
