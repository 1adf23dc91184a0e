"""The stored last lines that had no newline, by the place where they stand."""

import hashlib
from collections import defaultdict

from smds_cli.store.logs import StoredLog
lazy from smds_cli.read.chunks import Chunk

Place = tuple[bytes | None, int]
"""The key of a log, or None for a file's first line, and how many lines come before."""


class UnfinishedLines:
    def __init__(self) -> None:
        self._at: dict[Place, dict[int, dict[bytes, StoredLog]]] = defaultdict(dict)  # by size
        self._slots: dict[int, tuple[dict[bytes, StoredLog], bytes]] = {}

    def add(self, key: bytes | None, record: StoredLog) -> None:
        assert record.unfinished
        line = record.unfinished
        alike = self._at[key, line.after_lines].setdefault(line.size, {})
        alike[line.digest], self._slots[record.id] = record, (alike, line.digest)

    def discard(self, record: StoredLog) -> None:
        alike, digest = self._slots.pop(record.id, ({}, b""))
        alike.pop(digest, None)

    def finished_by(self, place: Place, chunk: Chunk) -> list[StoredLog]:
        """Those that the text at this place starts with."""
        sizes = self._at.get(place, {})
        # A table's cells are read in another order, so its unfinished row starts no later one.
        if place[0] is not None and chunk.table is not None:
            return [record for alike in sizes.values() for record in alike.values()]
        found = (alike.get(digest_of(chunk.head(size))) for size, alike in sizes.items())
        return list(filter(None, found))

    def has(self, place: Place, text: bytes) -> bool:
        """True if this unfinished line, or more of it, is stored."""
        sizes = self._at.get(place, {})
        has_more = place[0] is not None and any(sizes[size] for size in sizes if size > len(text))
        return has_more or digest_of(text) in sizes.get(len(text), {})


def digest_of(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:8]
