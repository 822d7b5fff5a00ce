"""Keeps the workers fed, and hands each outcome to whoever asked for it."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from automl.workers import Job, Needs, Outcome, Workers
from automl.workers.base import MODEST

# Work queued per worker, so that short jobs do not run dry while the driver thinks.
_QUEUED_SECONDS = 0.3
_MOST_JOBS_PER_WORKER = 8
_LONG_SECONDS = 8.0


class Priority(IntEnum):
    ENSEMBLE = 0
    STARTED_TRIAL = 1
    NEW_TRIAL = 2


@dataclass
class Order:
    job: Job
    seconds: float
    """Expected."""
    on_outcome: Callable[[Outcome], None]
    wanted: Callable[[], bool] = lambda: True
    """Asked just before submitting."""
    needs: Needs = MODEST
    submitted: float = 0.0


class Dispatcher:
    def __init__(self, workers: Workers, in_order_for: int | None = None) -> None:
        """Given a worker count, it keeps to that and to submission order, so that timing decides nothing."""
        self._workers, self._in_order_for = workers, in_order_for
        self._tickets = itertools.count()
        self._waiting: list[tuple[Priority, Order]] = []
        self._submitted: dict[int, Order] = {}
        self._arrived: dict[int, Outcome] = {}

    def add(self, orders: list[Order], priority: Priority) -> None:
        self._waiting += [(priority, order) for order in orders]
        self._waiting.sort(key=lambda item: item[0])

    def feed(self) -> bool:
        """Submit what there is room for. True if there is room for more."""
        while self._has_room():
            if not self._waiting:
                return True
            _, order = self._waiting.pop(0)
            if order.wanted():
                order.submitted = time.monotonic()
                self._submitted[ticket := next(self._tickets)] = order
                self._workers.submit(ticket, order.job, order.needs)
        return False

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._submitted)

    def backlog(self) -> float:
        """Expected seconds until a worker could start on a new order."""
        now, size = time.monotonic(), self._workers.size
        orders = [*self._submitted.values(), *(order for _, order in self._waiting)]
        if len(orders) < size:
            return 0.0
        running = sum(max(o.seconds - (now - o.submitted if o.submitted else 0), 0) for o in orders[:size])
        return (running + sum(order.seconds for order in orders[size:])) / size

    def handle_next(self, timeout: float) -> None:
        """Handle one outcome, if one is due within `timeout` seconds."""
        if self._due() is None:
            self._arrived.update((outcome.ticket, outcome) for outcome in self._workers.collect(timeout))
        if (ticket := self._due()) is not None:
            self._submitted.pop(ticket).on_outcome(self._arrived.pop(ticket))

    def withdraw_unwanted(self) -> None:
        for ticket, order in list(self._submitted.items()):
            if not order.wanted() and self._workers.withdraw(ticket):
                del self._submitted[ticket]

    def drain(self, orders: list[Order]) -> None:
        """See these through, however long they take."""
        self.add(orders, Priority.ENSEMBLE)
        while not self.idle:
            self.feed()
            self.handle_next(1.0)

    def _due(self) -> int | None:
        ticket = next(iter(self._submitted if self._in_order_for else self._arrived), None)
        return ticket if ticket in self._arrived else None

    def _has_room(self) -> bool:
        size, orders = self._workers.size, self._submitted.values()
        if self._in_order_for:
            return len(orders) < 3 * self._in_order_for
        # Behind long jobs a queue saves nothing, and would hold up whatever turns out to be urgent.
        if len(orders) >= size and all(order.seconds > _LONG_SECONDS for order in orders):
            return False
        queued = sum(order.seconds for order in itertools.islice(orders, size, None))
        return len(orders) < _MOST_JOBS_PER_WORKER * size and queued < _QUEUED_SECONDS * size
