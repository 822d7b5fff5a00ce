"""One thread that sees Ray tasks through, however many there are."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from automl.workers.ray_import import ray

_TICK_SECONDS = 0.5
_STOP_SECONDS = 5.0


class Loop:
    def __init__(self, on_tick: Callable[[], None], on_error: Callable[[Exception], None]) -> None:
        self._on_tick, self._on_error = on_tick, on_error
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._watched: dict[Any, Callable[[Future[Any]], None]] = {}
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="automl-ray", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def call(self, function: Callable[[], None]) -> None:
        """From any thread."""
        self._calls.put(function)

    def watch(self, task: Any, on_done: Callable[[Future[Any]], None]) -> None:
        self._watched[task] = on_done
        task.future().add_done_callback(lambda result: self.call(partial(self._finish, task, result)))

    def cancel(self, task: Any) -> None:
        if self._watched.pop(task, None):
            # Only a forced cancel interrupts native code.
            ray.cancel(task, force=True)

    def stop(self) -> None:
        """Cancel every task. No thread may be inside Ray when it shuts down, hence the wait."""
        self._stopping = True
        self.call(lambda: None)
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)
        if ray.is_initialized():
            for task in list(self._watched):
                self.cancel(task)

    def _finish(self, task: Any, result: Future[Any]) -> None:
        if on_done := self._watched.pop(task, None):
            on_done(result)

    def _run(self) -> None:
        next_tick = time.monotonic() + _TICK_SECONDS
        try:
            while not self._stopping:
                try:
                    function = self._calls.get(timeout=max(next_tick - time.monotonic(), 0))
                except Empty:
                    pass
                else:
                    function()
                if time.monotonic() >= next_tick and not self._stopping:
                    self._on_tick()
                    next_tick = time.monotonic() + _TICK_SECONDS
        except Exception as error:
            self._on_error(error)
