"""The values that describe a candidate: a family's parameters and a feature recipe."""

from collections.abc import Mapping
from typing import Any, TypeAlias

# Values are bool, int, float or str. The search space checks them before any plug-in reads one.
Settings: TypeAlias = Mapping[str, Any]
