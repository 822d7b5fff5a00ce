"""The training rows that a job's sample leaves out, for steps that learn per id."""

import numpy as np

from automl.arrays import Ints
from automl.data import Table
from automl.features.sampling import spread
from automl.labels import Labels
from automl.problem import Problem

# With fewer, splitting the sample gives each of its rows about as much to go on.
_FEWEST_PER_SAMPLED_ROW = 1.5


def widened(problem: Problem, fold: int | None, sample: Ints, most: int) -> tuple[Table, Labels] | None:
    """Up to `most` other rows that a split could set against the sample, and then the sample."""
    train = np.arange(len(problem.table)) if fold is None else problem.folds.splits[fold].train
    fewest, structure = _FEWEST_PER_SAMPLED_ROW * len(sample), problem.folds.structure
    # After a step of the user's, the sample no longer has the columns that were typed.
    if len(train) - len(sample) < fewest or problem.toolkit.own_steps:
        return None
    is_sampled = np.zeros(structure.n_rows, bool)
    is_sampled[sample] = True
    spare = train[~is_sampled[train]]
    if (times := structure.times) is not None:
        spare = spare[times[spare] < times[sample].min() - structure.gap]
        spare = spare[np.argsort(times[spare], kind="stable")[-most:]]
    elif structure.groups is not None:
        spare = spare[~np.isin(structure.groups[spare], structure.groups[sample])]
    rows = np.r_[spare[spread(len(spare), most)], sample]
    return (problem.table.take(rows), problem.labels.take(rows)) if len(spare) >= fewest else None
