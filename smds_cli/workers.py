"""Threads or a Dask cluster, and a queue that hands their results back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from smds_cli.exceptions import ConfigError, InputError

MOST_THREADS = 16
SCHEDULER_WAIT_SECONDS = 10


class Queue:
    """At most `ahead` tasks are under way. Callbacks run on the calling thread."""

    def __init__(self, executor: Executor, ahead: int) -> None:
        self._executor, self._ahead = executor, ahead
        self._waiting: deque[tuple[Future[Any] | None, Callable[..., object]]] = deque()
        self._running = 0

    def submit[Value](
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


class Workers:
    """Started when first needed, and stopped by `exits`."""

    def __init__(self, jobs: int | None, scheduler: str | None, exits: ExitStack) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.jobs = jobs or min(cores or 1, MOST_THREADS)
        self._scheduler, self._exits = scheduler, exits

    @cached_property
    def threads(self) -> Executor:
        threads = ThreadPoolExecutor(self.jobs)
        self._exits.callback(threads.shutdown, cancel_futures=True)
        return threads

    @cached_property
    def _workers(self) -> tuple[Executor, int]:
        if self._scheduler:
            return self._exits.enter_context(_cluster(self._scheduler))
        return self.threads, self.jobs

    def queue(self, tasks_per_worker: int) -> Queue:
        """For the pure tasks, which threads and a cluster run alike."""
        executor, count = self._workers
        return Queue(executor, tasks_per_worker * count)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ConfigError("--scheduler needs Dask. Install smds with its `dask` extra.") from None
    try:
        client = Client(address, timeout=SCHEDULER_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{address}: cannot reach a Dask scheduler there ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=SCHEDULER_WAIT_SECONDS)
            yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
        except (KilledWorker, OSError, CancelledError) as error:
            raise InputError(f"{address}: the cluster failed ({error!r}). Run again.") from None
