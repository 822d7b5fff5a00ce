"""Imports Ray, and undoes the changes that it makes to the caller's process."""

import importlib
import logging
import os
import random
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def process_state_kept() -> Iterator[None]:
    """Wraps Ray's import, start and shutdown, each of which changes some of this."""
    environment = dict(os.environ)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    excepthook, record_factory = sys.excepthook, logging.getLogRecordFactory()
    random_state = random.getstate()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        if on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)
        sys.excepthook = excepthook
        logging.setLogRecordFactory(record_factory)
        random.setstate(random_state)


with process_state_kept():
    ray: Any = importlib.import_module("ray")
