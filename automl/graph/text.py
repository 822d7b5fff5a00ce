"""Words and lengths of texts, by regular expressions: the one string operator that sees characters."""

from collections.abc import Sequence
from math import prod

import numpy as np

from automl.arrays import Ints
from automl.graph.columns import Columns, merged
from automl.graph.plan import Call, Plan
from automl.graph.tensors import Tensor, concatenate

_NOT_WORD = r"[^\pL\pN_]"
# Coprime, so a length's remainders determine it up to their product, 19 million.
_MODULI = (32, 31, 29, 27, 25)


def word_features(plan: Plan, texts: Tensor, words: Sequence[str]) -> Columns:
    """Whether a text holds each word in any case, then its length in characters."""
    plan.words.update(dict.fromkeys(words))
    return merged(_word_features, [Columns.zero(plan)], words, len(words) + 1, (texts,))


def _word_features(plan: Plan, calls: list[Call], texts: Tensor) -> Ints:
    positions = {word: i for i, word in enumerate(dict.fromkeys(w for call in calls for w in call.state))}
    patterns = [f"(?:.*{_NOT_WORD})?(?i:{word})(?:{_NOT_WORD}.*)?" for word in positions]
    found = [_matches(texts, patterns).cast(np.float32)] if patterns else []
    ids = plan.source(concatenate([*found, _length(texts)]), len(patterns) + 1)
    return ids[[i for call in calls for i in (*map(positions.__getitem__, call.state), -1)]]


def _length(texts: Tensor) -> Tensor:
    """A pattern tests each bit of each remainder, and the Chinese remainder theorem does the rest."""
    period, patterns, worths = prod(_MODULI), [], []
    for modulus in _MODULI:
        unit = period // modulus * pow(period // modulus, -1, modulus)
        for bit in range((modulus - 1).bit_length()):
            remainders = "|".join(f".{{{r}}}" for r in range(modulus) if r >> bit & 1)
            patterns.append(f"(?:.{{{modulus}}})*(?:{remainders})")
            worths.append(unit << bit)
    total = _matches(texts, patterns).cast(np.float64).multiplied_by([worths])
    return total.op("Mod", period, fmod=1).cast(np.float32)


def _matches(texts: Tensor, patterns: Sequence[str]) -> Tensor:
    row = texts.new_axis(0)
    return concatenate([row.op("RegexFullMatch", dtype=bool, pattern=f"(?s){p}") for p in patterns])
