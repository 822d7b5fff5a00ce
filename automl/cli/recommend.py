"""`automl recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.options import DATA, EXISTING, load_model, quiet_option, reads_data, trust_option
from automl.cli.table_output import TableOutput, json_lines_option, output_option, verbatim_option
from automl.cli.tables import fresh_option

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="List each user's best new items.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA)
@click.option("--top", type=click.IntRange(1), default=10, metavar="K", help="Items per user. [10]")
@click.option("--for", "users", multiple=True, metavar="USER", help="Only this user. Repeatable. [all]")
@click.option("--user", metavar="COLUMN", help="The column of users. [found]")
@click.option("--item", metavar="COLUMN", help="The column of items. [found]")
@output_option
@verbatim_option
@fresh_option
@reads_data
@trust_option
@json_lines_option
@quiet_option
def recommend(
    model: Path,
    data: "TableFile",
    output: Path | None,
    top: int,
    users: tuple[str, ...],
    user: str | None,
    item: str | None,
    verbatim: bool,
    tables: dict[str, Path],
    trust: tuple[str, ...],
    as_json: bool,
    quiet: bool,
) -> None:
    """List for each user in DATA the items that MODEL scores highest, among those they have not met.

    DATA holds the ratings or clicks so far, such as the training file.
    """
    import pyarrow as pa

    from automl.data.files.writing import to_arrow
    from automl.problems import recommendations

    destination = TableOutput(output, as_json, verbatim, quiet)
    destination.check(model, data.location, *tables.values())
    result = load_model(model, trust).with_tables(tables)._result
    rows = destination.write(
        pa.table([to_arrow(cells.array) for _, cells in part.items()], list(map(str, part.columns)))
        for part in recommendations.recommend(result, data, top, users or None, user, item)
    )
    destination.sum_up(None, rows)
