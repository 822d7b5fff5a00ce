"""What the reader of each format is given: the file, its bytes, and a place for its remarks."""

import codecs
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from automl.data.files.table_file import TableFile, how_to_set, suffixes
from automl.data.frames import Cells, listed, objects
from automl.data.numbers import EXACT_IN_FLOAT64
from automl.data.strings import from_arrow
from automl.errors import InputError

ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

_DAMAGE = (pa.ArrowException, OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@dataclass
class Source:
    file: TableFile
    expected: frozenset[str] = frozenset()
    """The `name_key`s of a fitted model's columns, which point to the sheet and the header."""
    cells_at_once: float = np.inf
    separator: str = ""
    """The one that was found, in a delimited file."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def utf8(self) -> Iterator[Any]:
        """The contents as an Arrow stream of UTF-8."""
        path, compression = self.file.location, suffixes(self.file.location)[1]
        with ExitStack() as stack:
            if compression == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                stream = pa.PythonFile(archive.open(self._only_member(archive)), "r")
            elif compression == ".xz":
                stream = pa.PythonFile(stack.enter_context(lzma.open(path)), "r")
            else:
                stream = pa.input_stream(path, compression=ARROW_CODECS.get(compression))
            yield pa.transcoding_input_stream(stack.enter_context(stream), self.file.encoding, "utf-8")

    @contextmanager
    def native_utf8(self) -> Iterator[Any]:
        """As `utf8`, but without Python, which deadlocks a reader that is dropped while reading ahead."""
        is_native = suffixes(self.file.location)[1] in ("", *ARROW_CODECS)
        with self.utf8() as stream:
            if is_native and codecs.lookup(self.file.encoding).name == "utf-8":
                yield stream
                return
            with tempfile.TemporaryDirectory(prefix="automl-") as folder:
                copy = Path(folder, "text")
                with copy.open("wb") as file, pa.input_stream(copy) as native:
                    with suppress(PermissionError):  # on Windows, while it is open
                        copy.unlink()  # so that a killed process leaves nothing large behind
                    shutil.copyfileobj(stream, file)
                    file.flush()
                    yield native

    @contextmanager
    def lines(self) -> Iterator[io.TextIOWrapper]:
        """With their own line ends, and with any byte-order mark."""
        with self.utf8() as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8", newline="")

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeError, *_DAMAGE) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise InputError(
                    f"{self.file} is not {self.file.encoding} text. Name its encoding, as in "
                    f"{how_to_set('encoding', 'cp1252')}. Excel's Unicode text is utf-16."
                ) from error
            raise InputError(f"Cannot read {self.file}: {str(error).strip()}") from error

    def _only_member(self, archive: zipfile.ZipFile) -> str:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
        if len(names) != 1:
            raise InputError(
                f"{self.file} must hold one file, but it holds {listed(names) or 'none'}. Unpack it."
            )
        return names[0]


def cells_of(values: Sequence[Any]) -> Cells:
    """A column from Python values, where None is missing. It has a dtype if they share one."""
    types = set(map(type, values)) - {type(None)}
    if types == {str} or types == {bool}:
        return from_arrow(pa.chunked_array([pa.array(values)]))
    if types and types <= {int, float} and all(abs(v) <= EXACT_IN_FLOAT64 for v in values if type(v) is int):
        return np.array(values, dtype=float) if float in types else from_arrow(pa.array(values))
    return objects(values)
