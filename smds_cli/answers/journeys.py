"""Which journeys visitors take, with the pattern tree and each batch's figures."""

from concurrent.futures import Executor

from smds_cli.answers.scope import Scope
from smds_cli.answers.tree import counted_tree
from smds_cli.config.clock import iso
from smds_cli.config.settings import Settings
from smds_cli.mining.journeys.listing import list_journeys
from smds_cli.mining.journeys.routes import list_routes
from smds_cli.mining.smds.batch import Alignments, MinedBatch
from smds_cli.model import Array
from smds_cli.results.journeys import Batch, MineResult


def journeys(
    scope: Scope,
    mined: list[MinedBatch],
    alignments: Alignments,
    alignments_by_type: Alignments,
    settings: Settings,
    threads: Executor,
) -> MineResult:
    sessions = scope.sessions
    growing = threads.submit(counted_tree, sessions, mined, alignments, settings)
    lists = list_journeys(sessions, alignments, scope.calendar, settings, threads)
    routes, explained_by_routes = list_routes(
        sessions, alignments_by_type, lists, scope.calendar, settings, threads
    )
    return MineResult(
        **scope.header,
        explained=lists.explained,
        journeys=lists.main,
        long_journeys=lists.long,
        routes=routes,
        explained_by_routes=explained_by_routes,
        timeline=scope.timeline,
        tree=growing.result(),
        batches=[
            _batch_row(number, batch, settings.batch_size, sessions.ends)
            for number, batch in enumerate(mined)
        ],
    )


def _batch_row(number: int, batch: MinedBatch, size: int, ends: Array | None) -> Batch:
    end = None if ends is None else iso(int(ends[number * size + batch.sessions - 1]))
    quality = (round(value, 6) for value in (batch.diameter, batch.worst_ad, batch.da))
    counts = (batch.sessions, batch.clustered, batch.clusters, batch.refreshes, batch.limited)
    return Batch(number + 1, batch.sessions < size, end, *counts, *quality)
