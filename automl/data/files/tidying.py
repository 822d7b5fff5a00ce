"""Removes from a file's text the differences that nobody sees."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from automl.data.frames import Cells, objects
from automl.data.strings import as_strings, buffers, from_arrow, matching

# Accents and Korean letters stored in parts, and the no-break space.
_IRREGULAR = r"[\pM\x{1100}-\x{11FF}\x{A0}]"


def tidied(cells: Cells) -> Cells:
    """Without padding, with plain spaces, and with each accented letter as one character."""
    strings = as_strings(cells)
    if strings is None:
        if cells.dtype != object:
            return cells
        return objects([_tidy(cell) if isinstance(cell, str) else cell for cell in cells])
    is_ascii = all(data.max() < 128 for data in buffers(strings))
    if not is_ascii and len(irregular := matching(strings, _IRREGULAR).unique()):
        regular = pa.array([_tidy(text) for text in irregular.to_pylist()], strings.type)
        strings = pc.coalesce(pc.take(regular, pc.index_in(strings, irregular)), strings)
    if not is_ascii or any(data.min() <= ord(" ") for data in buffers(strings)):
        strings = pc.utf8_trim_whitespace(strings)
    return from_arrow(strings)


def is_unchanged(cells: Cells, tidy: Cells) -> bool:
    if (strings := as_strings(cells)) is not None:
        return bool(strings.equals(as_strings(tidy)))
    return cells is tidy or all(a == b for a, b in zip(cells, tidy, strict=True) if isinstance(a, str))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
