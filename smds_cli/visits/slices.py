"""Cleans the store one slice of time after another, and only where no finished slice stands."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import msgspec
import numpy as np

from smds_cli.config.clock import END_OF_TIME, HOUR, Span
from smds_cli.config.settings import Settings
from smds_cli.facts import Table, complete, joined
from smds_cli.model import Array, Columns, distinct, run_starts, take, within
from smds_cli.pages.rules import PageRules
from smds_cli.schema import FIELDS, GET
from smds_cli.store import blocks, cache
from smds_cli.store.database import Store
from smds_cli.store.packing import PackedColumns, pack_columns
from smds_cli.store.words import PerWord
from smds_cli.visits import crawlers
from smds_cli.visits.bots import NEIGHBOURHOOD
from smds_cli.visits.cleaning import (
    ACTION_FIELDS,
    BOT,
    JUDGED_BY,
    NAMED_BOT,
    VIEW_FIELDS,
    Cleaned,
    Outcome,
    Rules,
    clean,
)
from smds_cli.workers import Queue

ROWS_PER_MB = 700
FEW_AGENTS = 4
ACTION_TYPES = {name: FIELDS[name].stored_as for name in ACTION_FIELDS}
ACTION_TYPES |= {"kind": "u1", "came_from": "<i8"}


class Summary(msgspec.Struct):
    dropped: dict[str, int]
    pages: bytes  # the ids that its views and actions name


def timeout_of(settings: Settings) -> int:
    return round(60 * settings.sessions.timeout_minutes)


def read_slices(
    store: Store, details: tuple[str, ...], threads: Executor
) -> Iterator[tuple[Cleaned, int]]:
    """Each slice, with the second at which the next starts. That one is unpacked meanwhile."""
    firsts = [first for first, _ in cache.slice_spans(store)]
    unpacking = (
        threads.submit(_unpacked, store, cache.slice_data(store, first), details)
        for first in firsts
    )
    current = next(unpacking, None)
    for next_second in [*firsts[1:], 2 * END_OF_TIME]:
        if current:
            unpacked, current = current, next(unpacking, None)
            yield unpacked.result(), next_second


def _unpacked(store: Store, data: bytes, details: tuple[str, ...]) -> Cleaned:
    views, actions = (
        PackedColumns(store, part) for part in msgspec.msgpack.decode(data, type=list[bytes])
    )
    return Cleaned(
        {name: views.column(name, FIELDS[name].stored_as) for name in (*VIEW_FIELDS, *details)},
        {name: actions.column(name, kind) for name, kind in ACTION_TYPES.items()},
    )


class Cleaner:
    def __init__(
        self, store: Store, settings: Settings, details: tuple[str, ...], outcome: Outcome
    ) -> None:
        """Examples go to `outcome` at once; counts are kept with their slices."""
        self._store, self._settings, self._outcome = store, settings, outcome
        timeout = timeout_of(settings)
        self._margin = NEIGHBOURHOOD + HOUR + 2 * timeout
        self._rows = ROWS_PER_MB * min(settings.memory_mb, 1024)
        self._index = blocks.index(store)
        self._pages = PerWord(store, "page", PageRules(settings.pages).kind, np.uint16)
        self._agents = PerWord(store, "agent", crawlers.AgentJudge(settings.bots), np.uint8)
        self._rules = Rules(
            self._pages.values, self._agents.values, settings.bots, timeout, details
        )

    @property
    def saw_no_agents(self) -> bool:
        """Only the words for "not logged" and "not sent" can be in such a store."""
        count = len(self._agents.values)
        return (
            count <= FEW_AGENTS
            and bool(self._index.counts.any())
            and bool((self._agents.of(np.arange(count)) >= crawlers.SILENT).all())
        )

    def run(self, threads: Executor) -> None:
        settings, store, rules = self._settings, self._store, self._rules
        # Examples are not stored, and a temporary store's slices serve one purpose only.
        if self._outcome.explain or not store.lasting:
            cache.drop_slices(store)
        if store.lasting:
            cache.use_slices_for(store, cache.key_of(settings.pages, settings.bots, rules.timeout))
        queue = Queue(threads, ahead=1)
        for span in self._missing_spans():
            reach = (span[0] - self._margin, span[1] + self._margin)
            touching = self._index.touching(*reach)
            # No rule looks across visitors, so a slice too big for memory is cleaned in shares.
            shares = 1 + int(self._index.counts[touching].sum()) // (4 * self._rows)
            parts: list[Cleaned] = []
            outcomes = [Outcome(self._outcome.explain) for _ in range(shares)]
            for share, outcome in enumerate(outcomes):
                requests = self._requests(touching, span, reach, (share, shares), outcome)
                assets = self._assets(span, (share, shares))
                self._pages.learn(requests["page"])
                self._pages.learn(assets["page"])
                queue.submit(parts.append, clean, requests, assets, span, rules, outcome)
            queue.afterwards(partial(self._save, span, parts, outcomes))
        queue.finish()

    def _save(self, span: Span, parts: list[Cleaned], outcomes: list[Outcome]) -> None:
        dropped: Counter[str] = Counter()
        for outcome in outcomes:
            dropped += outcome.dropped
            self._outcome.add_examples(outcome)
        views, actions = (joined(tables) for tables in zip(*parts, strict=True))
        # A page seen last has a view, in this slice or the one before.
        pages = np.flatnonzero(np.bincount(np.append(views["page"], actions["page"])))
        summary = Summary(dropped, pages.astype("<u4").tobytes())
        data = msgspec.msgpack.encode(
            [pack_columns(self._store, some) for some in (views, actions)]
        )
        cache.add_slice(self._store, span, self._margin, summary, data)

    def _missing_spans(self) -> Iterator[Span]:
        index, done = self._index, cache.slice_spans(self._store)
        for first, stop in zip(
            [0, *(s for _, s in done)], [*(f for f, _ in done), END_OF_TIME], strict=True
        ):
            touching = index.touching(first, stop)
            if first >= stop or not len(touching):
                continue
            first = max(first, int(index.firsts[touching].min()))
            stop = min(stop, int(index.lasts[touching].max()) + 1)
            rows = 0
            for block in touching[np.argsort(index.lasts[touching])].tolist():
                rows, cut = rows + int(index.counts[block]), int(index.lasts[block]) + 1
                if rows >= self._rows and first + 2 * self._margin <= cut < stop:
                    yield first, cut
                    first, rows = cut, 0
            # The next run's lines will outdate the newest slice, so a large one is kept short.
            recent = stop - self._margin - HOUR
            if self._store.lasting and 4 * rows > self._rows and first < recent:
                yield first, recent
                first = recent
            yield first, stop

    def _read(
        self, block: int, table: Table, names: tuple[str, ...], span: Span, share: tuple[int, int]
    ) -> tuple[Columns, Array]:
        """A block's rows, and a mask of those in this span and this share of the visitors."""
        rows = blocks.read(self._store, self._index.ids[block], table, dict.fromkeys(names))
        wanted = within(rows["time"], span)
        if share[1] > 1:
            wanted &= rows["visitor"] % share[1] == share[0]
        return rows, wanted

    def _assets(self, span: Span, share: tuple[int, int]) -> Columns:
        names = (*ACTION_FIELDS, "method")
        parts = [complete({}, names, 0)]
        for block in self._index.touching(*span).tolist():
            rows, wanted = self._read(block, "asset_requests", names, span, share)
            parts.append(take(rows, wanted & ((rows["status"] != 200) | (rows["method"] != GET))))
        return joined(parts)

    def _requests(
        self, touching: Array, span: Span, reach: Span, share: tuple[int, int], outcome: Outcome
    ) -> Columns:
        """The requests within reach, less those whose agent already gives them away."""
        names = (*JUDGED_BY, *ACTION_FIELDS, *self._rules.details)
        parts, hours_with_agents, bots = [], [], self._settings.bots
        for block in touching.tolist():
            requests, wanted = self._read(block, "requests", names, reach, share)
            kinds, seconds = self._agents.of(requests["agent"]), requests["time"]
            hours = (seconds // HOUR)[kinds < crawlers.SILENT]
            hours_with_agents.append(hours[run_starts(hours)])
            if not bots.keep_bots:
                named = wanted & (kinds == crawlers.NAMED)
                outcome.drop(NAMED_BOT, requests["agent"], named & within(seconds, span))
                wanted &= ~named
            parts.append(take(requests, wanted))
        requests = joined(parts)
        if bots.keep_bots or "no_agent" in bots.skip_rules:
            return requests
        silent = self._agents.of(requests["agent"]) == crawlers.SILENT
        if not silent.any():
            return requests
        # Sending no agent says nothing where the server logs nobody's.
        known = distinct(np.concatenate(hours_with_agents)).astype(np.int64)
        hours, around = requests["time"][silent].astype(np.int64) // HOUR, NEIGHBOURHOOD // HOUR
        earliest = known.searchsorted(hours - around)
        silent[silent] = earliest < known.searchsorted(hours + around, "right")
        outcome.drop(BOT + "no_agent", requests["page"], silent & within(requests["time"], span))
        return take(requests, ~silent)
