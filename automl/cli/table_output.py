"""The options and the writing that commands share when their result is a table."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.messages import print_json, say
from automl.cli.options import check_output

if TYPE_CHECKING:
    from automl.data.files.reading import Reading

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    callback=lambda _, __, path: None if str(path) == "-" else path,
    help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. [CSV on standard output]",
)
verbatim_option = click.option(
    "--verbatim", is_flag=True, help="In CSV, leave even text that a spreadsheet would run as a formula."
)
json_lines_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON Lines; with --output, a JSON summary."
)


@dataclass(frozen=True)
class TableOutput:
    path: Path | None
    """None for standard output."""
    as_json: bool
    verbatim: bool
    quiet: bool

    def check(self, *inputs: Path) -> None:
        from automl.data.files.writing import check_writable_format

        if self.path:
            check_writable_format(self.path)
            check_output(self.path, *inputs)

    def write(self, parts: Iterable[Any]) -> int:
        """From Arrow tables. Returns the number of rows."""
        from automl.data.files.writing import write_delimited, write_json_lines, write_table

        rows = 0

        def counted() -> Iterator[Any]:
            nonlocal rows
            for part in parts:
                rows += len(part)
                yield part

        if self.path:
            write_table(counted(), self.path, verbatim=self.verbatim)
        elif self.as_json:
            write_json_lines(counted(), sys.stdout.buffer)
        else:
            write_delimited(counted(), sys.stdout.buffer, ",", verbatim=self.verbatim)
        return rows

    def sum_up(self, reading: "Reading | None", rows: int) -> None:
        if reading:
            reading.warn()
            for note in () if self.quiet else reading.source.notes:
                say(note)
        if self.path and self.as_json:
            print_json({"output": self.path, "rows": rows})
        elif self.path and not self.quiet:
            say(f"Wrote {rows:,} row{'s' * (rows != 1)} to {self.path}")
