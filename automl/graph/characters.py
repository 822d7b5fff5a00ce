"""`text.symbols.Characters` in a graph. Only ONNX Runtime's own Tokenizer can take a string apart."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from automl.arrays import Array, Ints
from automl.graph.lookups import mapped
from automl.graph.plan import Plan
from automl.graph.tensors import Tensor, concatenate
from automl.text import symbols
from automl.text.symbols import BLANK, DIGIT, KINDS, LETTER, LONGEST_TEXT, SPACE, UNKNOWN

# One more text, so that no tensor is empty and the last real row has a next one to end at.
_FILLER = "a a a a"
_CELLS_PER_CHARACTER = 16


@dataclass(frozen=True)
class GraphCharacters:
    """Flat int64 tensors. Their operands are lists, since a bare number would add a dimension."""

    codes: Tensor
    kinds: Tensor
    rows: Tensor

    def inside(self) -> Tensor:
        return self.kinds > [SPACE]

    def word_starts(self) -> Tensor:
        joins = self.kinds >= [LETTER]
        follows = concatenate([joins.like([False]), part(joins, 0, -1)])
        return self.inside().op("And", joins.op("And", follows).op("Not"))


def characters(plan: Plan, texts: Tensor, digits: str = "keep") -> GraphCharacters:
    found, rows = plan.once(_symbols, texts)
    if digits != "keep":
        found = found.replaced(found.op("Mod", [KINDS]).equals([DIGIT]), [symbols.digit_symbol(digits)])
    return GraphCharacters(found / [KINDS], found.op("Mod", [KINDS]), rows)


def _symbols(plan: Plan, texts: Tensor) -> tuple[Tensor, Tensor]:
    plan.reserve_per_character(_CELLS_PER_CHARACTER)
    spaced = texts.like([" "]).op("StringConcat", concatenate([texts, texts.like([_FILLER])]))
    cells = spaced.op("Tokenizer", mark=0, mincharnum=1, pad_value="", separators=[""])
    padded = mapped(part(cells, 0, LONGEST_TEXT + 1, axis=1), *_alphabet(), UNKNOWN)
    padded = padded.op("Pad", [0, 0, 0, 1], BLANK)
    flat = padded.reshape(-1)
    return where(flat > [0], flat), padded.op("NonZero").take(0)


@cache
def _alphabet() -> tuple[Array, Ints]:
    """Every known character and its symbol. The padding has zero."""
    found = np.array([symbols.symbol(code) for code in range(symbols.CODE_LIMIT)], np.int64)
    known = np.flatnonzero(found != UNKNOWN)
    return np.array(["", *map(chr, known.tolist())], object), np.r_[0, found[known]]


def part(x: Tensor, start: int, end: int = 2**62, axis: int = 0) -> Tensor:
    return x.op("Slice", *(x.graph.integers([value]) for value in (start, end, axis)))


def where(condition: Tensor, x: Tensor) -> Tensor:
    return x.op("Compress", condition, axis=0)


def positions(condition: Tensor) -> Tensor:
    return condition.op("NonZero", dtype=np.int64).reshape(-1)


def run_starts(ordered: Tensor) -> Tensor:
    """Where each distinct value first occurs."""
    return positions(ordered > concatenate([ordered.like([-1]), part(ordered, 0, -1)]))


def running_totals(x: Tensor) -> Tensor:
    """Of the elements before each one."""
    return x.op("CumSum", x.graph.integers(0), exclusive=1)


def sums_between(x: Tensor, starts: Tensor) -> Tensor:
    """From each start to the next, along the first axis. In integers, so that it is exact."""
    totals = running_totals(x).take(starts)
    return part(totals, 1) - part(totals, 0, -1)
