"""A file's ranking. It is scored a part at a time, and only the columns to write stay in memory."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa

from automl.data.added_columns import beside
from automl.data.files.reading import CELLS_AT_ONCE, Reading
from automl.data.files.table_file import TableFile
from automl.data.files.writing import to_arrow
from automl.data.frames import as_cells, find
from automl.data.row_roles import query_cells
from automl.model import AutoModel
from automl.problems.ranking import best_first, check_rankable, item_scores, query_column
from automl.problems.related.schema import own_columns


def ranked_file(
    model: AutoModel,
    file: TableFile,
    k: int | None,
    group: str | Literal[False] | None,
    keep: tuple[str, ...],
) -> tuple[Any, Reading]:
    """An Arrow table, and the reading for what it has to say about the file."""
    result = model._result
    check_rankable(result, k)
    query = query_column(result, group)
    reading = Reading(file, (query, *keep), own_columns(model.schema_))
    parts, scored = [], []
    for raw, frame in reading.for_prediction(CELLS_AT_ONCE):
        kept = {} if query is None else {str(query): query_cells(raw, query)}
        kept |= {name: raw[find(raw, name, "column to keep")] for name in keep}
        parts.append(pa.table({name: to_arrow(cells) for name, cells in kept.items()}))
        scored.append(item_scores(result, model.schema_.read(frame)))
    table, scores = pa.concat_tables(parts, promote_options="permissive"), np.concatenate(scored)
    rows, ranks = best_first(scores, None if query is None else as_cells(table[str(query)], "group"), k)
    columns = {name: table[name].take(rows) for name in table.column_names}
    return pa.table(
        columns | beside(columns, {"row": rows + 1, "rank": ranks, "score": scores[rows]})
    ), reading
