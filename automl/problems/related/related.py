"""The public description of a related table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from automl.data.files.table_file import as_file
from automl.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class Related:
    """Another table whose rows describe the main table's.

    Args:
        table: A frame or a file.
        on: The key: a column, a list of columns, or a dict from the main table's names to this one's.
        name: Starts the names of the columns made from it. By default the file's name, else the key's.
        time: When each row became known. By default the column named like the model's `time`, else the
            only column of dates.
        known: Its rows are all known at prediction time, so they need not be earlier.
        gap: How long after its time a row arrives, such as "2h".
        order: Puts a key's rows in sequence, which adds differences, histograms and frequency bands.
        column_types: Per column: "number", "category", "datetime", "text" or "ignore".
        tables: This table's own related tables.
        keep: Whether the model keeps a copy to predict with. By default, if it is within 50 MB.

    >>> Related("airports.csv", on={"dest": "faa"}).pairs
    (('dest', 'faa'),)
    """

    table: Any = field(repr=False)
    on: Any
    _: KW_ONLY
    name: str | None = None
    time: str | int | None = None
    known: bool = False
    gap: object = None
    order: str | int | None = None
    column_types: Mapping[Any, str] | None = None
    tables: Sequence["Related"] = ()
    keep: bool | None = None

    def __post_init__(self) -> None:
        if not self.pairs or not all(isinstance(name, str | int) for pair in self.pairs for name in pair):
            raise InputError(
                f"on must be a column, a list of them or a dict such as {{'dest': 'code'}}, not {self.on!r}."
            )
        if not isinstance(self.known, bool):
            raise InputError(f"known must be True or False, not {self.known!r}.")
        if self.known and self.gap is not None:
            raise InputError("A table cannot both be known in advance and arrive after a gap. Give only one.")
        object.__setattr__(self, "tables", as_list(self.tables))

    @property
    def pairs(self) -> tuple[tuple[Any, Any], ...]:
        """Each key's name in the main table and in this one."""
        if isinstance(self.on, Mapping):
            return tuple(self.on.items())
        return tuple((name, name) for name in (self.on if isinstance(self.on, list | tuple) else [self.on]))

    @property
    def default_name(self) -> str:
        file = as_file(self.table)
        return (file and file.location.name.split(".")[0]) or "_".join(str(left) for left, _ in self.pairs)


def as_list(tables: Any) -> list[Related]:
    given = [] if tables is None else list(tables) if isinstance(tables, list | tuple) else [tables]
    for table in given:
        if not isinstance(table, Related):
            raise InputError(
                f"tables must be a list such as [Related(weather, on='city')], not a {type(table).__name__}."
            )
    return given


def _with_nested(tables: Sequence[Related]) -> Iterator[Related]:
    for table in tables:
        yield table
        yield from _with_nested(table.tables)


def names_of(tables: Sequence[Related]) -> dict[Related, str]:
    """A different name for each table, nested ones included."""
    every = list(_with_nested(tables))
    chosen = [table.name for table in every if table.name]
    if repeated := [name for name in chosen if chosen.count(name) > 1]:
        raise InputError(f"Two related tables are called {repeated[0]!r}. Give each its own name.")
    if len(set(every)) < len(every):
        raise InputError("The same Related is listed twice. Make one for each use, each with its own name.")
    names: dict[Related, str] = {}
    for table in every:
        name, number = table.name or table.default_name, 1
        while not table.name and name in (*chosen, *names.values()):
            number += 1
            name = f"{table.default_name}_{number}"
        names[table] = name
    return names


def fresh_tables(tables: Any, fitted: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """The data in a `tables` argument, by the name of the table that it replaces.

    `fitted` has the main table's keys for each of the model's tables.
    """
    if isinstance(tables, Mapping):
        by_name = {name: t.table if isinstance(t, Related) else t for name, t in tables.items()}
    else:
        given = names_of(as_list(tables))
        by_name = {_replaced(table, name, fitted, len(given)): table.table for table, name in given.items()}
        if len(by_name) < len(given):
            raise InputError("Two of the tables replace the same one. Name each, as in Related(..., name=).")
    for name in by_name:
        if name not in fitted:
            raise unknown("related table", name, fitted)
    return by_name


def _replaced(table: Related, name: str, fitted: Mapping[str, Sequence[str]], n_given: int) -> str:
    """A fresh file may have another name, so an unnamed table is recognised by its key."""
    keys = {str(left).casefold() for left, _ in table.pairs}
    alike = [known for known, lefts in fitted.items() if {left.casefold() for left in lefts} == keys]
    if table.name or not alike:
        return name
    if len(alike) == 1:
        return alike[0]
    if name in alike and (as_file(table.table) or n_given == len(fitted)):
        return name
    raise InputError(
        f"The tables {alike} have the same key. Say which is meant: tables={{{alike[0]!r}: ...}}."
    )
