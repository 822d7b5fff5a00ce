"""Writes a file whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fsync
from pathlib import Path
from typing import BinaryIO

DRAFTS = ".*.partial"
"""What a killed writer leaves behind."""


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside the destination, then rename: a failure leaves any earlier file as it was."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    draft = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
