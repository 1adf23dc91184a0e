"""Cleans the store one slice of time after another, from the last one that still holds.

Each slice holds the visits that are over by its end, and hands the others' rows to the next.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise

import msgspec
import numpy as np

from smds_cli.config.clock import DAY, END_OF_TIME, HOUR, Span
from smds_cli.facts import joined
from smds_cli.model import Columns, distinct, offsets_of, row_count, take, within
from smds_cli.store import cache
from smds_cli.store.blocks import BLOCK_COST
from smds_cli.store.database import Store
from smds_cli.store.packing import PackedColumns, pack_columns
from smds_cli.visits import cleaning, crawlers, roles, rows
from smds_cli.visits.bots import NEIGHBOURHOOD
from smds_cli.visits.cleaning import Cleaned
from smds_cli.visits.headers import HEADER_FIELDS, Headers
from smds_cli.visits.lines import WHOLE, Lines, Share
from smds_cli.visits.linking import link
from smds_cli.visits.outcome import MACHINE_TYPES, Outcome
from smds_cli.visits.spool import Spool
from smds_cli.visits.told import Context
from smds_cli.workers import Queue

ROWS_PER_MB = 250
SAMPLED = 64
FOR_EVER = 2 * END_OF_TIME
_ROW_TYPES = roles.TYPES | rows.FOUND


class Summary(msgspec.Struct):
    dropped: dict[str, int]
    views_lost: dict[str, int]
    basis: bytes  # the key of what the site model and the repeats said of its time


def read_slices(store: Store, threads: Executor, *, views: bool = True) -> Iterator[Cleaned]:
    """The next one is unpacked meanwhile. Without `views`, only the visits are."""
    unpacking = (
        threads.submit(_unpacked, store, cache.slice_data(store, first), views)
        for first, _ in cache.slice_spans(store)
    )
    current = next(unpacking, None)
    while current:
        unpacked, current = current, next(unpacking, None)
        yield unpacked.result()


def _unpacked(store: Store, data: bytes, views: bool) -> Cleaned:
    parts = zip(_parts(data), cleaning.TYPES, (views, True, views), strict=False)
    return Cleaned(
        *(
            PackedColumns(store, part).columns(types) if wanted else {}
            for part, types, wanted in parts
        )
    )


def read_machines(store: Store) -> Iterator[Columns]:
    """The lines that cleaning blamed on machines with no name."""
    for first, _ in cache.slice_spans(store):
        *_, machines, _carried = _parts(cache.slice_data(store, first))
        yield PackedColumns(store, machines).columns(MACHINE_TYPES)


def _parts(data: bytes) -> list[memoryview]:
    return msgspec.msgpack.decode(data, type=list[memoryview])


class Cleaner:
    def __init__(self, store: Store, context: Context, lines: Lines, outcome: Outcome) -> None:
        """Examples go to `outcome` at once; counts are kept with their slices."""
        self._store, self._context, self._lines, self._outcome = store, context, lines, outcome
        self._margin = NEIGHBOURHOOD + HOUR + 2 * context.timeout
        self._rows = ROWS_PER_MB * min(context.settings.memory_mb, 1024)
        self._headers = Headers(store)
        self._carried = {name: np.empty(0, kind) for name, kind in _ROW_TYPES.items()}

    def run(self, threads: Executor) -> None:
        settings, store, index = self._context.settings, self._store, self._lines.index
        # Examples are not stored.
        if self._outcome.explain:
            cache.drop_slices(store)
        shaping = (settings.pages, settings.site, settings.bots, self._context.timeout)
        cache.use_slices_for(store, cache.key_of(*shaping))
        queue = Queue(threads, ahead=1)
        for span in self._spans_from(self._resume()):
            size = int(index.counts[index.touching(*self._reach(span))].sum())
            outcome = Outcome(self._outcome.explain, self._outcome.watched)
            if (shares := 1 + size // (5 * self._rows)) > 1:
                queue.finish()
                self._clean(span, outcome, self._in_pieces(span, shares, outcome))
            else:
                then = partial(self._clean_whole, span, outcome)
                queue.submit(
                    then, roles.cast, self._read(span, WHOLE, outcome), span, self._context, outcome
                )
        queue.finish()

    def _reach(self, span: Span) -> Span:
        return span[0] - self._margin, span[1] + self._margin

    def _basis(self, span: Span) -> bytes:
        reach = self._reach(span)
        return self._context.site.key_for(reach) + self._lines.repeats_in(reach)

    def _resume(self) -> int:
        """Keeps the slices that hold from the start on, and returns where they end."""
        store, until, last = self._store, 0, None
        summaries = list(cache.slice_summaries(store, Summary))
        for span, summary in zip(cache.slice_spans(store), summaries, strict=True):
            if span[0] != until or summary.basis != self._basis(span):
                break
            last, until = span
        cache.drop_slices(store, until)
        if last is not None:
            packed = PackedColumns(store, _parts(cache.slice_data(store, last))[-1])
            self._carried = packed.columns(_ROW_TYPES)
            self._context.urls.learn(self._carried)
        return until

    def _spans_from(self, first: int) -> Iterator[Span]:
        index = self._lines.index
        if first == FOR_EVER:
            return
        if len(touching := index.touching(first, FOR_EVER)):
            start, stop = max(first, int(index.firsts.min())), int(index.lasts.max()) + 1
            size = 0
            for block in touching[np.argsort(index.lasts[touching])].tolist():
                size += int(index.counts[block]) + BLOCK_COST
                cut = int(index.lasts[block]) + 1
                if size >= self._rows and start + 2 * self._margin <= cut < stop:
                    yield first, cut
                    first, start, size = cut, cut, 0
            # The next run's lines will outdate the newest slice, so a large one is kept short.
            recent = stop // DAY * DAY - self._margin - HOUR
            if self._store.lasting and 4 * size > self._rows and start < recent:
                yield first, recent
                first = recent
        yield first, FOR_EVER

    def _read(self, span: Span, share: Share, outcome: Outcome) -> list[Columns]:
        names, lines = (*roles.OF_REQUESTS, *HEADER_FIELDS), self._lines
        requests, named = lines.read("requests", names, self._reach(span), share)
        outcome.drop_named(take(named, within(named["time"], span)))
        tables = [
            self._headers.folded(self._with_agents(requests, span, outcome)),
            self._headers.folded(lines.read("asset_requests", names, span, share)[0]),
            lines.read("marks", (*roles.OF_MARKS, "loads"), span, share)[0],
        ]
        for table in tables:
            self._context.urls.learn_kinds(table["referrer"], self._context.site.own_digests)
        return tables

    def _with_agents(self, requests: Columns, span: Span, outcome: Outcome) -> Columns:
        """Sending no agent says nothing where the server logs nobody's."""
        bots, kinds = self._context.settings.bots, self._context.urls.agent_kinds
        silent = kinds.values[requests["agent"]] == crawlers.SILENT
        if bots.keep_bots or "no_agent" in bots.skip_rules or not silent.any():
            return requests
        known = self._lines.hours_with_agents(self._reach(span))
        hours, around = requests["time"][silent].astype(np.int64) // HOUR, NEIGHBOURHOOD // HOUR
        silent[silent] = known.searchsorted(hours - around) < known.searchsorted(
            hours + around, "right"
        )
        outcome.blame("no_agent", requests, silent & within(requests["time"], span))
        return take(requests, ~silent)

    def _in_pieces(
        self, span: Span, shares: int, outcome: Outcome
    ) -> Iterator[tuple[Columns, int]]:
        """A slice too big for memory: judged in shares of the visitors, then linked in order."""
        spool, lengths = Spool(roles.TYPES | {"order": "<i8"}, 0), []
        for number in range(shares):
            cast = roles.cast(
                self._read(span, (number, shares), outcome), span, self._context, outcome
            )
            spool.append({"order": np.zeros(row_count(cast), np.int64)} | cast)
            lengths.append(row_count(cast))
        table, bounds = spool.columns(), offsets_of(lengths).tolist()
        sample = np.sort(table["time"][::SAMPLED])
        stops = [*distinct(sample[:: 1 + self._rows // SAMPLED])[1:].tolist(), span[1]]
        parts = [take(table, slice(*ends)) for ends in pairwise(bounds)]
        for first, stop in pairwise([span[0], *stops]):
            piece = joined([take(p, slice(*p["time"].searchsorted([first, stop]))) for p in parts])
            yield take(piece, np.lexsort((piece.pop("order"), piece["time"]))), stop

    def _clean_whole(self, span: Span, outcome: Outcome, table: Columns) -> None:
        self._clean(span, outcome, [(table, span[1])])

    def _clean(self, span: Span, outcome: Outcome, pieces: Iterable[tuple[Columns, int]]) -> None:
        """Each piece comes with the second at which the next starts."""
        parts, visits, timeout = [], 0, self._context.timeout
        for new, next_second in pieces:
            blank = {name: np.empty(row_count(new), kind) for name, kind in rows.FOUND.items()}
            table = joined([self._carried, new | blank])
            link(table, row_count(self._carried), timeout)
            done, needed = rows.split(table, next_second, timeout)
            self._carried = rows.part(table, needed | ~done & cleaning.is_accounted(table))
            parts.append(cleaned := cleaning.clean(table, done, self._context, outcome))
            cleaned.actions["visit"][cleaned.actions["visit"] >= 0] += visits
            visits += row_count(cleaned.visits)
        self._outcome.add_examples(outcome)
        tables = [*map(joined, zip(*parts, strict=True)), outcome.machine_lines(), self._carried]
        data = msgspec.msgpack.encode([pack_columns(self._store, some) for some in tables])
        summary = Summary(+outcome.dropped, +outcome.views_lost, self._basis(span))
        cache.add_slice(self._store, span, self._margin, summary, data)
