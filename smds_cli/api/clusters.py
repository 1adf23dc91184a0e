"""Runs SMDS over the batches. A batch that the store has seen before is not clustered again."""

from collections.abc import Iterable
from functools import partial

from smds_cli.api.run import Run
from smds_cli.config.settings import Smds
from smds_cli.mining.smds.batch import Alignments, MinedBatch, mine_batch
from smds_cli.model import Sequences, Sessions
from smds_cli.store import cache

BY_PAGE, BY_TYPE = "batch", "batch by type"
SESSIONS_PER_TASK = 3000


def cluster_batches(run: Run, sessions: Sessions, memo: str) -> tuple[list[MinedBatch], Alignments]:
    settings, store = run.settings, run.store
    # Work on a part of the history is not kept, lest it push out the whole's.
    keeps_work = store.lasting and not run.selects
    count = sessions.batch_count(settings.batch_size)
    mined: dict[int, MinedBatch] = {}
    keys: list[bytes] = []
    page_numbers, task = [], {}

    def keep(numbers: list[int], results: list[MinedBatch]) -> None:
        for number, result in zip(numbers, results, strict=True):
            mined[number] = result
            if keeps_work:
                cache.remember(store, memo, keys[number], result)
        run.reporter.progress("Clustering", len(mined), count)

    queue = run.workers.queue(4)
    for number in range(count):
        batch, pages = sessions.batch(number, settings.batch_size).renumbered()
        page_numbers.append(pages)
        if store.lasting:
            keys.append(cache.key_of(settings.smds, batch.tokens.data, batch.offsets.data))
        if store.lasting and (known := cache.recall(store, memo, keys[-1], MinedBatch)):
            mined[number] = known
        else:
            task[number] = batch
        if task and (len(task) * settings.batch_size >= SESSIONS_PER_TASK or number == count - 1):
            queue.submit(partial(keep, list(task)), _mine_all, list(task.values()), settings.smds)
            task = {}
    queue.finish()
    if keeps_work:
        cache.keep_only(store, memo, keys)
    in_order = [mined[number] for number in range(count)]
    return in_order, Alignments.of(in_order, page_numbers)


def _mine_all(batches: Iterable[Sequences], settings: Smds) -> list[MinedBatch]:
    return [mine_batch(batch, settings) for batch in batches]
