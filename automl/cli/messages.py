"""Errors and warnings as single lines on stderr, and results on stdout."""

import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from automl.errors import AutoMLError
from automl.strict_json import to_json

BAD_INPUT, FAILURE = 2, 1
# A shell reports a process that a signal ended as 128 plus the signal's number.
INTERRUPTED, BROKEN_PIPE, TERMINATED = 130, 141, 143

_LONG_NAMES = (
    "positive_label|time_budget|max_trials|n_jobs|run_dir|max_disk|warm_start|max_latency_ms|random_state"
)
# A word that goes on to a slash or a file's suffix is the user's path.
_NO_PATH = r"(?![^\s']*(?:[/\\]|\.[A-Za-z]))"
_ARGUMENT = re.compile(
    rf"(?<![\w'(/\\.-])(target|task|metric|group|time|weight|gap|cv|cluster|horizon|series|{_LONG_NAMES})="
    rf"{_NO_PATH}('[^']*'|[\w.]*\w)?"
)
_BARE_ARGUMENT = re.compile(rf"(?<!\S)(?:{_LONG_NAMES})\b{_NO_PATH}")
_PYTHON_ONLY = re.compile(r",? or TableFile\(path, [^)]*\)| In a frame, .*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class PlainGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            with _plain_warnings():
                super().invoke(ctx)
                sys.stdout.flush()
            return
        except BrokenPipeError:
            # Python flushes stdout once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(BROKEN_PIPE)
        except KeyboardInterrupt as error:
            message, code = "Interrupted.", TERMINATED if signal.SIGTERM in error.args else INTERRUPTED
        except click.UsageError as error:
            message, code = (
                f"{error.format_message()} See {(error.ctx or ctx).command_path} --help.",
                BAD_INPUT,
            )
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            if os.environ.get("AUTOML_TRACEBACK"):
                raise
            message, code = _describe(error)
        say(f"Error: {message}")
        ctx.exit(code)


def say(message: str) -> None:
    click.echo(one_line(message), err=True)


def one_line(text: str) -> str:
    """Without line breaks, or codes by which users' text could steer the terminal."""
    return _CONTROL.sub(" ", re.sub(r"\s*\n\s*", " ", text.strip()))


def in_command_terms(message: str) -> str:
    """The library's advice, with options in place of Python arguments.

    >>> in_command_terms("Name it, as in target='a b', or use column_types={'x': 'ignore'}.")
    "Name it, as in --target 'a b', or use --type x=ignore."
    """

    def option(found: re.Match[str]) -> str:
        value = (found[2] or "").strip("'").replace("None", "none")
        return f"--{found[1].replace('_', '-')}" + (f" {shlex.quote(value)}" if value else "")

    message = _ARGUMENT.sub(option, _PYTHON_ONLY.sub("", message))
    message = re.sub(
        r"column_types=\{'(.*?)': '(\w+)'\}", lambda m: "--type " + shlex.quote(f"{m[1]}={m[2]}"), message
    )
    message = _BARE_ARGUMENT.sub(lambda found: "--" + found[0].replace("_", "-"), message)
    return re.sub(rf"(?<![\w/\\])column_types{_NO_PATH}", "--type", message).replace(
        "leaderboard()", "automl leaderboard"
    )


def print_json(value: Any) -> None:
    click.echo(to_json(value))


def _describe(error: Exception) -> tuple[str, int]:
    if isinstance(error, AutoMLError):
        return in_command_terms(str(error)), BAD_INPUT if isinstance(error, ValueError) else FAILURE
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error), FAILURE
    if isinstance(error, MemoryError):
        return "Out of memory.", FAILURE
    return f"Unexpected {error!r}. Set AUTOML_TRACEBACK=1 to see where.", FAILURE


@contextmanager
def _plain_warnings() -> Iterator[None]:
    def show(message: object, *_: object, **__: object) -> None:
        # A warning may end in a traceback, of which the last line is the cause.
        first, *rest = str(message).strip().split("Traceback (most recent call last):")
        say(f"Warning: {in_command_terms(first)}{rest[-1].splitlines()[-1] if rest else ''}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    """Like Ctrl-C, it then leaves no half-written file."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
