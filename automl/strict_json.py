"""JSON that every parser accepts."""

import json
import math
from typing import Any


def to_json(value: Any) -> str:
    """NaN and infinity become null, and what JSON has no type for becomes text.

    >>> to_json({"score": [math.nan, 1.5]})
    '{"score": [null, 1.5]}'
    """
    return json.dumps(_finite(value), default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
