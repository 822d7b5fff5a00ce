"""Narrows the space to what can matter on one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from automl.features import STEPS, Traits
from automl.predictor.result import LeaderboardRow
from automl.search.candidate import Candidate
from automl.search.domain import Domain
from automl.search.shipped import default_recipe, feature_options
from automl.search.space import FamilySpace, PortfolioEntry, Space
from automl.settings import Settings
from automl.toolkit import Toolkit
from automl.validation import Objective

# These must stay set for the families that need them, whatever the training rows hold.
_ALWAYS_APPLIED = ("impute", "categories", "dates", "words")


def narrowed(space: Space, traits: Traits, objective: Objective) -> Space:
    relevant = _relevant(space.toolkit, traits, objective)
    families = {
        name: _fixing_others(family, relevant)
        for name, family in space.families.items()
        if name in space.named or space.toolkit.families[name].suits(traits)
    }
    portfolio = []
    ordered = _ordered(space, traits)
    special = sorted(space.special, key=lambda entry: not (entry.leads and suits(entry.leads, traits)))
    if not space.named and any(entry.suffices and suits(entry.suffices, traits) for entry in special):
        ordered = [*ordered[:1], *(e for e in ordered[1:] if not space.toolkit.learns(e.candidate.family))]
    for entry in (*space.first, *ordered[:1], *space.own, *special, *ordered[1:]):
        is_needed = not entry.needs or relevant.intersection(entry.needs)
        if entry.candidate.family in families and suits(entry.conditions, traits) and is_needed:
            old = entry.candidate
            portfolio.append(
                replace(entry, candidate=families[old.family].candidate(old.parameters, old.recipe, old.name))
            )
    return Space(families, tuple(portfolio), toolkit=space.toolkit)


def warm_started(space: Space, rows: Sequence[LeaderboardRow]) -> Space:
    """With an earlier run's candidates first, as near as this space allows."""
    entries = [
        PortfolioEntry(Candidate.of(row, f"warm_{number}_{row.family}"), {}, ())
        for number, row in enumerate(rows, 1)
        if row.family in space.families
    ]
    return replace(space, first=(*entries, *space.first))


def adapted(candidate: Candidate, toolkit: Toolkit, traits: Traits, objective: Objective) -> Candidate:
    """For other data: without the options that cannot apply there, such as the log of a negative target."""
    idle = feature_options().keys() - _relevant(toolkit, traits, objective) - {*_ALWAYS_APPLIED}
    defaults = {key: _default(key) for key in idle}
    return replace(candidate, recipe={**candidate.recipe, **defaults})


def _relevant(toolkit: Toolkit, traits: Traits, objective: Objective) -> set[str]:
    relevant = {option for step in toolkit.steps for option in step.options if step.relevant(option, traits)}
    if not traits.is_regression:
        relevant.add("class_weight")
    elif traits.nonnegative_target and not objective.log_scale and objective.loss != "poisson":
        relevant.add("target_transform")
    return relevant


def describe(recipe: Settings, traits: Traits) -> str:
    """The options that are switched on and have something to act on."""
    idle = {option for step in STEPS for option in step.options if not step.relevant(option, traits)}
    shown = [
        key if value is True else f"{key}={value}"
        for key, value in recipe.items()
        if key not in idle and value != _default(key)
    ]
    return ", ".join(shown) or "plain"


def _default(option: str) -> Any:
    """The options of a user's step are switches."""
    return default_recipe().get(option, False)


def _fixing_others(family: FamilySpace, relevant: set[str]) -> FamilySpace:
    features = dict(family.features)
    for key in features.keys() - relevant:
        value = features[key].default if key in _ALWAYS_APPLIED else _default(key)
        features[key] = Domain(value, (value,))
    return replace(family, features=features)


def _ordered(space: Space, traits: Traits) -> Sequence[PortfolioEntry]:
    by_name = {entry.candidate.name: entry for entry in space.portfolio}
    for order in space.orders:
        if suits(order.conditions, traits):
            return [by_name[name] for name in order.names if name in by_name]
    return space.portfolio


def suits(conditions: Mapping[str, int], traits: Traits) -> bool:
    for condition, limit in conditions.items():
        side, trait = condition.split("_", 1)
        if getattr(traits, trait) < limit if side == "min" else getattr(traits, trait) > limit:
            return False
    return True
