"""The report: one self-contained HTML page."""

from os import PathLike
from typing import Any

from automl.predictor.result import Result
from automl.report.rendering import write_page
from automl.report.sections import candidates, checks, choices, columns, diagnostics, explanation, outlook
from automl.report.sections.headline import headline
from automl.report.sections.new_data import NewData
from automl.validation import Scorer


def write_report(
    result: Result, path: str | PathLike[str], data: Any = None, scorer: Scorer | None = None
) -> None:
    """`data` adds a section on new rows: their drift, and their scores if they hold the target."""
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
    write_page(path, headline(result), sections)
