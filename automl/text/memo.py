"""Reads each text once per process, however many folds and candidates ask for it.

A reading depends on the text alone, so sharing it carries nothing from one fold to another.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from automl.arrays import Array, Ints
from automl.text.symbols import LONGEST_TEXT

T = TypeVar("T", bound=Sized)

_MOST_BYTES = 200 * 2**20
_BYTES_PER_TEXT = 200
# Few enough that a batch's arrays stay in the processor's cache.
_CHARACTERS_AT_ONCE = 50_000


@dataclass
class _Readings:
    by_text: dict[str, Any] = field(default_factory=dict)
    arrivals: deque[tuple[list[str], int]] = field(default_factory=deque)
    """Each batch's texts and bytes. Its readings may share one array, so they are forgotten together."""
    nbytes: int = 0

    def add(self, texts: list[str], found: Sequence[Sized]) -> None:
        size = sum(_BYTES_PER_TEXT + getattr(one, "nbytes", 8 * len(one)) for one in found)
        size += sum(map(sys.getsizeof, texts))  # as keys, they outlive the caller's own
        self.by_text.update(zip(texts, found, strict=True))
        self.arrivals.append((texts, size))
        self.nbytes += size

    def trim(self) -> None:
        while self.nbytes > _MOST_BYTES:
            texts, size = self.arrivals.popleft()
            self.nbytes -= size
            for text in texts:
                del self.by_text[text]


_READINGS: LRUCache[Any, _Readings] = LRUCache(_MOST_BYTES, attrgetter("nbytes"))
_LOCK = Lock()


def remembered(read: Callable[[Sequence[str]], list[T]], texts: Array) -> list[T]:
    """`read(texts)`, an array or a tuple for each. The readers least recently used are forgotten first."""
    listed = texts.tolist()
    with _LOCK:
        readings = _READINGS.pop(read, None) or _Readings()
        new = [text for text in dict.fromkeys(listed) if text not in readings.by_text]
        for rows in batches(lengths(new), _CHARACTERS_AT_ONCE):
            readings.add(new[rows], read(new[rows]))
        found = [readings.by_text[text] for text in listed]
        readings.trim()
        _READINGS[read] = readings
    return found


def lengths(texts: Array | list[str]) -> Ints:
    """The characters that are read of each text."""
    return np.minimum(np.fromiter(map(len, texts), np.int64, len(texts)), LONGEST_TEXT)


def batches(sizes: Ints, most: int) -> Iterator[slice]:
    """Consecutive rows whose sizes add up to about `most`.

    >>> list(batches(np.array([3, 3, 3, 1]), 10))
    [slice(0, 2, None), slice(2, 4, None)]
    """
    starts = np.flatnonzero(np.diff(np.cumsum(sizes + 1) // most, prepend=-1))
    return (slice(start, end) for start, end in pairwise([*starts.tolist(), len(sizes)]))
