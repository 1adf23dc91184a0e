"""An open store: its transaction, its few single values, and how values are packed."""

import sqlite3
from compression import zstd
from pathlib import Path
from typing import Any

import msgspec

FILE_NAME = "store.sqlite"
_PACKED = b"z"
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


class Store:
    """All work is inside one transaction, which `commit` ends and begins anew."""

    def __init__(self, connection: sqlite3.Connection, folder: Path | None) -> None:
        self.sql, self.folder = connection, folder

    @property
    def lasting(self) -> bool:
        return self.folder is not None

    def size(self) -> int:
        return (self.folder / FILE_NAME).stat().st_size if self.folder else 0

    def commit(self) -> None:
        self.sql.execute("commit")
        if self.lasting and self.meta("scrub", bool):
            self.sql.execute("vacuum")
            self.sql.execute("delete from meta where name = 'scrub'")
        self.sql.execute("begin")

    def scrub_on_commit(self) -> None:
        """Deleted rows linger until the file is rewritten. If this run dies, the next does it."""
        self.set_meta("scrub", True)

    def pack(self, value: Any) -> bytes:
        """A temporary store is not worth compressing."""
        data = msgspec.msgpack.encode(value)
        if not self.lasting:
            return data
        return _PACKED + zstd.compress(data, options=_OPTIONS)

    def unpack[Value](self, data: bytes | memoryview, kind: type[Value]) -> Value:
        body = zstd.decompress(memoryview(data)[len(_PACKED) :]) if self.lasting else data
        return msgspec.msgpack.decode(body, type=kind)

    def meta[Value](self, name: str, kind: type[Value]) -> Value | None:
        row = self.sql.execute("select value from meta where name = ?", [name]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else None

    def set_meta(self, name: str, value: Any) -> None:
        self.sql.execute("replace into meta values (?, ?)", [name, msgspec.json.encode(value)])

    def secret(self) -> bytes:
        secret = self.meta("secret", bytes)
        if secret is None:
            raise sqlite3.DatabaseError("its secret is missing")
        return secret
