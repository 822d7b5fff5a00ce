"""Tells strings whose spelling may matter, such as names and ticket codes, from random identifiers."""

import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np

from automl.arrays import Ints

_FEWEST_VALUES, _MOST_VALUES = 50, 1000
_LONGEST = 64
_LEAST_GAIN = 0.1


def is_messy(values: Sequence[object]) -> bool:
    """Whether pieces recur among the values more than chance, a fixed format or a counter would explain.

    >>> is_messy([f"{('PC', 'SOTON/', 'CA.')[n % 3]}{n}" for n in range(99)])
    True
    >>> is_messy([f"order-{n}" for n in range(99)])
    False
    """
    sample = [value for value in values[:: len(values) // _MOST_VALUES + 1] if isinstance(value, str)]
    if len(sample) < _FEWEST_VALUES:
        return False
    ending = len(commonprefix([value[::-1] for value in sample]))  # noqa: RUF071 (not paths)
    sample = [value[: len(value) - ending][:_LONGEST] for value in sample]
    # A fixed piece keeps its place in one of the two, whether the numbers before it vary in length or not.
    return all(_pieces_recur([re.sub(r"\d", digit, value) for value in sample]) for digit in ("0", ""))


def _pieces_recur(values: list[str]) -> bool:
    """Shuffling each place among the values keeps a random code as varied as it was, but not a word."""
    codes = np.array([f" {value} " for value in values], f"U{_LONGEST + 2}").view(np.uint32)
    codes = codes.reshape(len(values), -1).astype(np.int64)
    found, rng = len(_triple_counts(codes)), np.random.default_rng(0)
    for place in codes.T:
        is_character = place > ord(" ")
        place[is_character] = rng.permutation(place[is_character])
    by_chance = _triple_counts(codes)
    noise = np.sqrt(np.count_nonzero(by_chance == 1))
    return bool(len(by_chance) - found > _LEAST_GAIN * len(by_chance) + 2 * noise)


def _triple_counts(codes: Ints) -> Ints:
    triples = codes[:, :-2] << 42 | codes[:, 1:-1] << 21 | codes[:, 2:]
    return np.unique(triples[codes[:, 2:] > 0], return_counts=True)[1]
