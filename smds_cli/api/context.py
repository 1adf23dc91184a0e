"""What every stage of one run shares: settings, the store, workers and the way to the user."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property

from smds_cli.config.settings import Settings
from smds_cli.errors import ConfigError, InputError
from smds_cli.store.database import Store
from smds_cli.tasks import Queue

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done and, if it is known, their total."""

log = logging.getLogger("smds_cli")
MOST_THREADS = 16
SCHEDULER_WAIT_SECONDS = 10


class Context:
    def __init__(
        self, settings: Settings, store: Store, progress: Progress | None, exits: ExitStack
    ) -> None:
        self.settings, self.store = settings, store
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self.notes: list[str] = []
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.jobs = settings.jobs or min(cores or 1, MOST_THREADS)
        self._exits = exits

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.warning("%s", text)

    @cached_property
    def threads(self) -> Executor:
        threads = ThreadPoolExecutor(self.jobs)
        self._exits.callback(threads.shutdown, cancel_futures=True)
        return threads

    @cached_property
    def _workers(self) -> tuple[Executor, int]:
        if self.settings.scheduler:
            return self._exits.enter_context(_cluster(self.settings.scheduler))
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
