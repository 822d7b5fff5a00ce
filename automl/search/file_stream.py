"""What a search needs of a file that is too large for memory."""

from typing import Protocol

from automl.data import Dataset, Schema
from automl.workers import Workers


class FileStream(Protocol):
    def dataset(self) -> Dataset:
        """A sample of its rows."""

    def dataset_again(self, schema: Schema) -> Dataset:
        """The sample, typed as a fitted model's rows were."""

    def beside(self, workers: Workers) -> Workers:
        """Workers that stream the online families' jobs, and leave the others to these."""

    def status(self) -> str:
        """How the current pass is going."""
