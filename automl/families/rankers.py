"""The boosters' ranking objectives, which learn only the order within each query."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from automl.arrays import Floats, Ints
from automl.errors import InputError
from automl.families.base import Path, Shape, TrainingSet, Watch
from automl.families.boosting import Booster
from automl.families.catboost import CatBoost
from automl.families.lightgbm import LightGBM
from automl.families.prior import Prior
from automl.families.xgboost import XGBoost
from automl.features.sampling import varies
from automl.labels import Labels
from automl.settings import Settings
from automl.validation.queries import centred, dense, grouped_order, places, query_means

if TYPE_CHECKING:
    from automl.features import Traits

# LightGBM takes whole grades. Its cross-entropy objective raises 2 to them, so it gets only a few.
_MOST_GRADES = {"lambdarank": 256, "rank_xendcg": 6}


class Ranker(Booster):
    """Its scores have no scale of their own. The search gives them one, as it does every member's."""

    longest_list: ClassVar[int]
    """A longer query trains as several random parts."""
    pair_cost: ClassVar[float]
    """A guess at the seconds per row that a round's gradients take."""

    def suits(self, traits: "Traits") -> bool:
        return traits.queries > 0

    def refusal(self, labels: Labels) -> str | None:
        return None if labels.is_relevance else "it needs a ranking metric such as 'ndcg@10', and group="

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        if cause := self.refusal(data.labels):
            raise InputError(f"The family {self.name!r} cannot be used: {cause}.")
        lists = as_lists(data, self.longest_list)
        if not len(lists.x) or not varies(lists.x):
            return Prior().fit(data, parameters, watch)
        return self.grow(lists, parameters, watch)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        return super().round_cost(shape, parameters) + self.pair_cost * shape.rows  # type: ignore[safe-super]


def as_lists(data: TrainingSet, longest: int) -> TrainingSet:
    """The lists that have an order to learn, one after another, with gains from 0 to 1 as the target.

    Each is shuffled: files often list the best item first, and the first round's ties would keep it there.
    """
    labels = data.labels
    assert labels.queries is not None
    assert labels.gains is not None
    order = grouped_order(labels.queries, np.random.default_rng(data.seed))
    queries = labels.queries[order]
    sizes, place = np.bincount(queries)[queries], places(queries)
    part = place * -(-sizes // longest) // sizes
    lists = np.cumsum((place == 0) | (part != np.roll(part, 1))) - 1
    has_order = (np.bincount(lists, centred(labels.gains[order], lists) != 0) > 0)[lists]
    rows = order[has_order]
    gains = labels.gains[rows] / (labels.gains.max() or 1)
    labels = replace(labels.take(rows), y=gains, queries=dense(lists[has_order]))
    return replace(data, x=data.x[rows], labels=labels, offset=np.zeros((len(rows), 1)))


def _lists(labels: Labels) -> tuple[Ints, Floats | None]:
    """Each row's list, and each list's weight."""
    assert labels.queries is not None
    return labels.queries, None if labels.weight is None else query_means(labels.weight, labels.queries)


def _grades(gains: Floats, parameters: Settings) -> Ints:
    """Whole numbers in the gains' order. If there are too many, neighbours merge, but for the lowest."""
    distinct, grades = np.unique(gains, return_inverse=True)
    most = min(_MOST_GRADES[parameters["objective"]], len(distinct))
    return -(-grades * (most - 1) // (len(distinct) - 1))


class LightGBMRanker(Ranker, LightGBM):
    name = "lightgbm_ranker"
    longest_list = 5000  # it refuses more than 10,000
    pair_cost = 3e-7

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        return {"label_gain": query_means(labels.y, _grades(labels.y, parameters)).tolist()}

    def targets(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        lists, weights = _lists(labels)
        return {
            "label": _grades(labels.y, parameters),
            "group": np.bincount(lists),
            "weight": None if weights is None else weights[lists],
        }


class XGBoostRanker(Ranker, XGBoost):
    name = "xgboost_ranker"
    longest_list = 200  # a list weighs about the same whatever its length, so a few long ones grow no trees
    pair_cost = 6e-7

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        return {"ndcg_exp_gain": False, "base_score": 0.0}

    def targets(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        lists, weights = _lists(labels)
        return {"label": labels.y, "group": np.bincount(lists), "weight": weights}


class CatBoostRanker(Ranker, CatBoost):
    name = "catboost_ranker"
    longest_list = 200  # YetiRank's time and memory grow with the square of it
    pair_cost = 1e-6

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        return {"leaf_estimation_iterations": 1}

    def targets(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        lists, weights = _lists(labels)
        return {
            "label": labels.y,
            "group_id": lists,
            "group_weight": None if weights is None else weights[lists],
        }
