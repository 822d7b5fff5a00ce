"""How much text a table holds, for planning."""

from automl.arrays import Array
from automl.text.memo import lengths

_VOCABULARY_ROWS = 200
_VOCABULARY_CHARACTERS = 1000


def characters_per_row(texts: Array) -> float:
    """Over all the columns."""
    return float(lengths(texts.ravel()).sum()) / max(len(texts), 1)


def distinct_words(texts: Array) -> int:
    """In a few of the rows that have any."""
    present = texts[texts != ""]
    sample = present[:: len(present) // _VOCABULARY_ROWS + 1]
    return len({word for text in sample for word in text[:_VOCABULARY_CHARACTERS].split()})
