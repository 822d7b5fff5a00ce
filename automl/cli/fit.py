"""`automl fit`."""

import signal
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.forecast import estimator, forecast_options
from automl.cli.messages import print_json
from automl.cli.options import (
    DATA,
    EXISTING,
    OUTPUT,
    check_output,
    json_option,
    quiet_option,
    reads_data,
    short_name,
    unused_path,
)
from automl.cli.tables import files_of, known_option, related_option, related_tables, tables_option
from automl.errors import AutoMLError, InputError

if TYPE_CHECKING:
    from automl import AutoForecaster, AutoModel, TableFile


def _number_or_text(_: object, __: object, value: str | None) -> object:
    if value is None:
        return None
    try:
        return int(value) if value.isdigit() else float(value)
    except ValueError:
        return value


def _column_types(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, str] | None:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write {wrong[0]!r} as COLUMN=KIND, such as zip=category.")
    return dict(pair.rsplit("=", 1) for pair in pairs) or None


def _names(_: object, __: object, lists: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for names in lists for name in names.split(",")] or None


@click.command(short_help="Search for a model of a table, and save it.")
@click.argument("data", type=DATA)
@click.option("-t", "--target", metavar="COLUMN", help="What to predict. [target, label, else the last]")
@click.option("-m", "--metric", metavar="NAME", help="Such as auc, f1, rmse or ndcg@10. [by task]")
@click.option(
    "--time-budget", metavar="TIME", callback=_number_or_text, help="Such as 90s, 20m, 8h; or none. [60s]"
)
@click.option("-o", "--output", type=OUTPUT, help="The model file. [DATA's name.automl; none with --run-dir]")
@click.option(
    "--run-dir", type=click.Path(file_okay=False, path_type=Path), help="Keep, or continue, the run here."
)
@click.option("--task", metavar="TASK", help="binary, multiclass, classification, regression or ranking.")
@click.option("--positive-label", metavar="LABEL", help="For precision, recall and the like. [inferred]")
@click.option(
    "--type",
    "column_types",
    multiple=True,
    metavar="COLUMN=KIND",
    callback=_column_types,
    help="number, category, datetime, text or ignore. Repeatable.",
)
@click.option(
    "--cv", metavar="FOLDS", callback=_number_or_text, help="A fold count or a scheme's name. [auto]"
)
@click.option(
    "--group", metavar="COLUMN", help="Keep each group on one side of every split; to rank, the query."
)
@click.option("--time", metavar="COLUMN", help="Validate forward in time.")
@click.option(
    "--gap", metavar="SPAN", help="With --time, left out before each validation block, such as 30d."
)
@click.option("--weight", metavar="COLUMN", help="Sample weights.")
@click.option("--segment", metavar="COLUMN", help="Also try a model per value of this column. [found]")
@click.option("--max-trials", type=int, metavar="N", help="The most candidates to start.")
@click.option(
    "--families", multiple=True, metavar="A,B", callback=_names, help="Model families to search. [all]"
)
@click.option("--space", type=EXISTING, help="A TOML file that overrides the search space.")
@click.option("--warm-start", type=EXISTING, metavar="MODEL", help="Try this model's best candidates first.")
@click.option(
    "--max-latency-ms", type=float, metavar="MS", help="The most that one row's prediction may take."
)
@click.option(
    "--max-disk", metavar="SIZE", callback=_number_or_text, help="For the run folder, such as 20GB."
)
@click.option(
    "--stream/--no-stream", default=None, help="Read DATA in parts. [if it is too large for memory]"
)
@click.option("--sample-rows", type=int, metavar="N", help="Of streamed DATA, the rows kept in memory.")
@click.option("--n-jobs", type=int, metavar="N", help="How many workers. [one per core]")
@click.option("--cluster", metavar="ADDRESS", help="A Ray address, auto for a running cluster, or local.")
@click.option("--random-state", "--seed", type=int, metavar="N", help="Seeds folds, sampler and models. [0]")
@forecast_options
@related_option
@known_option
@tables_option
@reads_data
@json_option
@quiet_option
def fit(data: "TableFile", output: Path | None, as_json: bool, quiet: bool, **options: Any) -> None:
    """Search for a model of DATA, and save it.

    DATA is a CSV, TSV, Parquet, Excel or JSON Lines file, or - for CSV on standard input.
    Ctrl-C ends the search and saves the best model so far.
    """
    tables = related_tables(
        options.pop("related"), options.pop("known_table"), listing := options.pop("tables")
    )
    arguments = {name: value for name, value in options.items() if value is not None}
    if str(arguments.get("time_budget", "")).lower() == "none":
        arguments["time_budget"] = None
    run_dir = options["run_dir"]
    stem = short_name(data.location)
    if output or not run_dir:
        inputs = (data.location, options["space"], options["warm_start"], listing, *files_of(tables))
        check_output(output or unused_path(stem, ".automl"), *inputs)
    if output and output.exists() and not output.is_file():
        raise InputError(f"Cannot save the model as {output}, which is not a file.")

    model = estimator(arguments, verbose=not quiet)
    if tables and "horizon" in arguments:
        raise InputError("A forecaster takes no related tables. Merge them into DATA.")
    model.fit(data, **({"tables": tables} if tables else {}))
    if output or not run_dir:
        output = output or unused_path(stem, ".automl")
        _save(model, output)
    _print_result(model, output, model.run_dir_, as_json)


def _save(model: "AutoModel | AutoForecaster", path: Path) -> None:
    # A second Ctrl-C, meant for the search, must not cost its result.
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        model.save(path)
    except OSError as error:
        rescue = Path(tempfile.mkdtemp(prefix="automl-"), "model.automl")
        model.save(rescue)
        raise AutoMLError(f"Could not write {path} ({error}), so the model is in {rescue}.") from error
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _print_result(
    model: "AutoModel | AutoForecaster", output: Path | None, run_dir: Path | None, as_json: bool
) -> None:
    result = model._result
    if not as_json:
        click.echo(f"{result.summary()}\nSaved in {output or run_dir}")
        return
    target = result.predictor.target
    print_json(
        {
            "model": output or run_dir,
            "run_dir": run_dir,
            "target": target.name,
            "task": target.task,
            "metric": result.metric,
            "score": result.score,
            "interval": result.interval,
            "validation": result.validation,
            "candidates": len(result.leaderboard),
            "members": len(result.predictor.ensemble.members),
        }
    )
