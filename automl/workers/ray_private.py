"""A Ray cluster on this machine's loopback interface that contacts nothing and leaves nothing behind."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import IO
from unittest.mock import patch

from automl.errors import SearchError
from automl.workers.environment import child_environment
from automl.workers.ray_import import ray

_START_SECONDS = 90
# Ray puts its sockets some 70 characters below its folder, and a socket's path is limited to 103.
_LONGEST_TEMPORARY_ROOT = 12


@dataclass(frozen=True)
class PrivateCluster:
    address: str
    environment: dict[str, str]
    """What any further node must be started with."""


@contextmanager
def private_cluster(cpus: int) -> Iterator[PrivateCluster]:
    """Start a head in a process of its own, and let this process join it while the context lasts."""
    with ExitStack() as resources:
        try:
            resources.enter_context(_driver_settings())
            home = Path(resources.enter_context(_short_temporary_folder()))
            # Without this file a head asks cloud metadata addresses where it is running.
            (home / "ray_bootstrap_config.yaml").write_text("{}")
            environment = child_environment() | _head_settings(home)
            log = resources.enter_context((home / "head.log").open("wb"))
            command = [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("ray_head.py")),
                str(cpus),
                str(home),
            ]
            head = resources.enter_context(process_group(command, environment, log))
            address = _wait_for_address(head, home)
        except OSError as error:
            raise SearchError(f"Could not start a private Ray: {error}") from error
        yield PrivateCluster(address, environment)


@contextmanager
def process_group(
    command: Sequence[str], environment: dict[str, str], log: IO[bytes]
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command, and on leaving kill it and all it started: Ray's orderly stop takes seconds."""
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
    ) as leader:
        try:
            yield leader
        finally:
            if sys.platform == "win32":
                leader.kill()
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(leader.pid, signal.SIGKILL)


@contextmanager
def _driver_settings() -> Iterator[None]:
    """The settings that the driver shares with the cluster, which inherits them."""
    settings = {
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        # Despite its name, this is what keeps Ray on loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }
    with ExitStack() as undo:
        undo.callback(_forget_token)
        for name, value in settings.items():
            undo.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        _forget_token()
        # Ray read two of the variables when it was imported.
        with patch.multiple(
            ray._private.ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False
        ):
            yield


def _head_settings(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_ADDRESS": "",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray lowers its workers' priority, which would starve them beside any other busy program.
        "RAY_worker_niceness": "0",
        # Our tasks set variables, so they cannot use the processes that Ray starts in advance.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _forget_token() -> None:
    """Ray keeps the first token it reads. Older versions have no tokens."""
    if loader := getattr(ray._raylet, "AuthenticationTokenLoader", None):
        loader.instance().reset_cache()


def _short_temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    too_long = sys.platform != "win32" and len(tempfile.gettempdir()) > _LONGEST_TEMPORARY_ROOT
    return tempfile.TemporaryDirectory(
        prefix="automl-", dir="/tmp" if too_long else None, ignore_cleanup_errors=True
    )


def _wait_for_address(head: "subprocess.Popen[bytes]", home: Path) -> str:
    deadline = monotonic() + _START_SECONDS
    while head.poll() is None and monotonic() < deadline:
        if (home / "address").exists():
            return (home / "address").read_text()
        sleep(0.02)
    log = (home / "head.log").read_text(errors="replace")
    raise SearchError(f"Could not start a private Ray. Its last output:\n{log[-2000:]}")
