"""The loops over rows, compiled by Numba on first use and cached on disk.

A row's terms are its hashed slots, each with the value one, and then its numbers, whose weights are the
last rows of the table. Every pass adds to `scores` what the model says of a row before learning from it.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from automl.arrays import Floats, Ints

_ROWS = "i4[:,::1], f8[:,::1], f8[::1], f8[::1], f8[:,::1]"
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}

Function = TypeVar("Function", bound=Callable[..., Any])

_LOG_LOSS, _SQUARED, _QUANTILE = 0, 1, 2
_LARGEST_EXPONENT = 30.0
# An error within this, on a target of unit spread, costs a support vector regression nothing.
_TUBE = 0.1
_FACTOR_DAMPING = 0.1


@cache
def ftrl_pass() -> Callable[..., None]:
    linear, factors = "f8[:,:,::1], f8, f8, f8", "i4[:,::1], f4[:,:,:,::1], f4[::1], f8, f8"
    return _compiled(_ftrl_pass, f"void({_ROWS}, i8, f8, {linear}, {factors})")


@cache
def pegasos_pass() -> Callable[..., None]:
    return _compiled(_pegasos_pass, f"void({_ROWS}, f8[:,:,::1], f8, f8, i8)")


def _compiled(function: Callable[..., None], signature: str) -> Callable[..., None]:
    try:
        return njit(signature, cache=True, **_OPTIONS)(function)
    except (RuntimeError, OSError):  # no folder can take the cache
        return njit(signature, **_OPTIONS)(function)


def _inner(function: Function) -> Function:
    return cast(Function, njit(function, forceinline=True, **_OPTIONS))


@_inner
def _term(slots: Ints, numbers: Floats, table_rows: int, row: int, term: int) -> tuple[int, float]:
    """Its row in the table, and its value."""
    if term < slots.shape[1]:
        return slots[row, term], 1.0
    number = term - slots.shape[1]
    return table_rows - numbers.shape[1] + number, numbers[row, number]


@_inner
def _set_errors(errors: Floats, scores: Floats, y: float, weight: float, loss: int, quantile: float) -> None:
    """The gradient of one row's loss with respect to its scores."""
    if len(scores) > 1:
        top, total = scores[0], 0.0
        for output in range(len(scores)):
            top = scores[output] if scores[output] > top else top
        for output in range(len(scores)):
            errors[output] = math.exp(scores[output] - top)
            total += errors[output]
        for output in range(len(scores)):
            errors[output] = weight * (errors[output] / total - (output == y))
    elif loss == _SQUARED:
        errors[0] = weight * (scores[0] - y)
    elif loss == _QUANTILE:
        errors[0] = weight * ((scores[0] > y) - quantile)
    else:
        odds = math.exp(scores[0] if scores[0] < _LARGEST_EXPONENT else _LARGEST_EXPONENT)
        errors[0] = weight * ((odds / (1 + odds) if loss == _LOG_LOSS else odds) - y)


@_inner
def _interact(scores: Floats, partners: Floats, vectors: Floats, rows: Ints) -> None:
    """Adds the pairs' products to `scores`. `partners` gets what each vector is multiplied by."""
    n_fields, n_partners, n_outputs, n_factors = partners.shape
    for output in range(n_outputs):
        products = 0.0
        for factor in range(n_factors if n_partners == 1 else 0):
            total = 0.0
            for field in range(n_fields):
                total += vectors[rows[field], 0, output, factor]
            for field in range(n_fields):
                own = vectors[rows[field], 0, output, factor]
                partners[field, 0, output, factor] = total - own
                products += own * (total - own) / 2
        for field in range(n_fields if n_partners > 1 else 0):
            for other in range(field):
                for factor in range(n_factors):
                    own = partners[other, field, output, factor] = vectors[rows[field], other, output, factor]
                    its = partners[field, other, output, factor] = vectors[rows[other], field, output, factor]
                    products += own * its
        scores[output] += products


@_inner
def _move_vectors(
    vectors: Floats, squares: Floats, rows: Ints, partners: Floats, errors: Floats, rate: float, l2: float
) -> None:
    """AdaGrad, with one step size for all of a level's vectors."""
    n_fields, n_partners, n_outputs, n_factors = partners.shape
    for field in range(n_fields):
        row, square = rows[field], 0.0
        for other in range(n_partners):
            for output in range(n_outputs):
                for factor in range(n_factors):
                    square += (errors[output] * partners[field, other, output, factor]) ** 2
        squares[row] += square / (n_partners * n_outputs * n_factors)
        step = rate / (_FACTOR_DAMPING + math.sqrt(squares[row]))
        kept = 1 / (1 + step * l2)
        for other in range(n_partners):
            for output in range(n_outputs):
                for factor in range(n_factors):
                    move = step * errors[output] * partners[field, other, output, factor]
                    vectors[row, other, output, factor] = (vectors[row, other, output, factor] - move) * kept


def _ftrl_pass(
    slots: Ints,
    numbers: Floats,
    y: Floats,
    weight: Floats,
    scores: Floats,
    loss: int,
    quantile: float,
    table: Floats,
    rate: float,
    l1: float,
    l2: float,
    vector_rows: Ints,
    vectors: Floats,
    squares: Floats,
    factor_rate: float,
    factor_l2: float,
) -> None:
    """The table holds each weight's pull (the paper's z) and the root of its summed squared gradients."""
    n_terms, n_outputs, n_fields = slots.shape[1] + numbers.shape[1], scores.shape[1], vector_rows.shape[1]
    held = np.empty((n_outputs + 1, n_terms + n_outputs))
    weights, errors, slowness = held[:n_outputs], held[n_outputs], 1 / rate
    partners = np.zeros((n_fields, vectors.shape[1], vectors.shape[2], vectors.shape[3]))
    for row in range(len(y)):
        for output in range(n_outputs):
            score = 0.0
            for term in range(n_terms):
                slot, value = _term(slots, numbers, len(table), row, term)
                pull, root = table[slot, output, 0], table[slot, output, 1]
                excess = abs(pull) - l1
                size = (excess + abs(excess)) / 2 / ((1 + root) * slowness + l2)
                weights[output, term] = math.copysign(size, -pull)
                score += weights[output, term] * value
            scores[row, output] += score
        if n_fields:
            _interact(scores[row], partners, vectors, vector_rows[row])
        _set_errors(errors, scores[row], y[row], weight[row], loss, quantile)
        for output in range(n_outputs):
            for term in range(n_terms):
                slot, value = _term(slots, numbers, len(table), row, term)
                slope, root = errors[output] * value, table[slot, output, 1]
                table[slot, output, 1] = grown = math.sqrt(root * root + slope * slope)
                table[slot, output, 0] += slope - (grown - root) * slowness * weights[output, term]
        if n_fields:
            _move_vectors(vectors, squares, vector_rows[row], partners, errors, factor_rate, factor_l2)


def _pegasos_pass(
    slots: Ints,
    numbers: Floats,
    y: Floats,
    weight: Floats,
    scores: Floats,
    table: Floats,
    penalty: float,
    margin: float,
    steps: int,
) -> None:
    """Each class against the rest; without a margin, a regression. `scores` are the averaged weights'."""
    n_terms, n_outputs = slots.shape[1] + numbers.shape[1], scores.shape[1]
    for row in range(len(y)):
        step = steps + row + 1.0
        for output in range(n_outputs):
            total = delayed = 0.0
            for term in range(n_terms):
                slot, value = _term(slots, numbers, len(table), row, term)
                total += table[slot, output, 0] * value
                delayed += table[slot, output, 1] * value
            score = scores[row, output] + total / (penalty * step)
            scores[row, output] += (step * total - delayed) / (penalty * step * (step + 1) / 2)
            if margin:
                side = 1.0 if y[row] == (output if n_outputs > 1 else 1) else -1.0
                is_wrong = side * score < margin
            else:
                side, is_wrong = math.copysign(1.0, y[row] - score), abs(y[row] - score) > _TUBE
            for term in range(n_terms if is_wrong else 0):
                slot, value = _term(slots, numbers, len(table), row, term)
                table[slot, output, 0] += side * weight[row] * value
                table[slot, output, 1] += side * weight[row] * value * (step - 1)
