"""The search space: the built-in TOML files with the user's overrides laid over them."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from automl.errors import InputError, unknown
from automl.families import FAMILIES, Family
from automl.search.candidate import Candidate
from automl.search.domain import Domain, Setting
from automl.search.shipped import built_in, feature_options, topics
from automl.settings import Settings
from automl.toolkit import Toolkit

_CONDITIONS = (
    "min_rows",
    "max_rows",
    "min_columns",
    "max_columns",
    "min_outputs",
    "max_outputs",
    "min_segmented",
    "min_wordy",
    "min_many_levels",
)
_ENTRY_KEYS = ("name", "family", "parameters", "features", "needs", *_CONDITIONS)


def _specs(family: Family) -> Mapping[str, Any]:
    return built_in(family.name) if family.name in FAMILIES else family.space


def _parameters(family: Family) -> Mapping[str, Setting]:
    return {key: Setting.built_in(spec) for key, spec in _specs(family).items() if key != "features"}


def _options(toolkit: Toolkit) -> Mapping[str, Setting]:
    return {**feature_options(), **{key: Setting.built_in(spec) for key, spec in toolkit.options.items()}}


@dataclass(frozen=True)
class FamilySpace:
    name: str
    parameters: Mapping[str, Domain]
    features: Mapping[str, Domain]

    @cached_property
    def searched(self) -> Mapping[str, Domain]:
        return {
            key: domain for key, domain in {**self.parameters, **self.features}.items() if not domain.is_fixed
        }

    def candidate(self, parameters: Settings, recipe: Settings, name: str = "") -> Candidate:
        """The nearest candidate within the space, with defaults for what is not given."""
        return Candidate(
            self.name, _within(self.parameters, parameters), _within(self.features, recipe), name
        )


@dataclass(frozen=True)
class PortfolioEntry:
    candidate: Candidate
    conditions: Mapping[str, int]
    needs: tuple[str, ...]
    """Feature options of which at least one must matter on the table."""
    leads: Mapping[str, int] | None = None
    """Of a topic's entry: the conditions under which it goes before those of other topics."""
    suffices: Mapping[str, int] | None = None
    """Likewise: those under which the general portfolio runs only its first entry and the baseline."""


@dataclass(frozen=True)
class Order:
    conditions: Mapping[str, int]
    names: Sequence[str]


@dataclass(frozen=True)
class Space:
    families: Mapping[str, FamilySpace]
    portfolio: tuple[PortfolioEntry, ...]
    orders: tuple[Order, ...] = ()
    """The first that suits a table says which entries run, and when. With none, all run as listed."""
    first: tuple[PortfolioEntry, ...] = ()
    """These go before the portfolio, whatever its order."""
    own: tuple[PortfolioEntry, ...] = ()
    """One for each plug-in. They go after the first entry, which secures a model."""
    special: tuple[PortfolioEntry, ...] = ()
    """For particular kinds of table. Those that apply follow the plug-ins."""
    named: frozenset[str] = frozenset()
    """The families that the user asked for. They run even where they do not suit the table."""
    toolkit: Toolkit = field(default_factory=Toolkit)


def load_space(families: object = None, overrides: object = None, toolkit: Toolkit | None = None) -> Space:
    """Check the `families` and `space` arguments, and combine them with the built-in files."""
    toolkit = toolkit or Toolkit()
    user = _table("space", read_overrides(overrides), [*toolkit.families, "features", "portfolio"])
    options = _options(toolkit)
    shared = {switch: options[switch].searched for switch in toolkit.switches}
    shared |= _domains("features", options, user.get("features", {}))
    spaces = {
        name: _family_space(family, options, shared, user.get(name, {}))
        for name, family in toolkit.families.items()
    }
    wanted = {*_family_names(families, spaces), *(family.name for family in toolkit.own_families)}
    chosen = {name: space for name, space in spaces.items() if name in wanted}
    specs = user.get("portfolio", built_in("portfolio")["portfolio"])
    if not isinstance(specs, list | tuple):
        raise InputError(f"Search space: portfolio must be a list of tables, not {specs!r}.")

    def entries(listed: Iterable[object]) -> tuple[PortfolioEntry, ...]:
        checked = [_entry(f"portfolio[{index}]", spec, spaces, toolkit) for index, spec in enumerate(listed)]
        return tuple(entry for entry in checked if entry.candidate.family in chosen)

    portfolio = entries(specs)
    special = tuple(
        replace(entry, leads=topic.get("leads"), suffices=topic.get("suffices"))
        for topic in (() if "portfolio" in user else topics())
        for entry in entries(topic.get("portfolio", ()))
    )
    learned = () if "portfolio" in user else built_in("orders")["order"]
    orders = tuple(Order(_conditions("order", order), order["names"]) for order in learned)
    own = [chosen[family.name].candidate({}, {}, family.name) for family in toolkit.own_families]
    plain = next(iter([*(entry.candidate for entry in portfolio), *own]), None)
    if plain:
        own += [
            replace(plain, recipe={**plain.recipe, s: True}, name=f"{s}_{plain.family}")
            for s in toolkit.switches
        ]
    named = set() if families is None else set(wanted)
    named |= {entry.candidate.family for entry in portfolio if "portfolio" in user}
    return Space(
        chosen,
        portfolio,
        orders,
        own=tuple(PortfolioEntry(candidate, {}, ()) for candidate in own),
        special=special,
        named=frozenset(named),
        toolkit=toolkit,
    )


def _within(domains: Mapping[str, Domain], values: Settings) -> Settings:
    return {key: domain.nearest(values.get(key, domain.default)) for key, domain in domains.items()}


def read_overrides(overrides: object) -> object:
    if not isinstance(overrides, str | PathLike):
        return {} if overrides is None else overrides
    try:
        return tomllib.loads(Path(overrides).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the search space {overrides} as UTF-8 TOML: {error}") from error


def _family_names(families: object, known: Iterable[str]) -> list[str]:
    names = known if families is None else [families] if isinstance(families, str) else families
    if not isinstance(names, Iterable) or not (names := list(names)):
        raise InputError(f"families must list at least one of {', '.join(known)}, not {families!r}.")
    by_plain_name = {_plain(name): name for name in known}
    for name in names:
        if _plain(name) not in by_plain_name:
            raise unknown("family", name, known)
    return [by_plain_name[_plain(name)] for name in names]


def _plain(name: object) -> str:
    return str(name).lower().replace(" ", "_").replace("-", "_")


def _table(key: str, spec: object, known: Iterable[str]) -> Mapping[str, Any]:
    if not isinstance(spec, Mapping):
        raise InputError(f"Search space: {key} must be a table, not {spec!r}.")
    for name in spec:
        if name not in known:
            raise unknown(f"key in {key}:", name, known)
    return spec


def _domains(key: str, settings: Mapping[str, Setting], spec: object) -> dict[str, Domain]:
    return {
        name: settings[name].domain(f"{key}.{name}", v) for name, v in _table(key, spec, settings).items()
    }


def _family_space(
    family: Family, options: Mapping[str, Setting], shared: Mapping[str, Domain], overrides: object
) -> FamilySpace:
    name, settings = family.name, _parameters(family)
    user = dict(_table(name, overrides, [*settings, "features"]))
    features = {
        **{key: replace(option.searched, tuned=False) for key, option in options.items()},
        **_domains(f"{name}.features", options, _specs(family).get("features", {})),
        **shared,
        **_domains(f"{name}.features", options, user.pop("features", {})),
    }
    features["sparse"] = Domain(family.takes_sparse, (family.takes_sparse,))
    if not family.takes_missing:
        features["impute"] = _replacing(features["impute"], "none", "median")
    if not family.takes_categories:
        features["categories"] = _replacing(features["categories"], "native", "one_hot")
    parameters = {key: setting.searched for key, setting in settings.items()}
    return FamilySpace(name, {**parameters, **_domains(name, settings, user)}, features)


def _replacing(domain: Domain, impossible: str, nearest: str) -> Domain:
    choices = tuple(dict.fromkeys(nearest if choice == impossible else choice for choice in domain.choices))
    return replace(domain, default=choices[0], choices=choices)


def _conditions(key: str, spec: Mapping[str, Any]) -> dict[str, int]:
    count = Setting(Domain(0))
    return {name: count.value(f"{key}.{name}", spec[name]) for name in _CONDITIONS if name in spec}


def _entry(key: str, spec: object, spaces: Mapping[str, FamilySpace], toolkit: Toolkit) -> PortfolioEntry:
    entry = _table(key, spec, _ENTRY_KEYS)
    if not isinstance(family := entry.get("family"), str) or family not in spaces:
        raise unknown(f"family in {key}:", family, spaces)

    def values(section: str, settings: Mapping[str, Setting]) -> Settings:
        given = _table(f"{key}.{section}", entry.get(section, {}), settings)
        return {name: settings[name].value(f"{key}.{section}.{name}", value) for name, value in given.items()}

    candidate = spaces[family].candidate(
        values("parameters", _parameters(toolkit.families[family])),
        values("features", _options(toolkit)),
        str(entry.get("name", family)),
    )
    needs = Setting(Domain("", tuple(feature_options())))
    return PortfolioEntry(
        candidate,
        _conditions(key, entry),
        needs.domain(f"{key}.needs", entry["needs"]).choices if "needs" in entry else (),
    )
