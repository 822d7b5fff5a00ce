"""The `automl` command. Its modules import the library only once a command runs, to keep --help quick."""

import click

from automl.cli.deliver import export, report
from automl.cli.fit import fit
from automl.cli.forecast import backtest, forecast
from automl.cli.messages import PlainGroup, interrupted_by_sigterm
from automl.cli.predict import predict
from automl.cli.rank import rank
from automl.cli.recommend import recommend
from automl.cli.runs import leaderboard, status


@click.group(
    cls=PlainGroup,
    commands=[fit, predict, rank, recommend, forecast, backtest, leaderboard, status, report, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="automl", message="automl %(version)s")
@click.pass_context
def main(context: click.Context) -> None:
    """Search for the best model of a table, and use it.

    \b
      automl fit train.csv --target churn --time-budget 5m --output churn.automl
      automl predict churn.automl new.csv --proba --keep id --output scores.csv

    Wherever a command takes MODEL, give a saved file or a run folder.
    """
    if context.invoked_subcommand != "fit":  # the search has a handler of its own
        context.with_resource(interrupted_by_sigterm())
