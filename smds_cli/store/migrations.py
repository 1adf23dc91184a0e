"""Brings a store of an earlier format up to date, one format at a time, all or nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np

from smds_cli.pages.masking import masked_agent
from smds_cli.pages.spelling import PageNamer, plain_name
from smds_cli.schema import HOST_MARK
from smds_cli.store.database import Store
from smds_cli.store.packing import pack_columns


def _to_format_2(store: Store) -> None:
    """Requests become named columns, beside senders and assets. Words' ids start at 2."""
    if store.sql.execute("select 1 from memos where kind = 'population'").fetchone():
        store.set_meta("profiled", {})
    for statement in _FORMAT_2.split(";"):
        store.sql.execute(statement)
    _rename_keys(store, "logs", {"fates": "reasons", "settled": "rotated"})
    _rename_keys(store, "files", {"source": "log"})
    reading = store.meta("reading", dict[str, Any]) or {}
    masked_page = partial(_masked_anew, PageNamer(tuple(reading.get("query_keys", ()))))
    query = "select field, first from words order by first desc"
    for field, first in store.sql.execute(query).fetchall():
        where = "where field = ? and first = ?"
        [[data]] = store.sql.execute(f"select data from words {where}", [field, first])
        mask = masked_agent if field == "agent" else masked_page
        data = store.pack(list(map(mask, store.unpack(data, list[str]))))
        store.sql.execute(
            f"update words set first = first + 2, data = ? {where}", [data, field, first]
        )
    for (block,) in store.sql.execute("select id from old_blocks order by id").fetchall():
        query = "select source, first, last, count, data from old_blocks where id = ?"
        [(*figures, data)] = store.sql.execute(query, [block])
        store.sql.execute("delete from old_blocks where id = ?", [block])  # frees its room
        row = [block, *figures, *_split_block(store, data)]
        store.sql.execute("insert into blocks values (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    store.sql.execute("drop table old_blocks")


_FORMAT_2 = """
    delete from memos;
    delete from slices;
    alter table sources rename to logs;
    alter table logs rename column facts to record;
    alter table files rename column facts to record;
    drop index trails_by_source;
    alter table trails rename to line_hashes;
    alter table line_hashes rename column source to log;
    create index line_hashes_by_log on line_hashes (log);
    alter table words rename column kind to field;
    alter table blocks rename to old_blocks;
    create table blocks (
        id integer primary key autoincrement, log integer not null, first integer not null,
        last integer not null, count integer not null, senders blob not null,
        requests blob not null, asset_requests blob not null, marks blob not null
    );
    create index blocks_by_log on blocks (log);
    create table forgotten (hour integer primary key, requests integer not null)
"""
_FORMAT_1_COLUMNS = {
    "time": "<u4",
    "millis": "<u2",
    "visitor": "<u8",
    "page": "<u4",
    "agent": "<u4",
    "method": "u1",
    "status": "<u2",
}


def _masked_anew(namer: PageNamer, word: str) -> str:
    """Gives a stored page today's name. Format 1 kept the whole query in an event's name."""
    host, mark, page = word.rpartition(HOST_MARK)
    if "/" in page:
        return host + mark + plain_name(page.encode())
    return host + mark + namer.name(page.encode(), is_event=True).page


def _rename_keys(store: Store, table: str, new_keys: dict[str, str]) -> None:
    for row, text in store.sql.execute(f"select rowid, record from {table}").fetchall():
        record = {new_keys.get(key, key): item for key, item in msgspec.json.decode(text).items()}
        query = f"update {table} set record = ? where rowid = ?"
        store.sql.execute(query, [msgspec.json.encode(record), row])


def _split_block(store: Store, data: bytes) -> list[bytes]:
    parts = zip(_FORMAT_1_COLUMNS.items(), store.unpack(data, list[memoryview]), strict=True)
    requests = {name: np.frombuffer(part, kind) for (name, kind), part in parts}
    visitors, agents = requests.pop("visitor"), requests.pop("agent")
    pairs = np.unique(visitors, return_inverse=True)[1] << 32 | agents
    _, firsts, numbers = np.unique(pairs, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # numbered as they appear, senders pack far better
    senders = {"visitor": visitors[firsts[order]], "agent": agents[firsts[order]] + 2}
    requests |= {"sender": np.argsort(order)[numbers], "page": requests["page"] + 2}
    nothing = {"time": np.empty(0, np.uint32)}
    return [pack_columns(store, columns) for columns in (senders, requests, nothing, nothing)]


MIGRATIONS: tuple[Callable[[Store], None], ...] = (_to_format_2,)
"""In order: the first starts from format 1."""
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(store: Store) -> None:
    """One transaction holds every step, so a run that is killed leaves the old format whole."""
    [[version]] = store.sql.execute("pragma user_version")
    if version < FORMAT_VERSION:
        for migration in MIGRATIONS[version - 1 :]:
            migration(store)
        store.sql.execute(f"pragma user_version = {FORMAT_VERSION}")
        store.scrub_on_commit()
        store.commit()
