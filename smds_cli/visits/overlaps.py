"""The stored lines of the times that several logs cover, in pieces that fit in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import DAY, Span
from smds_cli.facts import TABLES, Table, complete, joined
from smds_cli.model import Array, Columns, offsets_of, take, within
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store

LINES_AT_ONCE = 500_000
SHORTEST_PIECE = DAY >> 7
QUIET_SECONDS = 5
"""The lines so far around an overlap are read too: they show which requests are common."""


class Log(NamedTuple):
    """A stored log, with its unfinished last line."""

    first: int
    last: int
    opens: int  # before `first` if its start is stored as that of another log
    lines: int
    requests: int
    place: int  # in the order of the store's index

    @property
    def precedence(self) -> tuple[int, int]:
        """Of two that are equally rich, the longer has more of each second's true order."""
        return -self.lines, self.place


class Overlaps:
    def __init__(self, store: Store) -> None:
        self._store, index = store, blocks.index(store)
        records = {record.id: record for record in logs.stored_logs(store)}
        index = index._replace(
            logs=np.array([records[log].whole for log in index.logs.tolist()], np.int64)
        )
        self.logs: dict[int, Log] = {}
        for _, log, first, last, count in zip(*(column.tolist() for column in index), strict=True):
            record = records[log]
            known = self.logs.get(log) or Log(
                first, last, record.first_second, record.lines, 0, len(self.logs)
            )
            self.logs[log] = known._replace(
                first=min(first, known.first),
                last=max(last, known.last),
                requests=known.requests + count,
            )
        # With both in order, two logs are open from each start until the end before it.
        starts = np.sort([log.first for log in self.logs.values()])[1:]
        ends = np.sort([log.last for log in self.logs.values()])[:-1]
        self._starts = starts[starts <= ends] - QUIET_SECONDS
        self._ends = ends[starts <= ends] + QUIET_SECONDS
        shared = np.flatnonzero(self._reach(index.firsts, index.lasts))
        # A request's holders then stand in the order in which they give way.
        ranks = [self.logs[log].precedence for log in index.logs[shared].tolist()]
        shared = shared[sorted(range(len(ranks)), key=ranks.__getitem__)]
        self.index = blocks.Index(*(column[shared] for column in index))

    def _reach(self, firsts: Array, lasts: Array) -> Array:
        return self._starts.searchsorted(lasts, "right") > self._ends.searchsorted(firsts)

    def state(self, span: Span) -> object:
        """All that decides which lines this span has, and over what time their logs overlap."""
        index, (first, stop) = self.index, span
        bounds = [self.logs[log][:2] for log in index.logs[index.touching(*span)].tolist()]
        zones = np.stack([self._starts, self._ends], 1)[
            (self._starts < stop) & (self._ends >= first)
        ]
        clipped = [np.clip(some, first, stop).tolist() for some in (bounds, zones)]
        return span, index.ids[index.touching(*span)].tolist(), clipped

    def pieces(self, span: Span) -> Iterator[Span]:
        """Runs of whole days. A day is halved only if it is too large by itself."""
        lines = np.zeros(-((span[0] - span[1]) // SHORTEST_PIECE), np.int64)
        for table in TABLES:
            for rows in self._parts(table, ("time", "loads"), span):
                which = (rows["time"] - span[0]) // SHORTEST_PIECE
                np.add.at(lines, which, np.maximum(rows["loads"], 1))
        before = offsets_of(lines)

        def cut(first: int, stop: int) -> Iterator[Span]:
            start, end = (before[(at - span[0]) // SHORTEST_PIECE] for at in (first, stop))
            if end - start > LINES_AT_ONCE and stop - first > SHORTEST_PIECE:
                middle = first + ((stop - first) // DAY // 2 * DAY or (stop - first) // 2)
                yield from (*cut(first, middle), *cut(middle, stop))
            elif end > start:
                yield first, stop

        return cut(*span)

    def read(self, table: Table, names: tuple[str, ...], piece: Span) -> Columns:
        """The rows by log, each with its `log`, `block`, `row`, and the start of its `stretch`."""
        nothing = dict.fromkeys(("log", "block", "row"), np.empty(0, np.int64))
        rows = joined([complete({}, names, 0) | nothing, *self._parts(table, names, piece)])
        rows["time"] = rows["time"].astype(np.int64)
        return rows | {"stretch": np.maximum(rows["time"] // DAY * DAY, piece[0])}

    def _parts(self, table: Table, names: tuple[str, ...], span: Span) -> Iterator[Columns]:
        for place in self.index.touching(*span).tolist():
            block, log = self.index.ids[place], self.index.logs[place]
            rows = blocks.read(self._store, block, table, names)
            times = rows["time"]
            chosen = np.flatnonzero(within(times, span) & self._reach(times, times))
            labels = {"log": np.full(len(chosen), log), "block": np.full(len(chosen), block)}
            yield take(rows, chosen) | labels | {"row": chosen}
