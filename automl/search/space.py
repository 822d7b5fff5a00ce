"""The search space: the built-in TOML files with the user's overrides laid over them."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from automl.errors import InputError, unknown
from automl.families import FAMILIES
from automl.search.candidate import Candidate
from automl.search.domain import Domain, Setting
from automl.settings import Settings

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, beside it in a checkout.
_FOLDER = next(f for f in (_PACKAGE / "search_spaces", _PACKAGE.parent / "search_spaces") if f.is_dir())
_CONDITIONS = ("min_rows", "max_rows", "min_columns", "max_columns", "min_outputs", "max_outputs")
_ENTRY_KEYS = ("name", "family", "parameters", "features", "needs", *_CONDITIONS)


@cache
def built_in(name: str) -> Mapping[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def feature_options() -> Mapping[str, Setting]:
    return {key: Setting.built_in(spec) for key, spec in built_in("features").items()}


@cache
def _parameters(family: str) -> Mapping[str, Setting]:
    return {key: Setting.built_in(spec) for key, spec in built_in(family).items() if key != "features"}


@dataclass(frozen=True)
class FamilySpace:
    name: str
    parameters: Mapping[str, Domain]
    features: Mapping[str, Domain]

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


def load_space(families: object = None, overrides: object = None) -> Space:
    """Check the `families` and `space` arguments, and combine them with the built-in files."""
    user = _table("space", _read(overrides), [*FAMILIES, "features", "portfolio"])
    shared = _domains("features", feature_options(), user.get("features", {}))
    spaces = {name: _family_space(name, shared, user.get(name, {})) for name in FAMILIES}
    chosen = {name: spaces[name] for name in _family_names(families)}
    specs = user.get("portfolio", built_in("portfolio")["portfolio"])
    if not isinstance(specs, list | tuple):
        raise InputError(f"Search space: portfolio must be a list of tables, not {specs!r}.")
    entries = [_entry(f"portfolio[{index}]", spec, spaces) for index, spec in enumerate(specs)]
    learned = () if "portfolio" in user else built_in("orders")["order"]
    orders = tuple(Order(_conditions("order", order), order["names"]) for order in learned)
    return Space(chosen, tuple(entry for entry in entries if entry.candidate.family in chosen), orders)


def _within(domains: Mapping[str, Domain], values: Settings) -> Settings:
    return {key: domain.nearest(values.get(key, domain.default)) for key, domain in domains.items()}


def _read(overrides: object) -> object:
    if not isinstance(overrides, str | PathLike):
        return {} if overrides is None else overrides
    try:
        return tomllib.loads(Path(overrides).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the search space {overrides} as UTF-8 TOML: {error}") from error


def _family_names(families: object) -> list[str]:
    names = FAMILIES if families is None else [families] if isinstance(families, str) else families
    if not isinstance(names, Iterable) or not (names := list(names)):
        raise InputError(f"families must list at least one of {', '.join(FAMILIES)}, not {families!r}.")
    wanted = set()
    for name in names:
        if (plain := str(name).lower().replace(" ", "_").replace("-", "_")) not in FAMILIES:
            raise unknown("family", name, FAMILIES)
        wanted.add(plain)
    return [name for name in FAMILIES if name in wanted]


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


def _family_space(name: str, shared: Mapping[str, Domain], overrides: object) -> FamilySpace:
    settings, options = _parameters(name), feature_options()
    user = dict(_table(name, overrides, [*settings, "features"]))
    features = {
        **{key: replace(option.searched, tuned=False) for key, option in options.items()},
        **_domains(f"{name}.features", options, built_in(name).get("features", {})),
        **shared,
        **_domains(f"{name}.features", options, user.pop("features", {})),
    }
    if not FAMILIES[name].takes_missing:
        features["impute"] = _replacing(features["impute"], "none", "median")
    if not FAMILIES[name].takes_categories:
        features["categories"] = _replacing(features["categories"], "native", "one_hot")
    parameters = {key: setting.searched for key, setting in settings.items()}
    return FamilySpace(name, {**parameters, **_domains(name, settings, user)}, features)


def _replacing(domain: Domain, impossible: str, nearest: str) -> Domain:
    choices = tuple(dict.fromkeys(nearest if choice == impossible else choice for choice in domain.choices))
    return replace(domain, default=choices[0], choices=choices)


def _conditions(key: str, spec: Mapping[str, Any]) -> dict[str, int]:
    count = Setting(Domain(0))
    return {name: count.value(f"{key}.{name}", spec[name]) for name in _CONDITIONS if name in spec}


def _entry(key: str, spec: object, spaces: Mapping[str, FamilySpace]) -> PortfolioEntry:
    entry = _table(key, spec, _ENTRY_KEYS)
    if not isinstance(family := entry.get("family"), str) or family not in spaces:
        raise unknown(f"family in {key}:", family, spaces)

    def values(section: str, settings: Mapping[str, Setting]) -> Settings:
        given = _table(f"{key}.{section}", entry.get(section, {}), settings)
        return {name: settings[name].value(f"{key}.{section}.{name}", value) for name, value in given.items()}

    candidate = spaces[family].candidate(
        values("parameters", _parameters(family)),
        values("features", feature_options()),
        str(entry.get("name", family)),
    )
    needs = Setting(Domain("", tuple(feature_options())))
    return PortfolioEntry(
        candidate,
        _conditions(key, entry),
        needs.domain(f"{key}.needs", entry["needs"]).choices if "needs" in entry else (),
    )
