"""Parquet, through Arrow."""

import math
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet

from automl.data.files.source import Source
from automl.data.frames import Frame, as_frame

_BUFFER_BYTES = 2**20


def read_parquet(source: Source) -> Iterator[Frame]:
    # A buffer keeps Arrow from loading a whole row group, which may be the whole file.
    with pyarrow.parquet.ParquetFile(
        source.file.location, buffer_size=_BUFFER_BYTES, pre_buffer=False
    ) as file:
        if math.isinf(source.cells_at_once) or not file.metadata.num_rows:
            yield as_frame(file.read())
            return
        for batch in file.iter_batches(math.ceil(source.cells_at_once / len(file.schema_arrow))):
            yield as_frame(pa.Table.from_batches([batch], file.schema_arrow))
