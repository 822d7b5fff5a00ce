"""The TOML files that ship with the package."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from automl.search.domain import Setting
from automl.settings import Settings

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, beside it in a checkout.
_FOLDER = next(f for f in (_PACKAGE / "search_spaces", _PACKAGE.parent / "search_spaces") if f.is_dir())


@cache
def built_in(name: str) -> Mapping[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def topics() -> tuple[Mapping[str, Any], ...]:
    """The feature options and portfolio entries for particular kinds of table."""
    return tuple(built_in(f"topics/{path.stem}") for path in sorted(_FOLDER.glob("topics/*.toml")))


@cache
def feature_options() -> Mapping[str, Setting]:
    tables = (built_in("features"), *(topic.get("features", {}) for topic in topics()))
    return {key: Setting.built_in(spec) for table in tables for key, spec in table.items()}


@cache
def default_recipe() -> Settings:
    return {key: option.searched.default for key, option in feature_options().items()}


@cache
def default_parameters(family: str) -> Settings:
    specs = built_in(family).items()
    return {key: Setting.built_in(spec).searched.default for key, spec in specs if key != "features"}
