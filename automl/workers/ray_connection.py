"""Connects the driver to Ray, and disconnects only what it connected."""

import logging
import os
import socket
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from automl.errors import AutoMLWarning, InputError, SearchError
from automl.workers.ray_import import process_state_kept, ray
from automl.workers.ray_private import private_cluster

_PROBE_SECONDS = 5
# Ray's servers speak HTTP/2, whose first frame in either direction has the type "settings".
_SETTINGS_TYPE = b"\x04"
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + _SETTINGS_TYPE + bytes(5)


@contextmanager
def connection(cluster: str, private_cpus: int) -> Iterator[None]:
    with ExitStack() as resources:
        if ray.is_initialized():
            _check_existing_connection(cluster)
        else:
            if cluster == "local":
                cluster = resources.enter_context(private_cluster(private_cpus)).address
            # Ray prints a paragraph about each dead worker, which the job's outcome already reports.
            resources.enter_context(patch.object(ray._private.worker, "_worker_logs_enabled", False))
            resources.callback(_disconnect)
            _connect(cluster)
        yield


def _check_existing_connection(cluster: str) -> None:
    if cluster == "local":
        raise InputError(
            "cluster='local' starts a private Ray, but this process is already connected to one. "
            "Leave cluster out to use that connection, or call ray.shutdown() first."
        )
    if cluster != "auto" and cluster != ray.get_runtime_context().gcs_address:
        message = f"This process is already connected to Ray; using that connection, not {cluster!r}."
        warnings.warn(message, AutoMLWarning, stacklevel=2)


def _connect(address: str) -> None:
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    try:
        if address == "auto":
            address = ray._private.services.canonicalize_bootstrap_address(address)
        _probe(address)
        # Told not to configure logging, Ray empties its logger's handlers: let it empty a spare list.
        with process_state_kept(), patch.object(logging.getLogger("ray"), "handlers", []):
            ray.init(address, configure_logging=False, log_to_driver=False)
    except Exception as error:
        raise SearchError(f"Could not connect to Ray at {address!r}: {error}") from error


def _probe(address: str) -> None:
    """Fail at once where Ray itself would retry for minutes."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.port is not None:
        with socket.create_connection((parts.hostname, parts.port), _PROBE_SECONDS) as link:
            if not parts.scheme and os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                _check_is_ray(link)
    elif not parts.scheme:
        raise ValueError("expected 'local', 'auto', 'host:port' or 'ray://host:port'")


def _check_is_ray(link: socket.socket) -> None:
    link.sendall(_HTTP2_GREETING)
    with link.makefile("rb") as answer:
        if answer.read(4)[3:] != _SETTINGS_TYPE:
            raise ValueError("what answers there is not a Ray head, whose port is usually 6379")


def _disconnect() -> None:
    with process_state_kept():
        ray.shutdown()
