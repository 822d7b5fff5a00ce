"""`automl leaderboard` and `automl status`."""

import dataclasses
import math
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.messages import one_line, print_json
from automl.cli.options import EXISTING, json_option, load_either, trust_option

if TYPE_CHECKING:
    from automl.store.status import RunStatus

_SHOWN_ROWS = 20
_WATCH_SECONDS = 1.0
_COLUMNS = {"name": "", "score": ".5g", "weight": ".3f", "seconds": ".1f", "status": "", "features": ""}


@click.command(short_help="List the candidates, best first.")
@click.argument("model", type=EXISTING)
@click.option(
    "-n", "--top", type=click.IntRange(0), metavar="N", help="How many; 0 for all. [20; all as JSON]"
)
@trust_option
@json_option
def leaderboard(model: Path, top: int | None, trust: tuple[str, ...], as_json: bool) -> None:
    """List the candidates of MODEL, best first. The JSON also has their parameters and errors."""
    rows = load_either(model, trust).leaderboard().to_dict("records")
    shown = rows[: (_SHOWN_ROWS if top is None and not as_json else top) or None]
    if as_json:
        print_json(shown)
        return
    lines = [
        list(_COLUMNS),
        *([_cell(row[name], style) for name, style in _COLUMNS.items()] for row in shown),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, _COLUMNS.values(), strict=True)
        click.echo("  ".join(cell.rjust(n) if style else cell.ljust(n) for cell, n, style in cells).rstrip())
    if len(shown) < len(rows):
        click.echo(f"{len(rows) - len(shown):,} more: pass --top 0 for all.", err=True)


@click.command(short_help="Show how far a run has come.")
@click.argument("model", type=EXISTING, metavar="RUN")
@click.option("-w", "--watch", is_flag=True, help="Print each change until the run ends.")
@trust_option
@json_option
def status(model: Path, watch: bool, trust: tuple[str, ...], as_json: bool) -> None:
    """Show whether RUN, a run folder or a saved model, is running, finished or stopped, and its score."""
    from automl.store.status import read_status

    last = None
    while True:
        now = read_status(model) if model.is_dir() else _status_of_file(model, trust)
        if now != last:
            print_json(dataclasses.asdict(now)) if as_json else click.echo(_line(now))
        if not watch or now.state != "running":
            return
        last = now
        time.sleep(_WATCH_SECONDS)


def _status_of_file(path: Path, trust: tuple[str, ...]) -> "RunStatus":
    from automl.store.status import RunStatus

    result = load_either(path, trust)._result
    return RunStatus(
        state="finished",
        metric=result.metric,
        score=result.score,
        elapsed=max((row.finished_at for row in result.leaderboard if row.finished_at > 0), default=0.0),
        trials=len(result.leaderboard),
        failed=sum(row.status == "failed" for row in result.leaderboard),
        members=len(result.predictor.ensemble.members),
        disk_bytes=path.stat().st_size,
    )


def _line(status: "RunStatus") -> str:
    clock = " of ".join(
        str(timedelta(seconds=round(s))) for s in (status.elapsed, status.budget) if s < math.inf
    )
    failed = f" ({status.failed:,} failed)" if status.failed else ""
    score = "no model yet" if math.isnan(status.score) else f"{status.metric} {status.score:.5g}"
    return one_line(
        f"{status.state} | {clock} | trials: {status.trials:,}{failed} | {score} | "
        f"members: {status.members} | {status.disk_bytes / 1e6:,.1f} MB"
    )


def _cell(value: Any, style: str) -> str:
    return "" if style and math.isnan(value) else one_line(format(value, style))
