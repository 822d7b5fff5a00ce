"""The report: one self-contained HTML page."""

from importlib.metadata import version
from os import PathLike
from typing import Any

from automl.atomic import replacing
from automl.predictor.result import Result
from automl.report.rendering import render
from automl.report.sections import candidates, checks, choices, columns, diagnostics, explanation, outlook
from automl.report.sections.headline import headline
from automl.report.sections.new_data import NewData
from automl.validation import Scorer


def write_report(
    result: Result, path: str | PathLike[str], data: Any = None, scorer: Scorer | None = None
) -> None:
    """`data` adds a section on new rows: their drift, and their scores if they hold the target."""
    with replacing(path) as file:
        file.write(_page(result, data, scorer).encode(errors="backslashreplace"))


def _page(result: Result, data: Any, scorer: Scorer | None) -> str:
    new = None if data is None else NewData.read(result, data)
    sections = [
        checks.section(result),
        *([new.section(result, scorer)] if new else []),
        outlook.section(result),
        candidates.ensemble_section(result),
        candidates.leaderboard_section(result),
        choices.section(result),
        diagnostics.section(result),
        explanation.section(result, new.labelled if new else None, scorer),
        columns.section(result),
    ]
    return render("page.html", headline=headline(result), sections=sections, version=version("automl"))
