"""The options that name related tables."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.errors import InputError, unknown

if TYPE_CHECKING:
    from automl import Related

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _named_files(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Path]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write {wrong[0]!r} as NAME=FILE, such as weather=today.csv.")
    return {name: _FILE.convert(file, option, context) for name, file in (p.split("=", 1) for p in pairs)}


related_option = click.option(
    "--related",
    multiple=True,
    type=(_FILE, str),
    metavar="FILE KEYS",
    help="Another table and its keys, such as city,day or dest=code. Repeatable.",
)
known_option = click.option(
    "--known-table",
    multiple=True,
    metavar="NAME",
    help="A related table whose rows need not be earlier. Repeatable.",
)
tables_option = click.option(
    "--tables", type=_FILE, help="A TOML file that describes related tables in full."
)
fresh_option = click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="NAME=FILE",
    callback=_named_files,
    help="A fresh version of a related table. Repeatable.",
)


def related_tables(
    related: tuple[tuple[Path, str], ...], known: tuple[str, ...], file: Path | None
) -> list["Related"]:
    from automl import Related

    tables = []
    for path, keys in related:
        pairs = (key.partition("=") for key in keys.split(","))
        on = {left.strip(): (right or left).strip() for left, _, right in pairs}
        tables.append(Related(path, on, known=bool({Related(path, on).default_name, str(path)} & {*known})))
    names = [table.default_name for table in tables]
    if absent := [name for name in known if name not in (*names, *(str(path) for path, _ in related))]:
        raise unknown("table for --known-table:", absent[0], names)
    if not file:
        return tables
    try:
        described = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"Cannot read {file} as UTF-8 TOML: {error}") from error
    if list(described) != ["tables"]:
        raise InputError(f"{file} must hold [[tables]] sections and nothing else.")
    return tables + _described(described["tables"], file)


def files_of(tables: Any) -> list[Path]:
    return [path for t in tables for path in (Path(str(t.table)), *files_of(t.tables))]


def _described(entries: Any, file: Path) -> list["Related"]:
    from automl import Related, TableFile

    if not isinstance(entries, list) or not all(
        isinstance(e, dict) and {"path", "on"} <= {*e} for e in entries
    ):
        raise InputError(f"In {file}, each [[tables]] section needs a path and an on.")
    of_file, of_table = ([f.name for f in fields(kind)][1:] for kind in (TableFile, Related))
    tables = []
    for entry in entries:
        if wrong := [key for key in entry if key not in ("path", *of_file, *of_table)]:
            raise unknown(f"key in {file}:", wrong[0], ["path", *of_file, *of_table])
        path = file.parent / Path(str(entry["path"])).expanduser()
        table = TableFile(path, **{key: entry[key] for key in of_file if key in entry})
        options = {key: entry[key] for key in of_table if key in entry}
        options["tables"] = _described(entry.get("tables", []), file)
        tables.append(Related(table, **options))
    return tables
