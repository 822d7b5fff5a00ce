"""A generated click log of 22 columns, with long tails, and with interactions of two kinds."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

TARGET = "click"
TEST_ROWS = 200_000
_PART_ROWS = 500_000
_NAMED = {
    "site": 5000,
    "site_domain": 8000,
    "site_kind": 25,
    "app": 9000,
    "app_domain": 500,
    "app_kind": 35,
    "device": 2_000_000,
    "address": 6_000_000,
    "model": 8000,
}
_NUMBERED = {"hour": 24, "position": 7, "device_kind": 5, "connection": 4, "advert": 2500, "width": 8}
_NUMBERED |= {"height": 9, "campaign": 430, "format": 4, "advertiser": 70, "topic": 170, "network": 60}
_LEVELS = _NAMED | _NUMBERED
_TABULATED = (("site_kind", "position"), ("app_kind", "hour"), ("advertiser", "device_kind"))
_FACTORISED = (("site", "advert"), ("app", "campaign"), ("model", "topic"))
_RANK = 3
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


def cached(folder: Path, rows: int, seed: int = 1) -> Path:
    """The same effects whatever the seed. Seed 0 is kept for test rows."""
    path = folder / f"clicks-{rows}-{seed}.csv"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        world, rng = _World(), np.random.default_rng(seed)
        with (draft := path.with_suffix(".part")).open("wb") as file:
            file.write(",".join([*_LEVELS, TARGET]).encode() + b"\n")
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            for start in range(0, rows, _PART_ROWS):
                pyarrow.csv.write_csv(world.rows(min(_PART_ROWS, rows - start), rng), file, options)
        draft.rename(path)
    return path


class _World:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self._effects = {name: rng.normal(0, 0.25, count) for name, count in _LEVELS.items()}
        self._tables = {(a, b): rng.normal(0, 0.3, (_LEVELS[a], _LEVELS[b])) for a, b in _TABULATED}
        self._vectors = {name: rng.normal(0, 0.5, (_LEVELS[name], _RANK)) for p in _FACTORISED for name in p}
        self._numbers = {name: rng.permutation(count) for name, count in _NUMBERED.items()}

    def rows(self, count: int, rng: np.random.Generator) -> pa.Table:
        # A level's share falls as one over its rank.
        codes = {name: ((n + 1.0) ** rng.random(count) - 1).astype(np.int64) for name, n in _LEVELS.items()}
        odds = sum(self._effects[name][codes[name]] for name in _LEVELS) - 2
        odds += sum(table[codes[a], codes[b]] for (a, b), table in self._tables.items())
        for a, b in _FACTORISED:
            odds += np.einsum("ij,ij->i", self._vectors[a][codes[a]], self._vectors[b][codes[b]])
        columns = {name: _hexadecimal(codes[name]) for name in _NAMED}
        columns |= {name: numbers[codes[name]] for name, numbers in self._numbers.items()}
        return pa.table(columns | {TARGET: (rng.logistic(size=count) < odds).astype(np.int8)})


def _hexadecimal(codes: np.ndarray) -> pa.Array:
    scrambled = ((codes + 1) * 2654435761).astype(np.uint32)
    digits = _HEX[scrambled[:, None] >> np.arange(28, -1, -4, dtype=np.uint32) & 15]
    offsets = np.arange(0, digits.size + 1, 8, dtype=np.int32)
    return pa.StringArray.from_buffers(len(codes), pa.py_buffer(offsets), pa.py_buffer(digits))
