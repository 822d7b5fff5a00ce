"""`automl recommend`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.options import DATA, EXISTING, OUTPUT, check_output, load_model, reads_data, trust_option

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="List each user's best new items.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA)
@click.option("-o", "--output", type=OUTPUT, help="A file, as for predict. [CSV on standard output]")
@click.option("--top", type=click.IntRange(1), default=10, metavar="K", help="Items per user. [10]")
@click.option("--for", "users", multiple=True, metavar="USER", help="Only this user. Repeatable. [all]")
@click.option("--user", metavar="COLUMN", help="The column of users. [found]")
@click.option("--item", metavar="COLUMN", help="The column of items. [found]")
@reads_data
@trust_option
def recommend(
    model: Path,
    data: "TableFile",
    output: Path | None,
    top: int,
    users: tuple[str, ...],
    user: str | None,
    item: str | None,
    trust: tuple[str, ...],
) -> None:
    """List for each user in DATA the items that MODEL scores highest, among those they have not met.

    DATA holds the ratings or clicks so far, such as the training file.
    """
    import pyarrow as pa

    from automl.data.files.writing import check_writable_format, to_arrow, write_delimited, write_table
    from automl.problems import recommendations

    if output:
        check_writable_format(output)
        check_output(output, model, data.location)
    predictor = load_model(model, trust)._result.predictor
    parts = (
        pa.table([to_arrow(cells.to_numpy()) for _, cells in part.items()], list(map(str, part.columns)))
        for part in recommendations.recommend(predictor, data, top, users or None, user, item)
    )
    if output:
        write_table(parts, output)
    else:
        write_delimited(parts, sys.stdout.buffer, ",", verbatim=False)
