"""What has been read: logs, known by their content, and the files last seen holding them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from smds_cli.reporter import storable
from smds_cli.store.database import Store


class Unfinished(msgspec.Struct):
    """Marks a log that is just a last line with no newline. The whole line will replace it."""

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
    rotated: bool = False  # seen rotated or compressed, so it grows no more
    vanished: bool = False
    unfinished: Unfinished | None = None
    reading: int = 0  # how often the format had changed when it was read
    recent: list[int] = []  # the last two times, if its stamps name no zone
    missed_in_a_row: int = 0  # its last lines, if they look like requests but were not read

    @property
    def whole(self) -> int:
        """Its id or, for an unfinished line, that of the log which it ends."""
        return (self.unfinished and self.unfinished.parent) or self.id


class SeenFile(msgspec.Struct):
    """Only a hint, which lets a run skip a file or the part of it that is known."""

    log: int | None
    size: int
    digest: bytes
    lines: int = 0
    offset: int = 0
    offset_digest: bytes = b""
    header: str = ""
    reading: int = 0
    is_no_log: bool = False
    damaged: bytes = b""  # the digest of all of it, if it is


def stored_logs(store: Store) -> list[StoredLog]:
    rows = store.sql.execute("select record from logs order by id")
    return list(map(msgspec.json.Decoder(StoredLog).decode, (text for (text,) in rows)))


def line_counts(records: Iterable[StoredLog]) -> Counter[str]:
    """All lines read, by reason. Those under `request` are stored, and yet to be judged."""
    total: Counter[str] = Counter()
    for record in records:
        total.update(record.reasons)
    return total


def readable(reasons: Mapping[str, int]) -> int:
    """The lines that were in a known format."""
    names = ("request", "asset", "not_a_request", "ignored_client", "forgotten")
    return sum(reasons.get(name, 0) for name in names)


def new_log(store: Store, key: bytes, name: str) -> StoredLog:
    cursor = store.sql.execute("insert into logs (key, record) values (?, '')", [key])
    record = StoredLog(cursor.lastrowid or 0, key, storable(name))
    save_log(store, record)
    return record


def save_log(store: Store, record: StoredLog) -> None:
    text = msgspec.json.encode(record)
    store.sql.execute("update logs set record = ? where id = ?", [text, record.id])


def remove_log(store: Store, log: int) -> None:
    cut_line_hashes(store, log, 0)
    store.sql.execute("delete from logs where id = ?", [log])


def line_hashes(store: Store, log: int) -> bytes:
    rows = store.sql.execute("select data from line_hashes where log = ? order by rowid", [log])
    return b"".join(data for (data,) in rows)


def add_line_hashes(store: Store, log: int, data: bytes) -> None:
    store.sql.execute("insert into line_hashes values (?, ?)", [log, data])


def cut_line_hashes(store: Store, log: int, lines: int) -> None:
    kept = line_hashes(store, log)[: 2 * lines] if lines else b""
    store.sql.execute("delete from line_hashes where log = ?", [log])
    if kept:
        add_line_hashes(store, log, kept)


def files(store: Store) -> dict[str, SeenFile]:
    decode = msgspec.json.Decoder(SeenFile).decode
    rows = store.sql.execute("select path, record from files")
    return {os.fsdecode(path): decode(text) for path, text in rows}


def save_file(store: Store, path: str, record: SeenFile) -> None:
    text = msgspec.json.encode(record)
    store.sql.execute("replace into files values (?, ?)", [os.fsencode(path), text])
