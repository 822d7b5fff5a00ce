"""Small fitted results that the report's tests share."""

from functools import cache
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from automl.predictor import archive
from automl.report.insights import for_saving

from conftest import InProcessWorkers
from tables import mixed_frame, quick


def fit(frame, **arguments):
    defaults = {"families": ["linear"], "max_trials": 1, "cv": 3}
    with patch("automl.search.case.start_workers", InProcessWorkers), threadpool_limits(1):
        return quick(**(defaults | arguments)).fit(frame)._result


@cache
def mixed_result(task):
    return fit(mixed_frame(task), families=["linear", "lightgbm"], max_trials=2)


def reloaded(result, folder):
    archive.save(for_saving(result), folder / "model.automl")
    return archive.load(folder / "model.automl")
