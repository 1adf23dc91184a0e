"""The stored facts, in blocks that each hold a stretch of one log."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import DAY, Span
from smds_cli.facts import TABLES, Facts, Table
from smds_cli.model import Array, Columns, distinct, row_count
from smds_cli.schema import FIELDS
from smds_cli.store import cache, logs
from smds_cli.store.database import Store
from smds_cli.store.packing import PackedColumns, pack_columns

WEEK = 7 * DAY
SHORT_RUN = 4096
REQUESTS_AT_ONCE = 100_000
BLOCK_COST = 200
"""Opening a block takes about as long as judging so many requests."""


class Index(NamedTuple):
    """One entry per block, in the order that breaks ties between requests of one second."""

    ids: Array
    logs: Array
    firsts: Array
    lasts: Array
    counts: Array  # of requests

    def touching(self, first: int, stop: int) -> Array:
        return np.flatnonzero((self.firsts < stop) & (self.lasts >= first))

    def spans(self) -> Iterator[Span]:
        """Stretches of whole days that cover the blocks. New lines change only the last one."""
        if not len(self.ids):
            return
        first, stop, rows = int(self.firsts.min()) // DAY * DAY, 0, 0
        for block in np.argsort(self.lasts, kind="stable").tolist():
            end = (int(self.lasts[block]) // DAY + 1) * DAY
            if rows >= REQUESTS_AT_ONCE and end > stop:
                yield first, stop
                first, rows = stop, 0
            stop, rows = end, rows + int(self.counts[block]) + BLOCK_COST
        yield first, stop


def index(store: Store) -> Index:
    """A file's own order comes first; between files, the one that starts earlier."""
    records = {record.id: record for record in logs.stored_logs(store)}

    def place(row: tuple[int, ...]) -> tuple[int, bytes, int, int]:
        record = records[records[row[1]].whole]
        return record.first_second, record.key, row[1], row[0]

    rows = sorted(store.sql.execute("select id, log, first, last, count from blocks"), key=place)
    return Index(*np.array(rows, np.int64).reshape(-1, 5).T)


def add(store: Store, log: int, facts: Facts) -> None:
    """Blocks are kept short in time, so that reading one period does not mean reading all."""
    times = facts.times()
    if len(times) <= SHORT_RUN or np.ptp(times) <= 4 * WEEK:
        put(store, log, facts)
        return
    weeks = {table: rows["time"] // WEEK for table, rows in facts.tables.items()}
    orders = {table: np.argsort(some, kind="stable") for table, some in weeks.items()}
    bounds = distinct(times // WEEK)[1:]
    pieces = [np.split(orders[t], weeks[t][orders[t]].searchsorted(bounds)) for t in TABLES]
    for rows in zip(*pieces, strict=True):
        put(store, log, facts.part(dict(zip(TABLES, rows, strict=True))))


def put(store: Store, log: int, facts: Facts, block: int | None = None) -> None:
    """Stores one block. With the id of one that was removed, it takes that one's place in order."""
    if not len(times := facts.times()):
        return
    first, last = int(times.min()), int(times.max())
    tables = [facts.senders, *(facts.tables[table] for table in TABLES)]
    store.sql.execute(
        f"insert into blocks (id, log, first, last, count, senders, {', '.join(TABLES)}) "
        "values (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(block, log, first, last, row_count(facts.tables["requests"])),
            *(pack_columns(store, columns) for columns in tables),
        ],
    )
    cache.outdate_slices(store, first, last)


def remove(store: Store, blocks: Iterable[int]) -> None:
    for block in blocks:
        [span] = store.sql.execute("select first, last from blocks where id = ?", [block])
        cache.outdate_slices(store, *span)
        store.sql.execute("delete from blocks where id = ?", [block])


def of_log(store: Store, log: int) -> list[int]:
    return [block for (block,) in store.sql.execute("select id from blocks where log = ?", [log])]


def read(store: Store, block: int, table: Table, names: Iterable[str]) -> Columns:
    """These fields of a table's rows, their senders' fields among them."""
    rows, names = _packed(store, block, table), list(names)
    columns = _columns(rows, (name for name in names if not FIELDS[name].of_sender))
    if of_senders := [name for name in names if FIELDS[name].of_sender]:
        numbers = rows.column("sender", "intp")
        senders = _columns(_packed(store, block, "senders"), of_senders)
        columns |= {name: values.take(numbers) for name, values in senders.items()}
    return columns


def read_facts(store: Store, block: int) -> Facts:
    def whole(table: str, *needed: str) -> Columns:
        packed = _packed(store, block, table)
        return _columns(packed, sorted({*needed, *packed.names()} & FIELDS.keys()))

    tables = {table: whole(table, "time", "sender") for table in TABLES}
    tables["marks"].setdefault("loads", np.empty(0, np.uint32))
    return Facts(whole("senders"), tables)


def _packed(store: Store, block: int, table: str) -> PackedColumns:
    [[data]] = store.sql.execute(f"select {table} from blocks where id = ?", [int(block)])
    return PackedColumns(store, data)


def _columns(packed: PackedColumns, names: Iterable[str]) -> Columns:
    return {
        name: packed.column(name, FIELDS[name].stored_as, FIELDS[name].default) for name in names
    }
