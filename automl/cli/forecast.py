"""`automl forecast` and `automl backtest`, and the options that make `automl fit` fit a forecaster."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import DATA, EXISTING, Command, quiet_option, reads_data, trust_option
from automl.cli.table_output import TableOutput, json_lines_option, output_option, verbatim_option
from automl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from automl import AutoForecaster, AutoModel, TableFile


def _repeated(_: object, __: object, values: tuple[Any, ...]) -> list[Any] | None:
    return list(values) or None


_FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "horizon": {"type": int, "metavar": "N", "help": "Fit a forecaster, for this many periods ahead."},
    "series": {"metavar": "COLUMN", "help": "With --horizon: tells series apart. Repeatable."},
    "known": {"metavar": "COLUMN", "help": "With --horizon: is known in advance. Repeatable."},
    "season": {
        "type": int,
        "metavar": "N",
        "help": "With --horizon: periods in a season. Repeatable. [found]",
    },
}


def forecast_options(command: Command) -> Command:
    for name, settings in reversed(_FIT_OPTIONS.items()):
        repeats: Any = {} if name == "horizon" else {"multiple": True, "callback": _repeated}
        command = click.option(f"--{name}", **settings | repeats)(command)
    return command


def estimator(arguments: dict[str, Any], *, verbose: bool) -> "AutoModel | AutoForecaster":
    """For the options given to `automl fit`."""
    import automl

    forecasts = "horizon" in arguments
    model = automl.AutoForecaster(verbose=verbose) if forecasts else automl.AutoModel(verbose=verbose)
    if stray := [name for name in arguments if name not in model.get_params()]:
        relation = "does not go with" if forecasts else "needs"
        raise InputError(f"--{stray[0].replace('_', '-')} {relation} --horizon.")
    return model.set_params(**arguments)


def _writes_forecasts(command: Command) -> Command:
    options = (
        output_option,
        click.option(
            "--interval",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            metavar="COVERAGE",
            help="Add bounds that hold this share of values, such as 0.9.",
        ),
        verbatim_option,
        reads_data,
        trust_option,
        json_lines_option,
        quiet_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command(short_help="Forecast with a model that was fitted with --horizon.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA, required=False, metavar="[FUTURE]")
@click.option("--history", type=DATA, help="Newer rows to start from.")
@_writes_forecasts
def forecast(
    model: Path,
    data: "TableFile | None",
    history: "TableFile | None",
    interval: float | None,
    trust: tuple[str, ...],
    output: Path | None,
    **writing: bool,
) -> None:
    """Forecast the rows of FUTURE, or the whole horizon of every series.

    FUTURE has the series and time columns, and the known columns if MODEL has any.
    """
    from automl import AutoForecaster

    destination = TableOutput(output, **writing)
    destination.check(model, *_locations(data, history))
    frame = AutoForecaster.load(model, trust).predict(data, history=history, coverage=interval)
    _write(frame, destination)


@click.command(short_help="List a forecaster's past forecasts beside what happened.")
@click.argument("model", type=EXISTING)
@click.argument("data", type=DATA, required=False)
@click.option("--every", type=int, metavar="N", help="Periods from one origin to the next. [the horizon]")
@click.option("--refit", is_flag=True, help="Train the members again at each origin.")
@_writes_forecasts
def backtest(
    model: Path,
    data: "TableFile | None",
    every: int | None,
    refit: bool,
    interval: float | None,
    trust: tuple[str, ...],
    output: Path | None,
    **writing: bool,
) -> None:
    """Walk forward through DATA, which follows MODEL's history. Without DATA, list the validation's."""
    from automl import AutoForecaster

    destination = TableOutput(output, **writing)
    destination.check(model, *_locations(data))
    frame = AutoForecaster.load(model, trust).backtest(data, every=every, refit=refit, coverage=interval)
    _write(frame, destination)


def _write(frame: "pd.DataFrame", destination: TableOutput) -> None:
    import pandas as pd
    import pyarrow as pa

    from automl.data.files.writing import to_arrow

    def column(values: "pd.Series") -> Any:
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.start_time
        is_days = values.dtype.kind == "M" and values.dt.tz is None and values.equals(values.dt.normalize())
        return to_arrow(values.array).cast(pa.date32()) if is_days else to_arrow(values.array)

    table = pa.table({str(name): column(values) for name, values in frame.items()})
    destination.sum_up(None, destination.write([table]))


def _locations(*files: "TableFile | None") -> list[Path]:
    return [file.location for file in files if file]
