"""Marks the classes that a saved file may contain.

A storable class is a frozen dataclass whose fields are None, bool, int, float, str, bytes, NumPy
arrays of numbers, other storables, tuples of these, or dicts of these with string keys. A string
enum may be storable too. Loading builds registered classes only, so a file cannot run code.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

CLASSES: dict[str, type] = {}
# On the class itself, so that it travels with a plug-in that is sent to a worker by value.
_TAG = "__storable_tag__"


def storable(tag: str) -> Callable[[type[T]], type[T]]:
    """Register a class under `tag`. The tag and the field names are part of the file format."""

    def register(cls: type[T]) -> type[T]:
        CLASSES[tag] = cls
        setattr(cls, _TAG, tag)
        return cls

    return register


def tag_of(cls: type) -> str | None:
    """None unless this very class is storable: a subclass does not inherit it."""
    return vars(cls).get(_TAG)


class Foreign(ABC):
    """A storable that wraps another library's objects. Loading it needs the user's trust."""

    @abstractmethod
    def foreign_types(self) -> list[str]:
        """The names of the types in it that are not known to be harmless."""
