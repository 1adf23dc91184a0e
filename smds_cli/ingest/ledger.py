"""Decides what is new. Two logs are the same while one is a prefix of the other."""

from collections import Counter, defaultdict
from copy import copy
from functools import partial
from pathlib import Path
from typing import NamedTuple

from smds_cli.ingest.unfinished import UnfinishedLines
from smds_cli.read.files import OpenFile
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, StoredLog, Unfinished
lazy from smds_cli.read.chunks import Chunk


class _Change(NamedTuple):
    """What a file did to a log, so that it can be taken back."""

    log: int
    before: StoredLog | None
    last_block: int = 0
    is_superseded: bool = False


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
        self.unfinished = UnfinishedLines()
        self._parts: dict[int, list[StoredLog]] = defaultdict(list)
        for record in self.logs.values():
            self._parts[record.whole].append(record)
            if record.unfinished is None:
                by_key = self._by_key if record.reading == reading else self._outdated
                by_key[record.key].append(record)
            elif record.reading == reading or not record.unfinished.parent:
                self._await_end(record)
        self._journal: list[_Change] = []
        self._replaced: dict[str, StoredLog] = {}
        self.seen: set[int | None] = set()
        self._paths_seen: dict[str, SeenFile] = {}

    def line_counts(self) -> Counter[str]:
        return logs.line_counts(self.logs.values())

    def has_requests(self) -> bool:
        counts = self.line_counts()
        return any(counts[reason] for reason in ("request", "asset", "forgotten"))

    def unchanged(self, opened: OpenFile, file: SeenFile) -> SeenFile | None:
        """The same file, if it was read to its end under whatever name."""
        known = self._files.get((file.size, file.digest)) if file.digest else None
        if not known or (known.log is not None and known.log not in self.logs):
            return None
        if known.damaged and known.damaged != opened.whole_digest():
            return None
        self.saw(opened, known)
        return known

    def saw(self, opened: OpenFile, file: SeenFile) -> None:
        self.seen.add(file.log)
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
        """True if an earlier run read a log at this path."""
        file = self._files_before.get(path)
        record = self.logs.get(file.log or 0) if file else None
        return record is not None and logs.readable(record.reasons) > 0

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
        self._parts[record.whole].append(record)
        if unfinished:
            self._await_end(record)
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
            log, before, last_block, is_superseded = self._journal.pop()
            if (record := self.logs.get(log)) is None:
                continue
            if is_superseded:
                self._await_end(record)
            elif before is None:
                self.remove(record)
            else:
                added = [block for block in blocks.of_log(self._store, log) if block > last_block]
                blocks.remove(self._store, added)
                logs.cut_line_hashes(self._store, log, before.lines)
                for name in before.__struct_fields__:
                    setattr(record, name, getattr(before, name))
                self.save(record)

    def remove(self, record: StoredLog) -> None:
        """With its unfinished line."""
        for part in [record, *self._parts.pop(record.id, [])]:
            if self.logs.pop(part.id, None):
                self.unfinished.discard(part)
                self._by_key[part.key] = [log for log in self._by_key[part.key] if log is not part]
                blocks.remove(self._store, blocks.of_log(self._store, part.id))
                logs.remove_log(self._store, part.id)
                self.changed = True

    def expect_replacement(self, table: OpenFile) -> None:
        """Other `fields` give a table's rows other hashes, so only its file shows it the same."""
        before = self._files_before.get(table.path)
        record = self.logs.get(before.log or 0) if before else None
        if not before or not record or record.reading == self._reading:
            return
        is_same = (table.size or 0) >= before.size and record.lines == before.lines
        if is_same and table.fingerprint(before.size) == before.digest:
            self._replaced[table.path] = record

    def drop_replaced(self) -> None:
        """Removes the lines that were finished, and each outdated log that was read again whole."""
        replaced = []
        for path, old in self._replaced.items():
            seen = self._paths_seen.get(path)
            new = self.logs.get(seen.log or 0) if seen else None
            if new and logs.readable(new.reasons) >= logs.readable(old.reasons):
                replaced.append(old)
        hashes = partial(logs.line_hashes, self._store)
        for change in self._journal:
            if (record := self.logs.get(change.log)) and change.is_superseded:
                replaced.append(record)
            elif record:
                outdated = self._outdated.get(record.key, [])
                replaced += [
                    old for old in outdated if hashes(record.id).startswith(hashes(old.id))
                ]
        for old in replaced:
            self.remove(old)

    def supersede(self, key: bytes | None, after_lines: int, chunk: Chunk) -> None:
        """The unfinished lines that this text completes go at the end, if it proves sound."""
        for record in self.unfinished.finished_by((key, after_lines), chunk):
            self.unfinished.discard(record)
            self._journal.append(_Change(record.id, None, is_superseded=True))

    def _await_end(self, line: StoredLog) -> None:
        self.unfinished.add(self.logs[line.whole].key if line.whole != line.id else None, line)

    def newly_vanished(self) -> list[StoredLog]:
        """Live logs that were replaced or removed, and that this run met under no other name."""
        # One that was edited, or masked as it rotated, is another log that starts at the same time.
        new = (self.logs.get(change.log) for change in self._journal if change.before is None)
        found, starts = [], {log.first_second for log in new if log and not log.unfinished}
        for path, file in self._files_before.items():
            record = self.logs.get(file.log or 0)
            if not record or record.id in self.seen or record.rotated or record.vanished:
                continue
            if path in self._paths_seen or not Path(path).exists():
                record.rotated = record.first_second in starts or record.first_second < 0
                record.vanished = not record.rotated
                logs.save_log(self._store, record)
                found += [record] * record.vanished
        return found
