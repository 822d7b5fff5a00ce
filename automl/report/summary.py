"""A compact summary for notebooks. It predicts nothing, so it shows at once."""

from automl.predictor.result import Result
from automl.report.rendering import render
from automl.report.sections.candidates import members
from automl.report.sections.checks import suspicions
from automl.report.sections.headline import headline


def summary_html(result: Result) -> str:
    return render(
        "summary.html", headline=headline(result), members=members(result), found=suspicions(result)
    )
