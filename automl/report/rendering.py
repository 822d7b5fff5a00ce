"""Fills the templates. Everything that they are given is escaped."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from automl.atomic import replacing
from automl.report.layout import Section


def write_page(path: str | PathLike[str], headline: object, sections: Sequence[Section]) -> None:
    page = render("page.html", headline=headline, sections=sections, version=version("automl"))
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("automl.report")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
