"""Runs SMDS over the batches. A batch that the store has seen before is not clustered again."""

from collections.abc import Iterable
from functools import partial

from smds_cli.api.opening import Run, per_run
from smds_cli.config.settings import Smds
from smds_cli.mining.journeys.listing import list_journeys
from smds_cli.mining.smds.batch import Alignments, MinedBatch, mine_batch
from smds_cli.mining.smds.tree import grow_tree
from smds_cli.model import Sequences
from smds_cli.results.journeys import Batch, MineResult
from smds_cli.store import cache
from smds_cli.visits.calendar import iso

MEMO = "batch"
SESSIONS_PER_TASK = 3000


@per_run
def cluster_batches(run: Run) -> tuple[list[MinedBatch], Alignments]:
    sessions, settings, store = run.sessions, run.settings, run.store
    count = sessions.batch_count(settings.batch_size)
    mined: dict[int, MinedBatch] = {}
    keys: list[bytes] = []
    page_numbers, task = [], {}

    def keep(numbers: list[int], results: list[MinedBatch]) -> None:
        for number, result in zip(numbers, results, strict=True):
            mined[number] = result
            if run.keeps_work:
                cache.remember(store, MEMO, keys[number], result)
        run.context.progress("Clustering", len(mined), count)

    queue = run.context.queue(4)
    for number in range(count):
        batch, pages = sessions.batch(number, settings.batch_size).renumbered()
        page_numbers.append(pages)
        if store.lasting:
            keys.append(cache.key_of(settings.smds, batch.tokens.data, batch.offsets.data))
        if store.lasting and (known := cache.recall(store, MEMO, keys[-1], MinedBatch)):
            mined[number] = known
        else:
            task[number] = batch
        if task and (len(task) * settings.batch_size >= SESSIONS_PER_TASK or number == count - 1):
            queue.submit(partial(keep, list(task)), _mine_all, list(task.values()), settings.smds)
            task = {}
    queue.finish()
    if run.keeps_work:
        cache.keep_only(store, MEMO, keys)
    in_order = [mined[number] for number in range(count)]
    return in_order, Alignments.of(in_order, page_numbers)


def _mine_all(batches: Iterable[Sequences], settings: Smds) -> list[MinedBatch]:
    return [mine_batch(batch, settings) for batch in batches]


def mine_result(run: Run) -> MineResult:
    mined, alignments = cluster_batches(run)
    sessions, settings = run.sessions, run.settings
    run.context.progress("Counting", 0, None)
    sizes = [batch.sessions for batch in mined]
    growing = run.context.threads.submit(grow_tree, alignments, sizes, settings.smds)
    lists = list_journeys(sessions, alignments, run.calendar, settings, run.context.threads)
    tree = growing.result().result(sessions.pages)
    if tree.evicted_patterns:
        most = settings.smds.max_patterns
        run.context.note(f"The tree is full: it keeps its {most:,} strongest patterns.")
    return MineResult(
        **run.header,
        explained=lists.explained,
        journeys=lists.main,
        long_journeys=lists.long,
        timeline=run.timeline,
        tree=tree,
        batches=[_batch_row(run, number, batch) for number, batch in enumerate(mined)],
    )


def _batch_row(run: Run, number: int, batch: MinedBatch) -> Batch:
    size, ends = run.settings.batch_size, run.sessions.ends
    end = None if ends is None else iso(int(ends[number * size + batch.sessions - 1]))
    quality = (round(value, 6) for value in (batch.diameter, batch.worst_ad, batch.da))
    counts = (batch.sessions, batch.clustered, batch.clusters, batch.refreshes, batch.limited)
    return Batch(number + 1, batch.sessions < size, end, *counts, *quality)
