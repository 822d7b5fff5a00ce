"""What every job of a run works on. Each worker receives it once."""

from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from automl.arrays import Ints
from automl.data import Table
from automl.labels import Labels
from automl.toolkit import Toolkit
from automl.validation import Folds, Guide, Scorer

CACHE_BYTES = 200 * 2**20


def _size(value: Any) -> int:
    return value.nbytes


def new_cache(size: int = CACHE_BYTES) -> LRUCache[Any, Any]:
    return LRUCache(size, _size)


@dataclass(frozen=True)
class Problem:
    table: Table
    labels: Labels
    """On the model's scale: see `Objective`."""
    folds: Folds
    scorer: Scorer
    seed: int
    toolkit: Toolkit = field(default_factory=Toolkit)
    cache: LRUCache[Any, Any] = field(default_factory=new_cache)
    """For what a worker can reuse between jobs. Values state their size as `nbytes`."""

    def guide(self, rows: Ints) -> Guide:
        return self.labels.take(rows).guide(self.scorer)
