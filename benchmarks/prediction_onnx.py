"""The part of `benchmarks.prediction` that needs only onnxruntime and NumPy: MODEL INPUTS OUTPUTS."""

import json
import statistics
import sys
import time

import numpy as np
import onnxruntime

ROW_CALLS = 101
ROWS_AT_ONCE = 256


def row_milliseconds(session: onnxruntime.InferenceSession, rows: list[dict[str, np.ndarray]]) -> float:
    times = []
    for row in rows:
        start = time.perf_counter()
        session.run(None, row)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main(model: str, inputs: str, outputs: str) -> None:
    session = onnxruntime.InferenceSession(model)
    with np.load(inputs) as arrays:
        columns = [a.astype(object) if a.dtype.kind == "U" else a for a in arrays.values()]
    names, n_rows = [port.name for port in session.get_inputs()], len(columns[0])

    def feed(start: int, count: int) -> dict[str, np.ndarray]:
        return {name: cells[start : start + count] for name, cells in zip(names, columns, strict=True)}

    results = [session.run(None, feed(start, ROWS_AT_ONCE)) for start in range(0, n_rows, ROWS_AT_ONCE)]
    answers = map(np.concatenate, zip(*results, strict=True))
    np.savez(outputs, *(answer.astype(str) if answer.dtype == object else answer for answer in answers))
    rows = [feed(row % n_rows, 1) for row in range(ROW_CALLS)]
    by_default = row_milliseconds(session, rows)
    del session
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    print(json.dumps([by_default, row_milliseconds(onnxruntime.InferenceSession(model, options), rows)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
