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
TAGS: dict[type, str] = {}


def storable(tag: str) -> Callable[[type[T]], type[T]]:
    """Register a class under `tag`. The tag and the field names are part of the file format."""

    def register(cls: type[T]) -> type[T]:
        CLASSES[tag] = cls
        TAGS[cls] = tag
        return cls

    return register


class Foreign(ABC):
    """A storable that wraps another library's objects. Loading it needs the user's trust."""

    @abstractmethod
    def foreign_types(self) -> list[str]:
        """The names of the types in it that are not known to be harmless."""
