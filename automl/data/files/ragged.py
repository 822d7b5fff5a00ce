"""The slower reader, for what Arrow refuses: rows that end early, and quotes after a space."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from automl.data.files.quoting import check_quotes, long_fields
from automl.data.files.source import Source
from automl.errors import InputError

BLANKS = " \t\x1a"

_CELLS_PER_BATCH = 50_000


def ragged_batches(source: Source, schema: Any, header_lines: int, done: int, sample: str) -> Iterator[Any]:
    """The rows after the first `done`. The `sample` of text shows whether quotes follow spaces."""
    separator, width = source.separator, len(schema)
    after_spaces = separator != " " and bool(re.search(re.escape(separator) + ' +"', sample))
    check_quotes(source, after_spaces=after_spaces)
    short = first_short = 0
    with source.lines() as lines:
        text = (line if at else line.removeprefix("\ufeff") for at, line in enumerate(lines))
        reader = csv.reader(
            islice(text, header_lines, None), delimiter=separator, skipinitialspace=after_spaces
        )
        kept = (
            row
            for row in reader
            if len(row) == width or "".join(row).strip(BLANKS) or (width, row) == (1, [])
        )
        numbered = islice(enumerate(kept, 1), done, None)
        while True:
            with long_fields():
                rows = list(islice(numbered, _CELLS_PER_BATCH // width + 1))
            if not rows:
                break
            for number, row in rows:
                if len(row) > width:
                    raise InputError(
                        f"Row {number:,} below the header of {source.file} has {len(row)} fields where "
                        f"{width} are expected: {separator.join(row)[:80]!r}. Correct or remove it, or set "
                        "the separator or the header row if those were misjudged."
                    )
                if 0 < len(row) < width:
                    short, first_short = short + 1, first_short or number
                row.extend([""] * (width - len(row)))
            columns = zip(*(row for _, row in rows), strict=True)
            yield pa.record_batch([[cell or None for cell in column] for column in columns], schema=schema)
    if short:
        source.warnings.append(
            f"Took the absent last fields of {short:,} short row{'s' * (short > 1)} of {source.file} as "
            f"missing, first in row {first_short:,} below the header. Check that the file is not cut off."
        )
