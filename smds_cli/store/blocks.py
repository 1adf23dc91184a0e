"""The stored requests: blocks of columns, and the page and agent names that they refer to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from smds_cli.model import Array, distinct
from smds_cli.schema import REQUEST_TYPES, Requests
from smds_cli.store import logs
from smds_cli.store.database import Store

Kind = Literal["page", "agent"]

WEEK = 7 * 86400
WORDS_PER_ROW = 8192
SHORT_RUN = 4096


def pack_columns(store: Store, columns: Iterable[Array]) -> bytes:
    return store.pack([np.ascontiguousarray(column).data for column in columns])


def unpack_columns(store: Store, data: bytes, types: Sequence[str]) -> list[Array]:
    columns = store.unpack(data, list[memoryview])
    return [np.frombuffer(column, kind) for column, kind in zip(columns, types, strict=True)]


class Index(NamedTuple):
    """One entry per block, in the order that breaks ties between requests of one second."""

    ids: Array
    sources: Array
    firsts: Array
    lasts: Array
    counts: Array

    def touching(self, first: int, stop: int) -> Array:
        return np.flatnonzero((self.firsts < stop) & (self.lasts >= first))


def index(store: Store) -> Index:
    """A file's own order comes first; between files, the one that starts earlier."""
    records = {record.id: record for record in logs.sources(store)}

    def place(row: tuple[int, ...]) -> tuple[int, bytes, int, int]:
        record = records[row[1]]
        if record.unfinished and record.unfinished.parent:
            record = records[record.unfinished.parent]
        return record.first_second, record.key, row[1], row[0]

    rows = sorted(store.sql.execute("select id, source, first, last, count from blocks"), key=place)
    return Index(*np.array(rows, np.int64).reshape(-1, 5).T)


def add(store: Store, source: int, requests: Requests) -> None:
    """Blocks are kept short in time, so that reading one period does not mean reading all."""
    if not len(requests.seconds):
        return
    parts = [requests]
    if np.ptp(requests.seconds) > 4 * WEEK and len(requests.seconds) > SHORT_RUN:
        weeks = (requests.seconds // WEEK).astype(np.uint16)
        order = np.argsort(weeks, kind="stable")
        parts = [
            requests.take(rows)
            for rows in np.split(order, np.flatnonzero(np.diff(weeks[order])) + 1)
        ]
    for part in parts:
        first, last = int(part.seconds.min()), int(part.seconds.max())
        store.sql.execute(
            "insert into blocks (source, first, last, count, data) values (?, ?, ?, ?, ?)",
            [source, first, last, len(part.seconds), pack_columns(store, part)],
        )
        _outdate(store, first, last)


def remove(store: Store, source: int) -> None:
    spans = store.sql.execute("select first, last from blocks where source = ?", [source])
    for first, last in spans.fetchall():
        _outdate(store, first, last)
    store.sql.execute("delete from blocks where source = ?", [source])


def _outdate(store: Store, first: int, last: int) -> None:
    query = "delete from slices where first - margin <= ? and stop + margin > ?"
    store.sql.execute(query, [last, first])


def read(store: Store, block: int) -> Requests:
    [[data]] = store.sql.execute("select data from blocks where id = ?", [int(block)])
    return Requests(*unpack_columns(store, data, REQUEST_TYPES))


def word_count(store: Store, kind: Kind) -> int:
    query = "select coalesce(max(first + count), 0) from words where kind = ?"
    return int(store.sql.execute(query, [kind]).fetchone()[0])


def words(store: Store, kind: Kind, ids: Array) -> Iterator[str]:
    """The words with these ids, which ascend."""
    query = "select first from words where kind = ? order by first"
    firsts = np.array([first for (first,) in store.sql.execute(query, [kind])], np.int64)
    rows = np.searchsorted(firsts, ids, side="right") - 1
    for row in distinct(rows).tolist():
        some = _words_from(store, kind, int(firsts[row]))
        wanted = ids[np.searchsorted(rows, row) : np.searchsorted(rows, row, side="right")]
        yield from map(some.__getitem__, (wanted - firsts[row]).tolist())


def _words_from(store: Store, kind: Kind, first: int) -> list[str]:
    [[data]] = store.sql.execute(
        "select data from words where kind = ? and first = ?", [kind, first]
    )
    return store.unpack(data, list[str])


class Vocabulary:
    """Gives each word an id. Past `most` words it forgets, and a word may get a second id."""

    def __init__(self, store: Store, kind: Kind, most: int) -> None:
        self._store, self._kind, self._most = store, kind, most
        self._saved = word_count(store, kind)
        known = np.arange(max(0, self._saved - most // 2), self._saved)
        self._ids = dict(zip(words(store, kind, known), known.tolist(), strict=True))
        self._new: list[str] = []

    def id_of(self, word: str) -> int:
        found = self._ids.get(word)
        if found is None:
            if len(self._new) >= WORDS_PER_ROW:
                self.save()
            found = self._ids[word] = self._saved + len(self._new)
            self._new.append(word)
        return found

    def save(self) -> None:
        if self._new:
            row = [self._kind, self._saved, len(self._new), self._store.pack(self._new)]
            self._store.sql.execute("insert into words values (?, ?, ?, ?)", row)
            self._saved, self._new = self._saved + len(self._new), []
        if len(self._ids) > self._most:
            self._ids.clear()
