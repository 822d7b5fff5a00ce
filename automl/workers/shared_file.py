"""Hands a large object to local workers through one nameless file that they all map into memory."""

import mmap
import os
import pickle
import sys
import tempfile
from functools import lru_cache, partial

import cloudpickle

from automl.workers.jobs import SharedLoader

_ALIGNMENT = 64


class SharedFile:
    """Made before the workers, which inherit it. The system frees it when the last of them ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="automl-")  # noqa: SIM115
        self.descriptors_to_inherit = () if sys.platform == "win32" else (self._file.fileno(),)

    def write(self, shared: object) -> SharedLoader:
        arrays: list[pickle.PickleBuffer] = []
        skeleton = cloudpickle.dumps(shared, protocol=5, buffer_callback=arrays.append)
        spans = []
        for part in [skeleton, *(array.raw() for array in arrays)]:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            start = self._file.tell()
            self._file.write(part)
            spans.append((start, self._file.tell()))
        self._file.flush()
        source = self._file.name if sys.platform == "win32" else self._file.fileno()
        return partial(_load, source, tuple(spans))

    def close(self) -> None:
        self._file.close()


@lru_cache(maxsize=1)
def _load(source: int, spans: tuple[tuple[int, int], ...]) -> object:
    if sys.platform == "win32":
        source = os.open(source, os.O_RDONLY | os.O_TEMPORARY)
    contents = memoryview(mmap.mmap(source, 0, access=mmap.ACCESS_READ))
    skeleton, *arrays = (contents[start:end] for start, end in spans)
    return pickle.loads(skeleton, buffers=arrays)
