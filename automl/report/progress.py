"""Progress, through `logging` or on stderr: one live line in a terminal, and plain lines anywhere else."""

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from automl.search.budget import Budget
from automl.search.standings import Standings

_LOG = logging.getLogger("automl")
_LIVE_SECONDS = 0.25
_PLAIN_SECONDS = 5.0
_PLAIN_LINES = 100


class Progress:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose

    def announce(self, *messages: str) -> None:
        for message in messages:
            if _logging():
                _LOG.info(message)
            elif self._verbose:
                print(message, file=sys.stderr, flush=True)

    @contextmanager
    def watching(
        self, budget: Budget, metric: str, status: Callable[[], str] = str
    ) -> Iterator[Callable[[Standings], None]]:
        """Gives a function to call as often as is convenient. `status` is about a streamed file."""
        console = Console(stderr=True)
        live = None
        if self._verbose and console.is_interactive and not console.is_jupyter and not _logging():
            live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        pause = (
            _LIVE_SECONDS
            if live
            else max(_PLAIN_SECONDS, budget.seconds / _PLAIN_LINES if budget.timed else 0)
        )
        due, failures_shown = 0.0, 0

        def show(standings: Standings) -> None:
            nonlocal due, failures_shown
            for trial in standings.failed[failures_shown:]:
                self.announce(f"Trial {trial.name} failed: {trial.error.splitlines()[0]}")
            failures_shown = len(standings.failed)
            if budget.elapsed() < due or not (live or _has_score(standings) or status()):
                return
            due = budget.elapsed() + pause
            lines = list(filter(None, (_line(budget, standings, metric), status())))
            if live:
                live.update(_with_bar(budget, standings, "\n".join(lines)), refresh=True)
            else:
                self.announce(" | ".join(lines))

        with live or ExitStack():
            yield show


def _logging() -> bool:
    """Whether the program has asked for our messages through `logging`, which then has them instead."""
    return _LOG.isEnabledFor(logging.INFO) and _LOG.hasHandlers()


def _has_score(standings: Standings) -> bool:
    return standings.has_model and not math.isnan(standings.score)


def _line(budget: Budget, standings: Standings, metric: str) -> str:
    seconds, word = (max(budget.left(), 0), "left") if budget.timed else (budget.elapsed(), "elapsed")
    failed = f" ({len(standings.failed)} failed)" if standings.failed else ""
    best = f"best {metric} {standings.score:.5g}" if _has_score(standings) else "no model yet"
    return f"{timedelta(seconds=round(seconds))} {word} | trials: {len(standings.trials)}{failed} | {best}"


def _with_bar(budget: Budget, standings: Standings, line: str) -> Table:
    done = max(budget.elapsed() / budget.seconds, len(standings.trials) / budget.trials)
    grid = Table.grid(padding=(0, 1))
    grid.add_row(ProgressBar(total=1, completed=done, width=20), Text(line, no_wrap=True))
    return grid
