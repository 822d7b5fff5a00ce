"""`automl forecast` and `automl backtest`, and the options that make `automl fit` fit a forecaster."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.messages import print_json
from automl.cli.options import DATA, EXISTING, OUTPUT, Command, check_output, reads_data, trust_option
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
        click.option(
            "-o",
            "--output",
            type=OUTPUT,
            help="A .csv, .tsv, .jsonl, .parquet or .xlsx file. [CSV on standard output]",
        ),
        click.option(
            "--interval",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            metavar="COVERAGE",
            help="Add bounds that hold this share of values, such as 0.9.",
        ),
        click.option(
            "--verbatim",
            is_flag=True,
            help="In CSV, leave even text that a spreadsheet would run as a formula.",
        ),
        reads_data,
        trust_option,
        click.option(
            "--json", "as_json", is_flag=True, help="Print JSON Lines; with --output, a JSON summary."
        ),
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
    **writing: Any,
) -> None:
    """Forecast the rows of FUTURE, or the whole horizon of every series.

    FUTURE has the series and time columns, and the known columns if MODEL has any.
    """
    from automl import AutoForecaster

    _check(writing["output"], model, data.location if data else None, history.location if history else None)
    frame = AutoForecaster.load(model, trust).predict(data, history=history, coverage=interval)
    _write(frame, **writing)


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
    **writing: Any,
) -> None:
    """Walk forward through DATA, which follows MODEL's history. Without DATA, list the validation's."""
    from automl import AutoForecaster

    _check(writing["output"], model, data.location if data else None)
    _write(
        AutoForecaster.load(model, trust).backtest(data, every=every, refit=refit, coverage=interval),
        **writing,
    )


def _check(output: Path | None, *inputs: Path | None) -> None:
    from automl.data.files.writing import check_writable_format

    if output:
        check_writable_format(output)
        check_output(output, *inputs)


def _write(frame: "pd.DataFrame", output: Path | None, verbatim: bool, as_json: bool) -> None:
    import pyarrow as pa

    from automl.data.files.writing import to_arrow, write_delimited, write_json_lines, write_table

    def column(values: "pd.Series") -> Any:
        is_days = values.dtype.kind == "M" and values.dt.tz is None and values.equals(values.dt.normalize())
        return to_arrow(values.array).cast(pa.date32()) if is_days else to_arrow(values.array)

    parts = [pa.table({str(name): column(values) for name, values in frame.items()})]
    if output:
        write_table(parts, output, verbatim=verbatim)
        print_json({"output": output, "rows": len(frame)}) if as_json else click.echo(output)
    elif as_json:
        write_json_lines(parts, sys.stdout.buffer)
    else:
        write_delimited(parts, sys.stdout.buffer, ",", verbatim=verbatim)
