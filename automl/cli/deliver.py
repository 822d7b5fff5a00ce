"""`automl report` and `automl export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.cli.messages import print_json
from automl.cli.options import (
    DATA,
    EXISTING,
    OUTPUT,
    check_output,
    json_option,
    load_either,
    load_model,
    reads_data,
    short_name,
    trust_option,
    unused_path,
)
from automl.cli.tables import fresh_option
from automl.errors import InputError

if TYPE_CHECKING:
    from automl import TableFile


@click.command(short_help="Write a report as one HTML page.")
@click.argument("model", type=EXISTING)
@click.option("-o", "--output", type=OUTPUT, help="The page. [MODEL's name.html]")
@click.option(
    "--data", type=DATA, help="New rows, to score on and check for drift; for a forecaster, the future rows."
)
@fresh_option
@reads_data
@trust_option
@json_option
def report(
    model: Path,
    output: Path | None,
    data: "TableFile | None",
    tables: dict[str, Path],
    trust: tuple[str, ...],
    as_json: bool,
) -> None:
    """Write a report on MODEL as one HTML page that opens offline."""
    output = output or unused_path(short_name(model), ".html")
    check_output(output, model, data.location if data else None, *tables.values())
    loaded = load_model(model, trust).with_tables(tables) if tables else load_either(model, trust)
    loaded.report(output, data)
    print_json({"output": output}) if as_json else click.echo(output)


@click.command(short_help="Write a model as ONNX, or as a smaller or faster model.")
@click.argument("model", type=EXISTING)
@click.option("-o", "--output", type=OUTPUT, help="An .onnx or .automl file. [MODEL's name.onnx]")
@click.option("--compact", is_flag=True, help="Shrink the ensemble first.")
@click.option(
    "--exportable-only", is_flag=True, help="Choose the ensemble anew from members that ONNX can hold."
)
@click.option("-m", "--metric", metavar="NAME", help="Choose the ensemble anew for this metric.")
@click.option(
    "--max-latency-ms", type=float, metavar="MS", help="Choose it anew to predict one row within this."
)
@trust_option
@json_option
def export(
    model: Path,
    output: Path | None,
    compact: bool,
    exportable_only: bool,
    metric: str | None,
    max_latency_ms: float | None,
    trust: tuple[str, ...],
    as_json: bool,
) -> None:
    """Write MODEL as ONNX, or as one .automl file.

    To shrink the ensemble or choose it anew, MODEL must be a run folder, which has every candidate.
    """
    output = output or unused_path(short_name(model), ".onnx")
    suffix = output.suffix.lower()
    if suffix not in (".onnx", ".automl"):
        raise InputError(f"Cannot tell the format of {output}. End it in .onnx or .automl.")
    check_output(output, model)
    from automl import AutoModel

    chosen = load_either(model, trust)
    if isinstance(chosen, AutoModel):
        if exportable_only or metric or max_latency_ms is not None:
            chosen = chosen.reensemble(metric, max_latency_ms=max_latency_ms, exportable=exportable_only)
        chosen = chosen.compact() if compact else chosen
    elif compact or exportable_only or max_latency_ms is not None:
        raise InputError("Of the options that choose an ensemble anew, a forecaster takes only --metric.")
    elif metric:
        chosen = chosen.reensemble(metric)
    (chosen.export if suffix == ".onnx" else chosen.save)(output)
    if as_json:
        print_json({"output": output, "score": chosen.cv_score_, "bytes": output.stat().st_size})
    else:
        click.echo(output)
