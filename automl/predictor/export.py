"""Writes a fitted model as one ONNX graph, from raw columns to the final answer."""

import json
from os import PathLike

from automl.atomic import replacing
from automl.errors import ExportError
from automl.graph.protobuf import serialised
from automl.graph.tensors import Graph
from automl.predictor.export_check import awkward_rows, check
from automl.predictor.export_ports import answers, exported_labels, input_names, typed_table, unused_name
from automl.predictor.predictor import Predictor


def export(predictor: Predictor, path: str | PathLike[str]) -> None:
    """The file appears whole, and only once it has given the same answers as NumPy does."""
    if parts := predictor.ensemble.inexpressible():
        raise ExportError(
            f"ONNX cannot express {'; '.join(parts)}. Call model.reensemble(exportable=True) to select again "
            "among the members that it can, or use model.save(), whose file covers them all."
        )
    with replacing(path) as file:
        graph = Graph()
        inputs, table = typed_table(graph, predictor.schema)
        outputs = answers(predictor, predictor.ensemble.express(table))
        # Inputs and outputs share one space of names, and the columns keep theirs.
        outputs = {unused_name(name, list(inputs)): port for name, port in outputs.items()}
        model = serialised(graph, inputs, outputs, _metadata(predictor))
        check(model, predictor, awkward_rows(predictor, table))
        file.write(model)


def _metadata(predictor: Predictor) -> dict[str, str]:
    facts = {
        "target": str(predictor.target.name),
        "task": predictor.target.task.value,
        "columns": json.dumps({name: column.kind for name, column in input_names(predictor.schema).items()}),
    }
    if predictor.target.labels:
        facts["classes"] = json.dumps(exported_labels(predictor).tolist())
    return facts
