"""Runs pure functions on an executor, and hands their results back in order."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

Value = TypeVar("Value")


class Queue:
    """At most `ahead` tasks are under way. Callbacks run on the calling thread."""

    def __init__(self, executor: Executor, ahead: int) -> None:
        self._executor, self._ahead = executor, ahead
        self._waiting: deque[tuple[Future[Any] | None, Callable[..., object]]] = deque()
        self._running = 0

    def submit(
        self, then: Callable[[Value], object], function: Callable[..., Value], *arguments: Any
    ) -> None:
        self._waiting.append((self._executor.submit(function, *arguments), then))
        self._running += 1
        while self._running > self._ahead:
            self._next()

    def afterwards(self, then: Callable[[], object]) -> None:
        """Calls back once all that was submitted so far has been."""
        self._waiting.append((None, then))

    def finish(self) -> None:
        while self._waiting:
            self._next()

    def _next(self) -> None:
        future, then = self._waiting.popleft()
        if future is None:
            then()
        else:
            self._running -= 1
            then(future.result())
