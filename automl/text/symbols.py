"""Texts as one flat array of characters, each without its case and with its kind."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from automl.arrays import Array, Ints

LONGEST_TEXT = 20_000
"""Characters past this many are not read."""

# The last three join into words. A sign, or a letter of a script without spaces, is a word by itself.
SPACE, SIGN, UNSPACED, LETTER, CAPITAL, DIGIT = range(6)
KINDS = 6
BLANK = ord(" ") * KINDS + SPACE
UNKNOWN = 0xFFFD * KINDS + SIGN
# Beyond it lie rare ideographs and private use.
CODE_LIMIT = 0x20000

# Thai and Lao, Myanmar, Khmer, kana, and the ideographs.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF))


def symbol(code: int) -> int:
    """A code point's plain lower-case form and its kind, in one number.

    >>> symbol(ord("\\N{FULLWIDTH LATIN CAPITAL LETTER A}")) == ord("a") * KINDS + CAPITAL
    True
    """
    character = chr(code)
    category = unicodedata.category(character)
    if code >= CODE_LIMIT or category in ("Cn", "Co", "Cs"):
        return UNKNOWN
    if category[0] == "Z" or category == "Cc":
        return BLANK
    plain = unicodedata.normalize("NFKC", character).casefold()
    code = ord(plain) if len(plain) == 1 else code
    if category == "Nd":
        return code * KINDS + DIGIT
    if category[0] not in "LM":
        return code * KINDS + SIGN
    if any(first <= code <= last for first, last in _UNSPACED):
        return code * KINDS + UNSPACED
    return code * KINDS + (CAPITAL if category == "Lu" else LETTER)


_remembered_symbol = cache(symbol)


def code_points(text: str, meaning: Callable[[int], int]) -> tuple[Ints, Ints]:
    """And a table of what each one means, which is filled only for those that occur."""
    points = np.frombuffer(text.encode("utf-32-le", errors="replace"), "<u4").astype(np.int64)
    table = np.bincount(points)
    present = np.flatnonzero(table)
    table[present] = [meaning(code) for code in present.tolist()]
    return points, table


@dataclass(frozen=True)
class Characters:
    """Of several texts end to end, with a space before and after each."""

    codes: Ints
    kinds: Ints
    rows: Ints

    @classmethod
    def of(cls, texts: Sequence[str], digits: str = "keep") -> Self:
        spaced = [f" {text[:LONGEST_TEXT]} " for text in texts]
        points, symbols = code_points("".join(spaced), _remembered_symbol)
        found = symbols[points]
        if digits != "keep":
            found[found % KINDS == DIGIT] = digit_symbol(digits)
        codes = found // KINDS
        rows = np.repeat(np.arange(len(texts)), [len(text) for text in spaced])
        return cls(codes, (found - KINDS * codes).astype(np.int8), rows)

    def word_starts(self) -> Array:
        """Whether each character is the first of a word."""
        joins = self.kinds >= LETTER
        return (self.kinds != SPACE) & ~(joins & np.roll(joins, 1))


def digit_symbol(digits: str) -> int:
    """What every digit becomes, under "mask" or "drop"."""
    return ord("0") * KINDS + DIGIT if digits == "mask" else BLANK
