"""Decides what is new. Two logs are the same while one is a prefix of the other."""

import hashlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from smds_cli.read.files import STDIN, OpenFile
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, StoredLog, Unfinished

if TYPE_CHECKING:
    from smds_cli.read.chunks import Chunk


class Ledger:
    def __init__(self, store: Store) -> None:
        self.changed = False
        self.logs = {record.id: record for record in logs.stored_logs(store)}
        self._store = store
        self._files_before = logs.files(store)
        self._files = {(file.size, file.digest): file for file in self._files_before.values()}
        self._by_key: dict[bytes, list[StoredLog]] = defaultdict(list)
        self._unfinished: list[tuple[StoredLog, Unfinished]] = []
        for record in self.logs.values():
            if record.unfinished:
                self._unfinished.append((record, record.unfinished))
            else:
                self._by_key[record.key].append(record)
        self._seen: set[int | None] = set()
        self._paths_seen: set[str] = set()

    def line_counts(self) -> Counter[str]:
        return logs.line_counts(self.logs.values())

    def is_unchanged(self, opened: OpenFile, file: SeenFile) -> bool:
        """True for a file that was read to its end, under whatever name."""
        known = self._files.get((file.size, file.digest)) if file.digest else None
        if known:
            self.saw(opened, known)
        return known is not None

    def saw(self, opened: OpenFile, file: SeenFile) -> None:
        self._seen.add(file.log)
        self._paths_seen.add(opened.path)
        if file.digest:
            self._files[file.size, file.digest] = file
        if file.log is not None:
            record = self.logs[file.log]
            moved = record.name != opened.path or opened.compressed or opened.size is None
            rotated = record.rotated or (moved and not opened.cut_off)
            if record.vanished or rotated != record.rotated:
                record.rotated, record.vanished = rotated, False
                logs.save_log(self._store, record)
        if opened.path != STDIN and self._files_before.get(opened.path) != file:
            logs.save_file(self._store, opened.path, file)

    def has_read(self, path: str) -> bool:
        """True if an earlier run found a log at this path."""
        file = self._files_before.get(path)
        return file is not None and file.log is not None

    def with_key(self, key: bytes) -> list[StoredLog]:
        return self._by_key.get(key, [])

    def resume_point(self, opened: OpenFile, key: bytes) -> SeenFile | None:
        """Where an earlier run stopped in this same plain file, if it has only grown."""
        lines = {record.id: record.lines for record in self.with_key(key)}
        for file in self._files.values() if opened.seekable else ():
            fits = 0 < file.offset <= (opened.size or 0) and lines.get(file.log or 0) == file.lines
            if fits and opened.fingerprint(file.offset) == file.offset_digest:
                return file
        return None

    def add(self, key: bytes, name: str, unfinished: Unfinished | None = None) -> StoredLog:
        record = logs.new_log(self._store, key, name)
        self.logs[record.id], record.unfinished = record, unfinished
        if unfinished:
            self._unfinished.append((record, unfinished))
        else:
            self._by_key[key].append(record)
        return record

    def save(self, record: StoredLog) -> None:
        self.changed = True
        logs.save_log(self._store, record)

    def supersede(self, key: bytes | None, after_lines: int, chunk: "Chunk") -> None:
        """Takes back each unfinished line that the text at this place starts with."""
        # A table's cells are read in another order, so its unfinished row starts no later one.
        by_place = key is not None and chunk.table is not None
        for record, line in self._unfinished_at(key, after_lines):
            if by_place or digest_of(chunk.head(line.size)) == line.digest:
                self._unfinished.remove((record, line))
                del self.logs[record.id]
                blocks.remove(self._store, blocks.of_log(self._store, record.id))
                logs.remove_log(self._store, record.id)
                self.changed = True

    def has_unfinished(self, key: bytes | None, after_lines: int, text: bytes) -> bool:
        """True if this unfinished line, or more of it, is stored."""
        return any(
            line.digest == digest_of(text) or (key is not None and line.size > len(text))
            for _, line in self._unfinished_at(key, after_lines)
        )

    def _unfinished_at(
        self, key: bytes | None, after_lines: int
    ) -> list[tuple[StoredLog, Unfinished]]:
        return [
            (record, line)
            for record, line in self._unfinished
            if line.after_lines == after_lines
            and (self.logs[line.parent].key if line.parent else None) == key
        ]

    def newly_vanished(self) -> list[StoredLog]:
        """Live logs that were replaced or removed, and that this run met under no other name."""
        found = []
        for path, file in self._files_before.items():
            record = self.logs.get(file.log or 0)
            if not record or record.id in self._seen or record.rotated or record.vanished:
                continue
            if path in self._paths_seen or not Path(path).exists():
                record.vanished = True
                logs.save_log(self._store, record)
                found.append(record)
        return found


def digest_of(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:8]
