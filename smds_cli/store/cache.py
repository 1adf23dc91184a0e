"""Finished work, kept so that the next run need not repeat it."""

import hashlib
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from smds_cli.crawler_list import list_path
from smds_cli.store.database import Store

RESULT, SELECTED_RESULT = "result", "selected result"
"""Kept apart, so that questions about a part of the history never push out the whole's answers."""


def key_of(*parts: Any) -> bytes:
    """A key for work that depends on these parts, and on this very build of smds."""
    encoded = msgspec.msgpack.encode(parts, order="deterministic")
    return hashlib.sha256(_build() + encoded).digest()[:20]


@cache
def _build() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*.*")):
        if path.suffix in (".py", ".toml"):
            digest.update(path.read_bytes())
    digest.update(list_path().read_bytes())
    return digest.digest()


def recall[Value](store: Store, kind: str, key: bytes, value_type: type[Value]) -> Value | None:
    query = "select data from memos where kind = ? and key = ?"
    row = store.sql.execute(query, [kind, key]).fetchone()
    return store.unpack(row[0], value_type) if row else None


def remember(store: Store, kind: str, key: bytes, value: Any) -> None:
    store.sql.execute("replace into memos values (?, ?, ?)", [kind, key, store.pack(value)])


def keys(store: Store, kind: str) -> list[bytes]:
    """Oldest first."""
    rows = store.sql.execute("select key from memos where kind = ? order by rowid", [kind])
    return [key for (key,) in rows]


def keep_only(store: Store, kind: str, wanted: Collection[bytes]) -> None:
    stale = [(kind, key) for key in set(keys(store, kind)).difference(wanted)]
    store.sql.executemany("delete from memos where kind = ? and key = ?", stale)


def drop_results(store: Store) -> None:
    store.sql.execute("delete from memos where kind in (?, ?)", [RESULT, SELECTED_RESULT])


def drop_memos(store: Store) -> None:
    store.sql.execute("delete from memos")


def outdate_slices(store: Store, first: int, last: int) -> None:
    """Drops the slices whose verdicts could rest on a request in this time."""
    query = "delete from slices where first - margin <= ? and stop + margin > ?"
    store.sql.execute(query, [last, first])


def use_slices_for(store: Store, key: bytes) -> None:
    """Slices cleaned under other settings are dropped, never mixed with new ones."""
    if store.meta("slices", bytes) != key:
        drop_slices(store)
        store.set_meta("slices", key)


def drop_slices(store: Store, first: int = 0) -> None:
    store.sql.execute("delete from slices where first >= ?", [first])


def slice_spans(store: Store) -> list[tuple[int, int]]:
    return store.sql.execute("select first, stop from slices order by first").fetchall()


def add_slice(store: Store, span: tuple[int, int], margin: int, summary: Any, data: bytes) -> None:
    row = [*span, margin, store.pack(summary), data]
    store.sql.execute("insert into slices values (?, ?, ?, ?, ?)", row)


def slice_summaries[Value](store: Store, summary_type: type[Value]) -> Iterator[Value]:
    for (summary,) in store.sql.execute("select summary from slices order by first"):
        yield store.unpack(summary, summary_type)


def slice_data(store: Store, first: int) -> bytes:
    [[data]] = store.sql.execute("select data from slices where first = ?", [first])
    return bytes(data)
