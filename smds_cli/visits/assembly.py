"""Joins the cleaned slices' views into sessions, ordered by (end, start, pages)."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import IO

import numpy as np

from smds_cli.config.clock import period
from smds_cli.config.settings import Settings
from smds_cli.errors import InputError
from smds_cli.model import Array, Failures, Sequences, Sessions, distinct, offsets_of, run_starts
from smds_cli.pages.rules import PageRules
from smds_cli.schema import HOST_MARK
from smds_cli.store import blocks, cache
from smds_cli.store.database import Store
from smds_cli.visits.cleaning import FAILED_TYPES, VIEW_TYPES, Failed, Outcome, Views, within
from smds_cli.visits.grouping import grouped
from smds_cli.visits.slices import Summary, timeout_of

MAIN_HOST_SHARE = 0.95


class Spool:
    """An array built piece by piece, which moves to a nameless file when it outgrows its share."""

    def __init__(self, kind: type, most_bytes: int) -> None:
        self._kind, self._room = kind, most_bytes
        self._pieces: list[Array] = [np.empty(0, kind)]
        self._file: IO[bytes] | None = None

    def append(self, values: Array) -> None:
        self._pieces.append(values.astype(self._kind, copy=False))
        self._room -= self._pieces[-1].nbytes
        if self._room < 0:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (mapped below)
                self._file.writelines(np.ascontiguousarray(piece).data for piece in self._pieces)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot write to the temporary folder: {error.strerror}."
                ) from None
            self._pieces = []

    def array(self) -> Array:
        if self._file is None:
            return np.concatenate(self._pieces)
        with self._file:
            return np.asarray(np.memmap(self._file, self._kind, "r+"))


def assemble(store: Store, settings: Settings, outcome: Outcome, threads: Executor) -> Sessions:
    """Every stored request that is in no session is counted in `outcome`."""
    pages, numbers = _page_numbers(store, settings, outcome.dropped)
    span = period(settings)
    timeout, share = timeout_of(settings), settings.memory_mb << 17
    tokens, times, lengths, visitors, ends = (
        Spool(kind, share) for kind in (np.int32, np.uint32, np.int64, np.uint64, np.int64)
    )
    failures = [Spool(kind, share // 4) for kind in (np.uint32, np.int32, np.uint16, np.int32)]
    waiting = Views(*(np.empty(0, kind) for kind in VIEW_TYPES))
    for views, failed, next_second in _slices(store, threads):
        wanted = within(views.seconds, span)
        if not wanted.all():
            outcome.drop("outside_period", views.pages, ~wanted)
            views = Views(*(column[wanted] for column in views))
        if len(waiting.seconds):
            views = Views(*map(np.concatenate, zip(waiting, views, strict=True)))
            order = grouped(views.visitors)
            views = Views(*(column[order] for column in views))
        cut = _Cut(views, numbers, timeout)
        # A session that could still go on waits for the next slice, and so ends later than these.
        finished = cut.ends + timeout < next_second
        fits = finished & (cut.steps.lengths <= settings.sessions.max_steps)
        view_finished, view_fits = (np.repeat(mask, cut.view_counts) for mask in (finished, fits))
        rows = np.flatnonzero(~view_finished)
        waiting = Views(*(column[rows] for column in views))
        outcome.drop("oversized", views.pages, view_finished & ~view_fits)
        outcome.drop("reload", views.pages, view_fits & ~cut.is_step)
        chosen = cut.in_order(np.flatnonzero(fits))
        positions = cut.steps.positions(chosen)
        tokens.append(cut.steps.tokens[positions])
        times.append(cut.times[positions])
        lengths.append(cut.steps.lengths[chosen])
        visitors.append(cut.visitors[chosen])
        ends.append(cut.ends[chosen])
        columns = (
            failed.seconds,
            numbers[failed.pages],
            failed.statuses,
            numbers[failed.came_from],
        )
        for spool, column in zip(failures, columns, strict=True):
            spool.append(column[within(failed.seconds, span)])
    sequences = Sequences(tokens.array(), offsets_of(lengths.array()))
    arrays = (visitors.array(), times.array(), ends.array())
    failed_requests = Failures(*(spool.array() for spool in failures))
    return Sessions(pages, sequences, *arrays, failed_requests)


def _slices(store: Store, threads: Executor) -> Iterator[tuple[Views, Failed, int]]:
    """Each slice, with the second at which the next starts. That one is unpacked meanwhile."""
    firsts, types = [first for first, _ in cache.slice_spans(store)], VIEW_TYPES + FAILED_TYPES
    unpacking = (
        threads.submit(blocks.unpack_columns, store, cache.slice_data(store, first), types)
        for first in firsts
    )
    current = next(unpacking, None)
    for next_second in [*firsts[1:], 2**40]:
        if current:
            unpacked, current = current, next(unpacking, None)
            yield Views(*unpacked.result()[:3]), Failed(*unpacked.result()[3:]), next_second


def _page_numbers(
    store: Store, settings: Settings, dropped: Counter[str]
) -> tuple[list[str], Array]:
    """The sorted names of the pages in use, and each stored id's place among them."""
    views = np.zeros(blocks.word_count(store, "page"), np.int64)
    failed = np.zeros(len(views), np.bool_)
    for summary in cache.slice_summaries(store, Summary):
        dropped.update(summary.dropped)
        views[np.frombuffer(summary.viewed_pages, "<i8")] += np.frombuffer(summary.views, "<i8")
        failed[np.frombuffer(summary.failed_pages, "<u4")] = True
    ids = np.flatnonzero(failed | (views > 0))
    stored = list(blocks.words(store, "page", ids))
    by_host: Counter[str] = Counter()
    for page, count in zip(stored, views[ids].tolist(), strict=True):
        if HOST_MARK in page:
            by_host[page.partition(HOST_MARK)[0]] += count
    # A stray request to another host must not rename every page of the site.
    main = [host for host, count in by_host.items() if count > MAIN_HOST_SHARE * by_host.total()]
    names = stored
    if by_host or settings.pages.groups or settings.pages.depth or settings.pages.ignore_case:
        rules = PageRules(settings.pages)
        names = [rules.name(page, main[0] if main else "") for page in stored]
    places = dict(zip(sorted(dict.fromkeys(names)), range(len(names)), strict=False))
    numbers = np.full(len(views) + 1, -1, np.int32)  # the last one answers for id -1
    numbers[ids] = list(map(places.__getitem__, names))
    return list(places), numbers


class _Cut:
    """Views cut into sessions, with reloads folded."""

    def __init__(self, views: Views, numbers: Array, timeout: int) -> None:
        tokens = 2 * numbers.take(views.pages)
        opens = run_starts(views.visitors)
        opens[1:] |= views.seconds[1:] - views.seconds[:-1] > timeout
        firsts, is_step = np.flatnonzero(opens), opens | run_starts(tokens)
        self.view_counts = np.diff(firsts, append=len(tokens))
        self.ends = views.seconds[firsts + self.view_counts - 1].astype(np.int64)
        self.starts, self.visitors = views.seconds[firsts], views.visitors[firsts]
        self.is_step = is_step
        self.times = views.seconds[is_step]
        offsets = np.append(np.flatnonzero(opens[is_step]), len(self.times))
        self.steps = Sequences(tokens[is_step], offsets)

    def in_order(self, sessions: Array) -> Array:
        """Sorts by times and first two pages at once, and the few remaining ties one by one."""
        at, lengths = self.steps.offsets[sessions], self.steps.lengths[sessions]
        second = np.where(lengths > 1, self.steps.tokens[at + (lengths > 1)] + 1, 0)
        pages = self.steps.tokens[at].astype(np.int64) << 32 | second
        times = self.ends[sessions].astype(np.uint64) << 32 | self.starts[sessions]
        order = np.argsort(times)
        shared = ~run_starts(times[order])
        shared[:-1] |= shared[1:]
        some = order[shared]
        order[shared] = some[np.lexsort((pages[some], times[some]))]
        groups = np.cumsum(run_starts(times[order]) | run_starts(pages[order]))
        ordered: Array = sessions[order]
        tied = np.bincount(groups)[groups] > 1
        for group in distinct(groups[tied & (lengths[order] > 2)]).tolist():
            rows = slice(groups.searchsorted(group), groups.searchsorted(group, "right"))
            ordered[rows] = sorted(ordered[rows].tolist(), key=self.steps.pattern)
        return ordered
