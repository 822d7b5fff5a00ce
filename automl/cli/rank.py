"""`automl rank`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.options import DATA, EXISTING, load_model, quiet_option, reads_data, trust_option
from automl.cli.table_output import TableOutput, json_lines_option, output_option, verbatim_option
from automl.cli.tables import fresh_option

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="List each query's best items, in order.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA)
@click.option("--top", type=click.IntRange(1), metavar="K", help="How many items for each query. [all]")
@click.option("--group", metavar="COLUMN", help="The query. [the model's own]")
@click.option("--whole-table", is_flag=True, help="Rank all rows as one list.")
@click.option("-k", "--keep", multiple=True, metavar="COLUMN", help="Copy this column too. Repeatable.")
@output_option
@verbatim_option
@fresh_option
@reads_data
@trust_option
@json_lines_option
@quiet_option
def rank(
    model: Path,
    data: "TableFile",
    top: int | None,
    group: str | None,
    whole_table: bool,
    keep: tuple[str, ...],
    output: Path | None,
    verbatim: bool,
    tables: dict[str, Path],
    trust: tuple[str, ...],
    as_json: bool,
    quiet: bool,
) -> None:
    """Put the rows of DATA in order with MODEL: query after query, best first.

    It writes the query, the kept columns, each item's row in DATA (from 1), its rank and its score.
    """
    from automl.cli.rankings import ranked_file

    if whole_table and group:
        raise click.UsageError("Give --group or --whole-table, not both.")
    destination = TableOutput(output, as_json, verbatim, quiet)
    destination.check(model, data.location, *tables.values())
    ranker = load_model(model, trust).with_tables(tables)
    table, reading = ranked_file(ranker, data, top, False if whole_table else group, keep)
    destination.sum_up(reading, destination.write([table]))
