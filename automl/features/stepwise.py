"""Forward, backward and stepwise selection for a linear fit, by Akaike's criterion."""

import numpy as np

from automl.arrays import Floats, Ints

_RIDGE = 1e-3


def stepwise(x: Floats, targets: Floats, method: str) -> Ints:
    """The columns of standardised `x` to keep. Each move sweeps the covariance instead of refitting."""
    n_rows, n_columns = x.shape
    joint = np.hstack([x, targets - targets.mean(axis=0)])
    matrix = joint.T @ joint / n_rows
    matrix[range(n_columns), range(n_columns)] += _RIDGE
    chosen = np.zeros(n_columns, bool)

    def toggle(column: int) -> None:
        pivot, line = matrix[column, column], matrix[column].copy()
        matrix[:] -= np.outer(line, line) / pivot
        matrix[column] = matrix[:, column] = line / abs(pivot)
        matrix[column, column] = -1 / pivot
        chosen[column] ^= True

    for column in range(n_columns if method == "backward" else 0):
        toggle(column)
    for _ in range(2 * n_columns):
        residual = np.trace(matrix[n_columns:, n_columns:])
        change = (matrix[:n_columns, n_columns:] ** 2).sum(axis=1) / np.abs(matrix.diagonal()[:n_columns])
        worth = change - 2 * residual / n_rows
        gain = np.where(chosen, -worth * (method != "forward"), worth * (method != "backward"))
        if gain.max() <= 0:
            break
        toggle(int(gain.argmax()))
    return np.flatnonzero(chosen)
