"""What has been read: sources, known by their content, and the files last seen holding them."""

import os

import msgspec

from smds_cli.store.database import Store


class Unfinished(msgspec.Struct):
    """Marks a source that is just a last line with no newline. The whole line will replace it."""

    parent: int | None
    after_lines: int
    size: int
    digest: bytes


class StoredLog(msgspec.Struct):
    id: int
    key: bytes
    name: str
    first_second: int = -1
    lines: int = 0
    reasons: dict[str, int] = {}
    formats: list[str] = []
    settled: bool = False  # seen rotated or compressed, so it grows no more
    vanished: bool = False
    unfinished: Unfinished | None = None


class SeenFile(msgspec.Struct):
    """Only a hint, which lets a run skip a file or the part of it that is known."""

    source: int | None
    size: int
    digest: bytes
    lines: int = 0
    offset: int = 0
    offset_digest: bytes = b""
    header: str = ""


def sources(store: Store) -> list[StoredLog]:
    rows = store.sql.execute("select facts from sources order by id")
    return list(map(msgspec.json.Decoder(StoredLog).decode, (facts for (facts,) in rows)))


def new_source(store: Store, key: bytes, name: str) -> StoredLog:
    cursor = store.sql.execute("insert into sources (key, facts) values (?, '')", [key])
    record = StoredLog(cursor.lastrowid or 0, key, os.fsencode(name).decode(errors="replace"))
    save_source(store, record)
    return record


def save_source(store: Store, record: StoredLog) -> None:
    facts = msgspec.json.encode(record)
    store.sql.execute("update sources set facts = ? where id = ?", [facts, record.id])


def remove_source(store: Store, source: int) -> None:
    store.sql.execute("delete from sources where id = ?", [source])


def trail(store: Store, source: int) -> bytes:
    rows = store.sql.execute("select data from trails where source = ? order by rowid", [source])
    return b"".join(data for (data,) in rows)


def extend_trail(store: Store, source: int, data: bytes) -> None:
    store.sql.execute("insert into trails values (?, ?)", [source, data])


def files(store: Store) -> dict[str, SeenFile]:
    decode = msgspec.json.Decoder(SeenFile).decode
    rows = store.sql.execute("select path, facts from files")
    return {os.fsdecode(path): decode(facts) for path, facts in rows}


def save_file(store: Store, path: str, record: SeenFile) -> None:
    facts = msgspec.json.encode(record)
    store.sql.execute("replace into files values (?, ?)", [os.fsencode(path), facts])
