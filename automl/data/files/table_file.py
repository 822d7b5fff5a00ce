"""A file's path, with what cannot be told from its contents."""

import codecs
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from automl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json_lines"),
}


@dataclass(frozen=True)
class TableFile:
    """A file and how to read it. Pass it wherever a path or a DataFrame is accepted.

    Args:
        path: A CSV, TSV, Parquet, Excel or JSON Lines file.
        encoding: Of a text file.
        sheet: Of a workbook: a name, or a position from 1. By default the first that holds a table.
        separator: Between the fields of a text file. By default a comma, semicolon, tab or bar.
        header_row: The row of column names, from 1, or 0 if there is none. By default it is found.
        decimal: "." or ",": the decimal mark, for where 1.234 could be read either way.
        dayfirst: Whether 01/02/2024 is in February, for where no other date shows it.
    """

    path: str | PathLike[str]
    _: KW_ONLY
    encoding: str = "utf-8"
    sheet: str | int | None = None
    separator: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(f"Unknown encoding {self.encoding!r}. Try 'cp1252' or 'utf-16'.") from None
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(f"separator must be one character, such as ';', not {mark!r}.")
        if self.header_row is not None and not (isinstance(self.header_row, int) and self.header_row >= 0):
            raise InputError(f"header_row must count from 1, or be 0 for none, not {self.header_row!r}.")

    def __str__(self) -> str:
        return str(self.location)

    @property
    def location(self) -> Path:
        return Path(self.path).expanduser()


def as_file(data: Any) -> TableFile | None:
    if isinstance(data, str | PathLike):
        return TableFile(data)
    return data if isinstance(data, TableFile) else None


def suffixes(path: Path) -> tuple[str, str]:
    """Of the format and of the compression.

    >>> suffixes(Path("a.CSV.gz")), suffixes(Path("a.b.tsv"))
    (('.csv', '.gz'), ('.tsv', ''))
    """
    last = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), last) if last in COMPRESSIONS else (last, "")


def format_of(path: Path) -> str:
    """The name of the module that reads it. Text has too many suffixes to list."""
    return _FORMATS.get(suffixes(path)[0], "delimited")


def how_to_set(option: str, value: object) -> str:
    """An option as both interfaces spell it, for messages."""
    return f"--{option.replace('_', '-')} {value} or TableFile(path, {option}={value!r})"


def read_table(path: str | PathLike[str], **options: Any) -> "pd.DataFrame":
    """A file as `fit` reads it, with numbers and dates converted. The options are those of `TableFile`."""
    import pandas as pd

    from automl.data.frames import as_frame

    return pd.DataFrame(as_frame(TableFile(path, **options)))
