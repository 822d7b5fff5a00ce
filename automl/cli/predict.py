"""`automl predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.options import DATA, EXISTING, load_model, quiet_option, reads_data, trust_option
from automl.cli.table_output import TableOutput, json_lines_option, output_option, verbatim_option
from automl.cli.tables import fresh_option

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="Predict each row of a table.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA)
@output_option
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
@verbatim_option
@fresh_option
@reads_data
@trust_option
@json_lines_option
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

    destination = TableOutput(output, as_json, verbatim, quiet)
    destination.check(model, data.location, *tables.values())
    predictions = Predictions(
        load_model(model, trust).with_tables(tables), data, Wanted(keep, proba, proba_of, interval)
    )
    parts = predictions.parts(show_progress=not quiet and bool(output or not sys.stdout.isatty()))
    destination.write(parts)
    destination.sum_up(predictions.reading, predictions.rows)
