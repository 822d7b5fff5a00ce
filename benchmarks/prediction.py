"""Export saved models, check them against `predict` on every test row, and time prediction."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from automl import AutoModel
from automl.data import Task
from automl.predictor.export import export
from automl.predictor.export_ports import input_names
from benchmarks.datasets import find_datasets
from benchmarks.measure import seconds
from benchmarks.tables import markdown

ROW_CALLS = 101
NUMPY_ROWS = 200
COLUMNS = {
    "ONNX error": ".0e",
    "NumPy error": ".0e",
    "Other labels": ".0f",
    "predict, ms": ".2f",
    "ONNX, ms": ".2f",
    "ONNX on 1 thread, ms": ".2f",
    "Rows/s": ",.0f",
    "Cold, s": ".2f",
    "Saved, MB": ".1f",
    "ONNX, MB": ".1f",
}
LEGEND = """
Errors are the largest over the test rows, relative for regression, against `predict`: of the exported file
on all rows, and of the NumPy definition on the first {}. Times are medians for one row. "Cold" is a new
process that imports, loads and predicts one row."""
COLD = """
import json, sys
from automl import AutoModel
AutoModel.load(sys.argv[1]).predict(json.loads(sys.argv[2]))
"""


def onnx_inputs(model: AutoModel, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """The frame as a user would pass it, with none of our typing but for dates and numbers in strings."""
    inputs = {}
    for name, column in input_names(model.schema_).items():
        values = frame[column.name]
        if column.kind == "datetime":
            inputs[name] = column.encode(values.to_numpy())
        elif column.kind == "number":
            inputs[name] = as_numbers(values, column.encode)
        else:
            inputs[name] = values.astype(object).where(values.notna(), "").to_numpy(str)
    return inputs


def as_numbers(values: pd.Series, encode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    numbers = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(numbers), encode(values.to_numpy()), numbers)  # "yes" is 1


def measure(saved: Path, test: pd.DataFrame, python: str, scratch: Path) -> list[float]:
    first_row = test.iloc[0].to_json(date_format="iso")
    cold = seconds(partial(subprocess.run, [sys.executable, "-c", COLD, saved, first_row], check=True))
    model = AutoModel.load(saved)
    predictor = model._result.predictor
    regression = predictor.target.task is Task.REGRESSION
    predict = model.predict if regression else model.predict_proba
    for _ in range(2):
        predict(test[:1])  # compiles the graph
    answers = []
    batch = seconds(lambda: answers.append(predict(test)))
    row = statistics.median(
        seconds(partial(model.predict, test.iloc[[i % len(test)]])) for i in range(ROW_CALLS)
    )

    def error(found: np.ndarray) -> float:
        expected = answers[0][: len(found)]
        return float(np.max(np.abs(found - expected) / (np.abs(expected) if regression else 1)))

    defined = predictor.presented(predictor.ensemble.interpret(model.schema_.encode(test[:NUMPY_ROWS])))
    file, inputs, outputs = (scratch / name for name in ("model.onnx", "inputs.npz", "outputs.npz"))
    export(predictor, file)
    np.savez(inputs, *onnx_inputs(model, test).values())
    command = [python, "-I", Path(__file__).with_name("prediction_onnx.py"), file, inputs, outputs]
    times = json.loads(subprocess.check_output(command, env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"}))
    with np.load(outputs) as arrays:
        values, *labels = arrays.values()
    other_labels = 0
    if labels:
        codes = predictor.decision.labels(answers[0][:, -predictor.target.n_outputs :])
        other_labels = int((labels[0] != predictor.target.decode(codes)).sum())
    sizes = [path.stat().st_size / 1e6 for path in (saved, file)]
    return [error(values), error(defined), other_labels, 1000 * row, *times, len(test) / batch, cold, *sizes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder of NAME.automl files")
    parser.add_argument("data", type=Path, help="a folder with NAME/test.parquet for each")
    parser.add_argument(
        "--bare-python", default=sys.executable, help="an interpreter with only onnxruntime and NumPy"
    )
    args = parser.parse_args()
    names = sorted(path.stem for path in args.models.glob("*.automl"))
    if not names:
        parser.error(f"{args.models} has no .automl file.")
    results = {}
    for folder in find_datasets(args.data, names):
        saved, test = args.models / f"{folder.name}.automl", pd.read_parquet(folder / "test.parquet")
        with tempfile.TemporaryDirectory() as scratch:
            results[folder.name] = measure(saved, test, args.bare_python, Path(scratch))
        print(f"Measured {folder.name}", file=sys.stderr)
    results["median"] = list(np.median(list(results.values()), axis=0))
    rows = ([name, *map(format, values, COLUMNS.values())] for name, values in results.items())
    print(markdown(["data set", *COLUMNS], rows))
    print(LEGEND.format(NUMPY_ROWS))


if __name__ == "__main__":
    main()
