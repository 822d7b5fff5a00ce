"""A metric in a module of your own, which is installed on no node."""


def cost_of_errors(y_true, y_pred):
    """A malignant tumour (label 0) taken for benign costs ten times as much as the reverse."""
    missed = (y_true == 0) & (y_pred == 1)
    false_alarms = (y_true == 1) & (y_pred == 0)
    return (10 * missed + false_alarms).mean()
