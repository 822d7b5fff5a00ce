"""`automl predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.messages import print_json, say
from automl.cli.options import (
    DATA,
    EXISTING,
    check_output,
    load_model,
    quiet_option,
    reads_data,
    trust_option,
)
from automl.cli.tables import fresh_option

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="Predict each row of a table.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. [CSV on standard output]",
)
@click.option(
    "-k", "--keep", multiple=True, metavar="COLUMN", help="Copy this column, unchanged. Repeatable."
)
@click.option("--proba", is_flag=True, help="Give each class's probability instead of the label.")
@click.option(
    "--proba-of", metavar="LABEL", help="Give only this class's probability, under the target's name."
)
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="COVERAGE",
    help="For regression, add bounds that hold this share of values, such as 0.9.",
)
@click.option(
    "--verbatim", is_flag=True, help="In CSV, leave even text that a spreadsheet would run as a formula."
)
@fresh_option
@reads_data
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines; with --output, a JSON summary.")
@quiet_option
def predict(
    model: Path,
    data: "TableFile",
    output: Path | None,
    keep: tuple[str, ...],
    proba: bool,
    proba_of: str | None,
    interval: float | None,
    verbatim: bool,
    tables: dict[str, Path],
    trust: tuple[str, ...],
    as_json: bool,
    quiet: bool,
) -> None:
    """Predict each row of DATA with MODEL, in order.

    DATA is a CSV, TSV, Parquet, Excel or JSON Lines file of any length, or - for CSV on standard input.
    """
    from automl.cli.predictions import Predictions, Wanted
    from automl.data.files.writing import (
        check_writable_format,
        write_delimited,
        write_json_lines,
        write_table,
    )

    output = None if str(output) == "-" else output
    if output:
        check_writable_format(output)
        check_output(output, model, data.location, *tables.values())
    predictions = Predictions(
        load_model(model, trust).with_tables(tables), data, Wanted(keep, proba, proba_of, interval)
    )
    parts = predictions.parts(show_progress=not quiet and bool(output or not sys.stdout.isatty()))
    if output:
        write_table(parts, output, verbatim=verbatim)
    elif as_json:
        write_json_lines(parts, sys.stdout.buffer)
    else:
        write_delimited(parts, sys.stdout.buffer, ",", verbatim=verbatim)

    predictions.reading.warn()
    for note in () if quiet else predictions.reading.source.notes:
        say(note)
    if output and as_json:
        print_json({"output": output, "rows": predictions.rows})
    elif output and not quiet:
        say(f"Wrote {predictions.rows:,} row{'s' * (predictions.rows != 1)} to {output}")
