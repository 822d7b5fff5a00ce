"""The values that one setting may take, read from TOML or a dict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from automl.errors import InputError, unknown

_RANGE_KEYS = ("low", "high", "default", "log")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True)
class Domain:
    """Either choices, or a range from `low` to `high` that is of integers if the default is one."""

    default: Any
    choices: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    tuned: bool = True
    """If not, only the portfolio and the budget move it from its default."""

    @property
    def is_fixed(self) -> bool:
        return not self.tuned or (len(self.choices) == 1 if self.choices else self.low == self.high)

    def at(self, share: float) -> Any:
        """The value this far through the domain, from 0 up to but not including 1."""
        if self.choices:
            return self.choices[int(share * len(self.choices))]
        low, high = self.low, self.high + isinstance(self.default, int)
        return self.nearest(low * (high / low) ** share if self.log else low + share * (high - low))

    def nearest(self, value: Any) -> Any:
        if not self.choices:
            return type(self.default)(min(max(value, self.low), self.high))
        if _is_number(value):
            return min(self.choices, key=lambda choice: abs(choice - value))
        return value if value in self.choices else self.default


@dataclass(frozen=True)
class Setting:
    """What a built-in file says of a setting: what is searched, and what else is legal."""

    searched: Domain
    least: float = 0
    most: float = math.inf

    @classmethod
    def built_in(cls, spec: Any) -> "Setting":
        if not isinstance(spec, Mapping):
            choices = tuple(spec) if isinstance(spec, list) else (spec,)
            return cls(Domain(choices[0], choices))
        default, least, most = spec["default"], spec.get("min", 0), spec.get("max", math.inf)
        tuned = "low" in spec
        domain = Domain(
            default, (), spec.get("low", least), spec.get("high", most), spec.get("log", False), tuned
        )
        return cls(domain, least, most)

    def value(self, key: str, value: Any) -> Any:
        """One checked value, in the setting's own type."""
        default = self.searched.default
        if isinstance(default, bool):
            if not isinstance(value, bool):
                raise InputError(f"Search space: {key} must be true or false, not {value!r}.")
        elif isinstance(default, str):
            if value not in self.searched.choices:
                raise unknown(f"value for {key} in the search space:", value, self.searched.choices)
        elif not _is_number(value) or (isinstance(default, int) and value != int(value)):
            kind = "a whole number" if isinstance(default, int) else "a number"
            raise InputError(f"Search space: {key} must be {kind}, not {value!r}.")
        elif not self.least <= value <= self.most:
            limits = (
                f"at least {self.least}" if self.most == math.inf else f"from {self.least} to {self.most}"
            )
            raise InputError(f"Search space: {key} must be {limits}, not {value!r}.")
        return type(default)(value)

    def domain(self, key: str, spec: Any) -> Domain:
        """From a value (fixed), a list (choices, the default first) or a table (a range)."""
        if not isinstance(spec, Mapping):
            values = spec if isinstance(spec, list | tuple) else [spec]
            if not values:
                raise InputError(f"Search space: {key} needs at least one choice.")
            choices = tuple(dict.fromkeys(self.value(key, value) for value in values))
            return Domain(choices[0], choices)
        for name in spec:
            if name not in _RANGE_KEYS:
                raise unknown(f"key under {key} in the search space:", name, _RANGE_KEYS)
        if not _is_number(self.searched.default):
            raise InputError(f"Search space: {key} takes a value or a list of choices, not a range.")
        if "low" not in spec or "high" not in spec:
            raise InputError(f"Search space: the range {key} needs both low and high.")
        low, high = (self.value(f"{key}.{end}", spec[end]) for end in ("low", "high"))
        if low > high:
            raise InputError(f"Search space: {key} has low ({low}) above high ({high}).")
        log = bool(spec.get("log", self.searched.log and low > 0))
        if log and low <= 0:
            raise InputError(f"Search space: {key} has a log scale, so low must be above 0.")
        domain = Domain(self.searched.default, (), low, high, log)
        return replace(
            domain, default=domain.nearest(self.value(f"{key}.default", spec.get("default", domain.default)))
        )
