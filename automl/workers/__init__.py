"""Runs jobs in parallel, in local processes or on Ray."""

from automl.workers.base import Job, Needs, Outcome, Workers
from automl.workers.start import runs_locally, start_workers

__all__ = ["Job", "Needs", "Outcome", "Workers", "runs_locally", "start_workers"]
