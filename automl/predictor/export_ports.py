"""The two ends of an exported graph: from raw columns to the typed table, and on to the user's answer."""

from collections.abc import Sequence

import numpy as np

from automl.arrays import Array, Floats
from automl.data import Schema, Task
from automl.data.column import WRITTEN_MISSING, Column
from automl.data.scaling import LIMIT, Scale
from automl.graph import Columns, GraphTable, Tensor
from automl.graph.lookups import mapped
from automl.graph.plan import Plan
from automl.graph.protobuf import Port
from automl.graph.tensors import Graph, concatenate
from automl.graph.trees import intervals
from automl.predictor.predictor import Predictor
from automl.validation import Decision, Objective

_BLANK = r"[\pZ\t-\r\x1c-\x1f\x85]+"  # what `str.strip` removes
_INPUT_TYPES = {"number": np.float64, "datetime": np.float64, "category": object, "text": object}


def input_names(schema: Schema) -> dict[str, Column]:
    """The used columns. ONNX has no empty name, so such a column is called by underscores."""
    used = [column for column in schema if column.kind != "ignore"]
    return {str(column.name) or unused_name("_", [str(c.name) for c in used]): column for column in used}


def unused_name(name: str, taken: Sequence[str]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name


def typed_table(graph: Graph, schema: Schema) -> tuple[dict[str, Port], GraphTable]:
    """The graph's inputs, and what `Schema.encode` makes of them."""
    columns = input_names(schema)
    inputs = {name: graph.tensor(_INPUT_TYPES[column.kind]) for name, column in columns.items()}
    plan = Plan(next(iter(inputs.values())))

    def tensors(kind: str) -> list[Tensor]:
        return [inputs[name] for name, column in columns.items() if column.kind == kind]

    def block(parts: list[Tensor]) -> Columns:
        if not parts:
            return Columns.zero(plan)[:0]
        return Columns.of(plan, concatenate(parts).reshape(len(parts), -1), len(parts))

    categories = schema.of_kind("category")
    table = GraphTable(
        _numbers(block(tensors("number")), [column.scale for column in schema.of_kind("number")]),
        block([_codes(*pair) for pair in zip(tensors("category"), categories, strict=True)]),
        np.array([column.code_count for column in categories], np.int32),
        block(tensors("datetime")).each(_finite, dtype=np.float64),
        tuple(
            text.replaced(text.op("RegexFullMatch", dtype=bool, pattern=_BLANK), "")
            for text in tensors("text")
        ),
    )
    return {name: Port(tensor) for name, tensor in inputs.items()}, table


def _finite(x: Tensor) -> Tensor:
    """Makes infinities missing, since they less themselves are."""
    return x + (x - x)


def _scaled(x: Tensor, shift: Tensor, unit: Tensor) -> Tensor:
    return ((_finite(x) - shift) / unit).clip(-LIMIT, LIMIT).cast(np.float32)


def _numbers(raw: Columns, scales: list[Scale]) -> Columns:
    lines = np.array([(0, 1) if s.ranked else (s.shift, s.unit) for s in scales], np.float64).reshape(-1, 2)
    ranked = np.flatnonzero([bool(scale.ranked) for scale in scales])
    if len(ranked):
        ranks = _ranks(raw[ranked].tensor(np.float64), [scales[j].ranked for j in ranked])
        raw = raw.with_replaced(ranked, Columns.of(raw.plan, ranks, len(ranked)))
    return raw.each(_scaled, *lines.T, dtype=np.float64)


def _ranks(x: Tensor, known: list[tuple[float, ...]]) -> Tensor:
    """A known value's position, or halfway between two positions."""
    bounds, exact = [], []
    for values in known:
        # Python compares integers with floats exactly, even those too large for a float to hold.
        floats = np.array(values, np.float64)
        excess = np.array([(float(value) > value) - (float(value) < value) for value in values])
        bounds.append(np.where(excess > 0, np.nextafter(floats, -np.inf), floats))
        exact.append(np.append(np.where(excess == 0, floats, np.nan), np.nan))
    interval = intervals(x, bounds)
    below = x.like(np.concatenate([np.arange(len(part) + 1) - 0.5 for part in bounds])).take(interval)
    return below + x.equals(x.like(np.concatenate(exact)).take(interval)).cast(np.float64) / 2 + (x - x)


def _codes(names: Tensor, column: Column) -> Tensor:
    """Besides the levels it knows what `astype(str)` makes of whole numbers and of missing values."""
    others = [
        "",
        " ",
        "nan",
        "None",
        "<NA>",
        *WRITTEN_MISSING,
        *(f"{level}.0" for level in column.levels if level.isdigit()),
    ]
    spellings = np.array(list(dict.fromkeys([*column.levels, *others])), object)
    codes = column.encode(spellings)
    exact = mapped(names, spellings, codes.astype(np.float32), -1)
    return exact.replaced(
        exact.equals(-1), (_buckets if column.buckets else _codes_in_any_case)(names, column)
    )


def _buckets(names: Tensor, column: Column) -> Tensor:
    hashes = names.op("MurmurHash3", dtype=np.uint32, positive=1).cast(np.int64)
    return hashes.op("Mod", column.buckets).op("Add", len(column.levels) + 1).cast(np.float32)


def _codes_in_any_case(names: Tensor, column: Column) -> Tensor:
    """Of the letters A to Z: the "C" locale is the one that every machine has."""
    lowered = np.array(list(dict.fromkeys(s.encode().lower().decode() for s in ("", *column.levels))), object)
    codes = column.encode(lowered + " ")  # the space keeps a level that is spelled so from matching exactly
    # The operator refuses an empty tensor, so it gets one more string.
    longer = concatenate([names, names.like([""])]).op(
        "StringNormalizer", case_change_action="LOWER", locale="C"
    )
    found = mapped(longer, lowered, codes.astype(np.float32), column.code_count - 1)
    return found.op("Slice", *(names.graph.integers([end]) for end in (0, -1)))


def answers(predictor: Predictor, prediction: Columns) -> dict[str, Port]:
    """What `predict` and `predict_proba` make of the ensemble's prediction."""
    values, task = prediction.tensor(np.float64), predictor.target.task
    if task is Task.REGRESSION:
        return {"prediction": Port(_on_user_scale(values, predictor.objective).reshape(-1))}
    shares = concatenate([1 - values, values]) if task is Task.BINARY else values / values.reduce("Sum", 0)
    codes = _decided(shares if task is Task.BINARY else values, predictor.decision)
    labels = values.graph.constant(exported_labels(predictor)).take(codes)
    return {
        "probabilities": Port(shares.transpose(1, 0), ("rows", len(predictor.target.labels))),
        "label": Port(labels),
    }


def exported_labels(predictor: Predictor) -> Array:
    """Booleans, 64-bit numbers, or else strings."""
    labels = np.array(predictor.target.labels)
    return (
        labels if labels.dtype.kind in "biuf" else np.array(list(map(str, predictor.target.labels)), object)
    )


def _on_user_scale(values: Tensor, objective: Objective) -> Tensor:
    if objective.log_scale:
        return values.clip(0).op("Exp") - 1
    return values.clip(1e-12) if objective.loss == "poisson" else values


def _decided(shares: Tensor, decision: Decision) -> Tensor:
    """Class codes, from a tensor of shape (classes, rows)."""
    graph = shares.graph
    if decision.threshold is not None and decision.threshold != 0.5:
        is_positive = (shares.take([decision.positive]) >= decision.threshold).reshape(-1)
        return graph.integers([1 - decision.positive, decision.positive]).take(is_positive.cast(np.int64))
    if decision.cuts:
        passed = shares.multiplied_by([decision.ranks]) >= _column(decision.cuts)
        level = passed.cast(np.int64).reduce("Sum", 0, keep=False)
        return graph.integers(np.argsort(decision.ranks)).take(level)
    if decision.multipliers:
        shares *= _column(decision.multipliers)
    return shares.op("ArgMax", dtype=np.int64, axis=0, keepdims=0)


def _column(values: tuple[float, ...]) -> Floats:
    return np.array(values)[:, None]
