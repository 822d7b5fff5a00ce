"""Arguments that several commands share, and checks on their paths."""

import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.errors import InputError

if TYPE_CHECKING:
    from automl import AutoForecaster, AutoModel, TableFile

Command = Callable[..., None]

EXISTING = click.Path(exists=True, path_type=Path)
DATA = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors on stderr.")
trust_option = click.option(
    "--trust", multiple=True, metavar="TYPE", help="A plug-in type that the model may load. Repeatable."
)

_FILE_OPTIONS = {
    "encoding": click.option("--encoding", default="utf-8", metavar="NAME", help="Of a text file. [utf-8]"),
    "sheet": click.option("--sheet", metavar="NAME", help="Of a workbook: a name, or a position from 1."),
    "separator": click.option(
        "--separator",
        metavar="CHAR",
        callback=lambda _, __, value: "\t" if value in ("tab", r"\t") else value,
        help="Between fields, or 'tab'. [found]",
    ),
    "header_row": click.option(
        "--header-row",
        type=click.IntRange(0),
        metavar="N",
        help="The row of column names; 0 for none. [found]",
    ),
    "decimal": click.option(
        "--decimal", type=click.Choice([".", ","]), help="The mark, where 1.234 is in doubt."
    ),
    "dayfirst": click.option("--dayfirst/--monthfirst", default=None, help="Where 01/02/2024 is in doubt."),
}


def reads_data(command: Command) -> Command:
    """Adds the file options, and hands the command its `data`, and any `history`, as a `TableFile`."""

    @functools.wraps(command)
    def with_file(data: Path | None, **arguments: Any) -> None:
        options = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        if arguments.get("history"):
            arguments["history"] = _table_file(arguments["history"], options)
        command(data=None if data is None else _table_file(data, options), **arguments)

    for option in reversed(_FILE_OPTIONS.values()):
        with_file = option(with_file)
    return with_file


def load_model(path: Path, trust: Iterable[str]) -> "AutoModel":
    from automl import AutoModel
    from automl.store.reading import is_forecaster

    if is_forecaster(path):
        raise InputError(f"{path} is a forecaster. Use automl forecast or automl backtest.")
    return AutoModel.load(path, trusted=list(trust))


def load_either(path: Path, trust: Iterable[str]) -> "AutoModel | AutoForecaster":
    import automl
    from automl.store.reading import is_forecaster

    return (automl.AutoForecaster if is_forecaster(path) else automl.AutoModel).load(path, list(trust))


def check_output(path: Path, *inputs: Path | None) -> None:
    """Before any work is done, refuse a path that cannot be written or that would destroy an input."""
    from automl.store import layout

    target = path.resolve()
    own_files = (layout.HEADER, layout.JOURNAL, layout.DATA, layout.MODEL)
    if target.name in own_files and (target.parent / layout.HEADER).exists():
        raise InputError(f"{path} belongs to a run folder. Choose another --output.")
    if path.exists():
        if any(source and source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"Writing {path} would overwrite an input. Choose another --output.")
        if not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not path.is_file():
            return
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in the folder of {path}: {error.strerror}.") from error


def unused_path(stem: str, suffix: str) -> Path:
    """For a default output, which must replace nothing: churn.html, else churn-2.html and so on."""
    path, number = Path(stem + suffix), 1
    while os.path.lexists(path):
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path


def short_name(path: Path) -> str:
    return path.resolve().name.split(".")[0] or "model"


def _table_file(path: Path, options: dict[str, Any]) -> "TableFile":
    from automl import TableFile

    if str(path) == "-" or not path.is_file():
        # A file's start is read twice, which a pipe does not allow.
        folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory(prefix="automl-"))
        copy = Path(folder, "stdin" if str(path) == "-" else path.name)
        with click.open_file(path, "rb") as source, copy.open("wb") as file:
            shutil.copyfileobj(source, file)
        path = copy
    return TableFile(path, **options)
