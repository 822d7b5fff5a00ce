"""Typed rows in a temporary file, from which each pass reads them shuffled, in bounded memory."""

import tempfile
from collections.abc import Generator
from pathlib import Path

import numpy as np

from automl.arrays import Floats, Ints
from automl.errors import SearchError

_BLOCK_BYTES = 2**13
_BLOCKS_AT_ONCE = 1000


class Spool:
    """Each part is shuffled and cut into small blocks, and a batch takes blocks evenly from all parts.

    So every batch is like the whole file, however that was sorted. Given times, batches go forward in time.
    """

    def __init__(self, width: int, seed: int, folder: Path) -> None:
        self._folder = folder
        self._width, self._seed, self._rng = width, seed, np.random.default_rng(seed)
        self._block_rows = max(_BLOCK_BYTES // (4 * width), 1)
        self._file = tempfile.TemporaryFile(prefix="automl-", buffering=0, dir=folder)  # noqa: SIM115
        self._spans: list[Ints] = []
        """Of each block: its first row, and its length."""
        self._turns: list[Floats] = []
        """Of each block: how far through its part it lies, and its first time."""
        self.rows = 0

    def add(self, rows: Floats, times: Floats | None) -> None:
        if not len(rows):
            return
        order = self._rng.permutation(len(rows))
        if times is not None:
            order = order[np.argsort(times[order], kind="stable")]
        unwritten = rows.take(order, axis=0).data.cast("B")
        try:
            self._file.seek(4 * self._width * self.rows)
            while len(unwritten):
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise SearchError(
                f"Could not keep the streamed rows in {self._folder}: {error}. "
                f"They take {4 * self._width:,} bytes each. Set TMPDIR to a disk with room."
            ) from error
        starts = np.arange(0, len(rows), self._block_rows)
        lengths = np.diff(starts, append=len(rows))
        shares = (starts + lengths * self._rng.random(len(starts))) / len(rows)
        self._spans.append(np.column_stack([self.rows + starts, lengths]))
        self._turns.append(np.vstack([shares, 0 * shares if times is None else times[order[starts]]]))
        self.rows += len(rows)

    def batches(self, rows: int) -> Generator[Floats, None, None]:
        """Once each, the `rows` rows that were added first, in the same order each time."""
        if not rows:
            return
        rng, spans = np.random.default_rng(self._seed), np.concatenate(self._spans)
        order = np.lexsort(np.hstack(self._turns))
        order = order[spans[order, 0] < rows]
        for chosen in np.array_split(order, -(-len(order) // _BLOCKS_AT_ONCE)):
            batch, filled = np.empty((spans[chosen, 1].sum(), self._width), np.float32), 0
            for start, length in spans[np.sort(chosen)].tolist():
                self._file.seek(4 * self._width * start)
                self._file.readinto(batch[filled : filled + length].data)
                filled += length
            yield batch.take(rng.permutation(len(batch)), axis=0)

    def close(self) -> None:
        self._file.close()
