"""Writes a file whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike, fsync
from pathlib import Path
from typing import BinaryIO

DRAFTS = ".*.partial"
"""What a killed writer leaves behind."""


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside the destination, then rename: a failure leaves any earlier file as it was.

    A link is followed, a file keeps its permissions, and a pipe or a device is simply written to.
    """
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError, PermissionError):  # a new file, or a disk without modes
                shutil.copymode(path, draft)
            yield file
            file.flush()
            fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
