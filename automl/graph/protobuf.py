"""Writes a graph as an ONNX model."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from automl.errors import ExportError
from automl.graph.tensors import Graph, IntList, Node, Tensor

# Pinned, since the onnx package stamps newer versions than runtimes accept.
_IR_VERSION = 10
_OPSETS = {"": 21, "ai.onnx.ml": 5, "com.microsoft": 1}
_DOMAINS = {
    "LabelEncoder": "ai.onnx.ml",
    "TreeEnsemble": "ai.onnx.ml",
    # Standard ONNX can neither hash a string nor split it into characters.
    "MurmurHash3": "com.microsoft",
    "Tokenizer": "com.microsoft",
}
# Protocol buffers end at 2 GiB.
LARGEST_BYTES = 2**31 - 2**24


@dataclass(frozen=True)
class Port:
    """An input or output."""

    tensor: Tensor
    shape: tuple[int | str, ...] = ("rows",)


def serialised(
    graph: Graph,
    inputs: Mapping[str, Port],
    outputs: Mapping[str, Port],
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    """Leaves out whatever no output needs."""
    from onnx import ModelProto, helper

    nodes, needed = _needed(graph, {port.tensor for port in outputs.values()})
    constants = {tensor: array for tensor, array in graph.constants.items() if tensor in needed}
    _check_size([*constants.values(), *(value for node in nodes for value in node.attributes.values())])
    names = {port.tensor: name for name, port in {**inputs, **outputs}.items()}
    prefix = "t"
    while any(name.startswith(prefix) for name in names.values()):
        prefix += "_"

    def name_of(tensor: Tensor) -> str:
        return names.setdefault(tensor, f"{prefix}{len(names)}")

    model = ModelProto(ir_version=_IR_VERSION, producer_name="automl", producer_version=version("automl"))
    domains = sorted({"", *(_DOMAINS.get(node.kind, "") for node in nodes)})
    model.opset_import.extend(helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains)
    helper.set_model_props(model, dict(metadata or {}))
    model.graph.name = "automl"
    for ports, infos in ((inputs, model.graph.input), (outputs, model.graph.output)):
        for name, port in ports.items():
            kind = helper.np_dtype_to_tensor_dtype(port.tensor.dtype)
            infos.append(helper.make_tensor_value_info(name, kind, port.shape))
    for tensor, array in constants.items():
        _fill_tensor(model.graph.initializer.add(name=name_of(tensor)), array)
    for node in nodes:
        proto = model.graph.node.add(
            op_type=node.kind,
            domain=_DOMAINS.get(node.kind, ""),
            input=list(map(name_of, node.inputs)),
            output=list(map(name_of, node.outputs)),
        )
        for key, value in node.attributes.items():
            _add_attribute(proto, key, value)
    return model.SerializeToString()


def _needed(graph: Graph, tensors: set[Tensor]) -> tuple[list[Node], set[Tensor]]:
    nodes = []
    for node in reversed(graph.nodes):
        if not tensors.isdisjoint(node.outputs):
            nodes.append(node)
            tensors.update(node.inputs)
    return nodes[::-1], tensors


def _check_size(values: list[Any]) -> None:
    size = sum(value.nbytes for value in values if isinstance(value, np.ndarray))
    for value in values:
        if isinstance(value, IntList):  # a tag, then seven bits to a byte
            size += len(value.values) * (2 + int(value.values.max(initial=0)).bit_length() // 7)
    if size > LARGEST_BYTES:
        raise ExportError(
            f"The model needs about {size / 2**30:.1f} GiB as ONNX, and one ONNX file holds 2 GiB at most. "
            "Export model.compact() instead."
        )


def _fill_tensor(proto: Any, array: Any) -> None:
    """In place, since the onnx package's helpers would copy large arrays several times."""
    from onnx import helper

    proto.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    proto.dims.extend(array.shape)
    if array.dtype == object:
        proto.string_data.extend(text.encode(errors="replace") for text in array.ravel())
    else:
        proto.raw_data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def _add_attribute(node: Any, name: str, value: Any) -> None:
    from onnx import AttributeProto, helper

    if isinstance(value, IntList):
        node.attribute.add(name=name, type=AttributeProto.INTS).ints.extend(value.values.astype(int).tolist())
    elif isinstance(value, np.ndarray):
        _fill_tensor(node.attribute.add(name=name, type=AttributeProto.TENSOR).t, value)
    else:
        plain = helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
        node.attribute.append(helper.make_attribute(name, plain))
