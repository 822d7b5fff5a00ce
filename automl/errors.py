"""The errors and warnings that users see."""

import difflib
from collections.abc import Iterable


class AutoMLError(Exception):
    """Base class of every error raised on purpose."""


class InputError(AutoMLError, ValueError):
    """An argument or the data cannot be used as given."""


class SearchError(AutoMLError, RuntimeError):
    """The search could not run, or produced no model."""


class ModelFileError(AutoMLError, ValueError):
    """A saved model is damaged, too new, or not a saved model at all."""


class ExportError(AutoMLError, RuntimeError):
    """The model cannot be written as ONNX."""


class RunFolderError(AutoMLError, RuntimeError):
    """The run folder cannot be used: it is in use, full, not ours, or holds another search."""


class NotFittedError(AutoMLError, AttributeError):
    """A result was asked for before `fit`."""


class AutoMLWarning(UserWarning):
    """Something about the data or the run deserves a look."""


def unknown(what: str, given: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among `known`, with the near matches.

    >>> unknown("family", "LightGBN", ["lightgbm", "linear"])
    InputError("Unknown family 'LightGBN'. Did you mean 'lightgbm'?")
    """
    names = {str(name).casefold(): name for name in known}
    near = difflib.get_close_matches(str(given).casefold(), names)
    if near:
        hint = f"Did you mean {' or '.join(repr(names[name]) for name in near)}?"
    else:
        listed = [repr(name) for name in names.values()]
        hint = f"Choose from {', '.join(listed[:30])}{', ...' if len(listed) > 30 else ''}."
    return InputError(f"Unknown {what} {given!r}. {hint}")
