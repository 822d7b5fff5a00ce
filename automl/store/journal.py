"""A line per result, each with its checksum, so that a torn or damaged line costs only itself."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from automl.predictor.result import LeaderboardRow


@dataclass(frozen=True)
class Record:
    row: LeaderboardRow
    in_portfolio: bool
    loss: float
    """What the sampler was told."""
    rows: int
    planned_seconds: float
    budget: float
    """The time budget under which it was planned."""


def append(path: Path, record: Record) -> None:
    """A line starts with its newline, which also ends a torn one before it."""
    body = json.dumps({**vars(record), "row": vars(record.row)}, separators=(",", ":")).encode()
    with path.open("ab") as file:
        file.write(b"\n%08x %b" % (zlib.crc32(body), body))


def sync(path: Path) -> None:
    """An appended line outlasts the process at once, and the machine after this, which takes far longer."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def read(path: Path) -> list[Record]:
    """By trial number. A later line for the same trial replaces the earlier one."""
    records = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        checksum, _, body = line.partition(b" ")
        if body and checksum == b"%08x" % zlib.crc32(body):
            fields = json.loads(body)
            record = Record(**{**fields, "row": LeaderboardRow(**fields["row"])})
            records[record.row.number] = record
    return [records[number] for number in sorted(records)]
