"""Names for the columns that a prediction adds to the user's own."""

from collections.abc import Container, Mapping

from automl.arrays import Array


def beside(taken: Container[str], columns: Mapping[str, Array]) -> dict[str, Array]:
    """A user's column, such as the true target, goes on being called by its name."""
    prefix = ""
    while any(prefix + name in taken for name in columns):
        prefix += "predicted_"
    return {prefix + name: values for name, values in columns.items()}
