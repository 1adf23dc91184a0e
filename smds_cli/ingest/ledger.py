"""Decides what is new. Two logs are the same while one is a prefix of the other."""

import hashlib
from collections import Counter, defaultdict
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from smds_cli.read.files import OpenFile
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, StoredLog, Unfinished

if TYPE_CHECKING:
    from smds_cli.read.chunks import Chunk


class _Change(NamedTuple):
    """How to take back what a file adds to a log."""

    log: int
    before: StoredLog | None
    last_block: int = 0


class Ledger:
    def __init__(self, store: Store, reading: int) -> None:
        """Logs that were read before the format last changed are read anew where they are met."""
        self.changed = False
        self.logs = {record.id: record for record in logs.stored_logs(store)}
        self._store, self._reading = store, reading
        self._files_before = logs.files(store)
        self._files = {
            (file.size, file.digest): file
            for file in self._files_before.values()
            if file.reading == reading
        }
        self._by_key: dict[bytes, list[StoredLog]] = defaultdict(list)
        self._outdated: dict[bytes, list[StoredLog]] = defaultdict(list)
        self._unfinished: list[tuple[StoredLog, Unfinished]] = []
        for record in self.logs.values():
            if record.unfinished is None:
                by_key = self._by_key if record.reading == reading else self._outdated
                by_key[record.key].append(record)
            elif record.reading == reading or not record.unfinished.parent:
                self._unfinished.append((record, record.unfinished))
        self._journal: list[_Change] = []
        self._replaced: dict[str, StoredLog] = {}
        self._seen: set[int | None] = set()
        self._paths_seen: dict[str, SeenFile] = {}

    def line_counts(self) -> Counter[str]:
        return logs.line_counts(self.logs.values())

    def has_requests(self) -> bool:
        counts = self.line_counts()
        return any(counts[reason] for reason in ("request", "asset", "forgotten"))

    def unchanged(self, opened: OpenFile, file: SeenFile) -> SeenFile | None:
        """The same file, if it was read to its end under whatever name."""
        known = self._files.get((file.size, file.digest)) if file.digest else None
        if known:
            self.saw(opened, known)
        return known

    def saw(self, opened: OpenFile, file: SeenFile) -> None:
        self._seen.add(file.log)
        self._paths_seen[opened.path] = file
        if file.digest:
            self._files[file.size, file.digest] = file
        if file.log is not None:
            record = self.logs[file.log]
            moved = record.name != opened.path or opened.compressed or opened.size is None
            rotated = record.rotated or (moved and not opened.cut_off)
            if record.vanished or rotated != record.rotated:
                record.rotated, record.vanished = rotated, False
                logs.save_log(self._store, record)
        if opened.size is not None and self._files_before.get(opened.path) != file:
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
        self.logs[record.id], record.unfinished, record.reading = record, unfinished, self._reading
        self._journal.append(_Change(record.id, None))
        if unfinished:
            self._unfinished.append((record, unfinished))
        else:
            self._by_key[key].append(record)
        return record

    def save(self, record: StoredLog) -> None:
        self.changed = True
        logs.save_log(self._store, record)

    def extend(self, record: StoredLog) -> None:
        """Before lines are added to a log."""
        if not record.lines:
            return
        last_block = max(blocks.of_log(self._store, record.id), default=0)
        self._journal.append(_Change(record.id, copy(record), last_block))

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> None:
        while len(self._journal) > mark:
            log, before, last_block = self._journal.pop()
            if log in self.logs and before is None:
                self.remove(self.logs[log])
            elif log in self.logs and before is not None:
                added = [block for block in blocks.of_log(self._store, log) if block > last_block]
                blocks.remove(self._store, added)
                logs.cut_line_hashes(self._store, log, before.lines)
                self._by_key[before.key].remove(self.logs[log])
                self._by_key[before.key].append(before)
                self.logs[log] = before
                self.save(before)

    def remove(self, record: StoredLog) -> None:
        """With its unfinished line."""
        for part in [part for part in self.logs.values() if record.id in (part.id, part.whole)]:
            del self.logs[part.id]
            self._unfinished = [pair for pair in self._unfinished if pair[0] is not part]
            self._by_key[part.key] = [
                other for other in self._by_key[part.key] if other is not part
            ]
            blocks.remove(self._store, blocks.of_log(self._store, part.id))
            logs.remove_log(self._store, part.id)
            self.changed = True

    def expect_replacement(self, table: OpenFile) -> None:
        """Other `fields` give a table's rows other hashes, so only its file shows it the same."""
        before = self._files_before.get(table.path)
        record = self.logs.get(before.log or 0) if before else None
        if before and record and record.reading != self._reading and record.lines == before.lines:
            is_same = (table.size or 0) >= before.size and table.fingerprint(
                before.size
            ) == before.digest
            self._replaced |= {table.path: record} if is_same else {}

    def drop_replaced(self) -> None:
        """Removes each outdated log that has now been read again, all of it."""
        replaced = [old for path, old in self._replaced.items() if path in self._paths_seen]
        hashes = partial(logs.line_hashes, self._store)
        for new in (self.logs[change.log] for change in self._journal if change.log in self.logs):
            outdated = self._outdated.get(new.key, [])
            replaced += [old for old in outdated if hashes(new.id).startswith(hashes(old.id))]
        for old in replaced:
            self.remove(old)

    def supersede(self, key: bytes | None, after_lines: int, chunk: "Chunk") -> None:
        """Takes back each unfinished line that the text at this place starts with."""
        # A table's cells are read in another order, so its unfinished row starts no later one.
        by_place = key is not None and chunk.table is not None
        for record, line in self._unfinished_at(key, after_lines):
            if by_place or digest_of(chunk.head(line.size)) == line.digest:
                self.remove(record)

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
