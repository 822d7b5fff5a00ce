"""Builds ONNX graphs, merging the like work of many fold models. Imports ONNX only on use."""

from automl.graph.algebra import affine
from automl.graph.columns import Columns, joined
from automl.graph.table import GraphTable
from automl.graph.tensors import Tensor

__all__ = ["Columns", "GraphTable", "Tensor", "affine", "joined"]
