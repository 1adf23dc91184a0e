"""Reads the new part of each log: chunks go to the workers, their facts to the store."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from smds_cli.config.clock import zone_named
from smds_cli.config.settings import Reading, Settings
from smds_cli.exceptions import InputError, NoLogError
from smds_cli.ingest.ledger import Ledger
from smds_cli.ingest.passage import Passage
from smds_cli.ingest.unfinished import digest_of
from smds_cli.model import Array
from smds_cli.read.chunks import Chunk, Chunker, FileSpan
from smds_cli.read.files import OpenFile
from smds_cli.read.likeness import is_like_request
from smds_cli.read.reader import ChunkResult, read_chunk
from smds_cli.read.resolver import Resolver
from smds_cli.read.scan.lines import BLANK, HEADER
from smds_cli.read.scan.machine import padded
from smds_cli.schema import WORD_FIELDS
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, StoredLog, Unfinished
from smds_cli.store.words import Vocabulary
from smds_cli.workers import Workers

CHUNK_BYTES = 1 << 23
MOST_KEPT_BLOCK = 31 << 20  # glibc heeds none of 32 MiB or more
FIRST_CHUNK_BYTES = 1 << 18
WORDS_PER_MB = 300


class Appender:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        readings: list[Reading],
        ledger: Ledger,
        workers: Workers,
        examples: dict[str, Counter[str]] | None,
    ) -> None:
        """`examples` takes the commonest assets, if it is given."""
        self.used_format_given, self.names_seen = False, Counter[str]()
        self._store, self._settings, self._ledger = store, settings, ledger
        self._readings, self._examples = readings, examples
        most = WORDS_PER_MB * settings.memory_mb
        self._vocabularies = {
            name: Vocabulary(store, name, 2 * most if name == "page" else most // 2)
            for name in WORD_FIELDS
        }
        self._resolver = Resolver(
            *(settings.reading, zone_named(settings.timezone), store.secret()),
            *(lambda field, word: self._vocabularies[field].id_of(word), most),
        )
        self._queue = workers.queue(3)
        self._chunk_bytes = min(
            CHUNK_BYTES, max(1 << 18, (settings.memory_mb << 15) // workers.jobs)
        )
        # glibc keeps up to twice the largest block that was freed (mallopt(3)). Left at one chunk,
        # it gives each chunk's arrays back to the system, which then has to clear them again.
        np.empty(min(4 * self._chunk_bytes, MOST_KEPT_BLOCK), np.uint8)

    def drain(self) -> None:
        self._queue.finish()

    def finish(self) -> list[str]:
        """Returns the notes on what was read."""
        self._queue.finish()
        for vocabulary in self._vocabularies.values():
            vocabulary.save()
        notes = []
        if self._resolver.used_zone:
            self._store.set_meta("zone", zone := self._settings.timezone)
            notes.append(
                f"Stamps that name no zone were read as {zone}. Set --timezone if that is wrong."
            )
        return [*notes, *filter(None, [self._resolver.proxies.warning()])]

    def append(
        self,
        opened: OpenFile,
        chunker: Chunker,
        passage: Passage,
        file: SeenFile,
        progress: Callable[[], None],
        close: Callable[[], None],
    ) -> None:
        """Calls `close` once all of the file's lines are stored. If it fails, none is."""
        mark = self._ledger.mark()
        try:
            self._read_lines(opened, chunker, passage, file, progress)
        except InputError, OSError:
            self.take_back(mark)
            raise
        self._queue.afterwards(close)

    def take_back(self, mark: int) -> None:
        self._queue.finish()
        self._ledger.undo(mark)

    def _read_lines(
        self,
        opened: OpenFile,
        chunker: Chunker,
        passage: Passage,
        file: SeenFile,
        progress: Callable[[], None],
    ) -> None:
        chunk = chunker.next(FIRST_CHUNK_BYTES)
        key = self._key(chunk, chunker) if chunk else None
        is_whole = True
        if chunk and key:
            passage.record, chunk, is_whole = self._identify(opened, chunker, chunk, key)
            passage.starts_log = not passage.record.lines
            if chunk:
                self._ledger.supersede(key, passage.record.lines, chunk)
                self._ledger.extend(passage.record)
            piece: Chunk | FileSpan | None = chunk
            while piece:
                keep = partial(self._keep, passage, passage.record)
                self._queue.submit(keep, read_chunk, piece, *self._manner(passage))
                progress()
                if passage.is_hopeless:
                    self._queue.finish()  # what is under way may yet give hope
                if passage.is_hopeless:
                    raise passage.refusal(self._settings.reading)
                piece = chunker.next_span(self._chunk_bytes) or chunker.next(self._chunk_bytes)
        if is_whole and (rest := chunker.unfinished()):
            if chunk and not key:  # the headers before a first data line go with it
                rest = replace(chunk, data=padded(chunk.head(chunk.size), rest.head(rest.size)))
            self._queue.finish()
            if not self._read_unfinished(passage, rest, key, opened):
                file.digest = b""  # so that the next run looks again
        if is_whole and chunker.resumable:
            file.offset, file.header = chunker.offset, chunker.header
            file.offset_digest = opened.fingerprint(chunker.offset)
        file.digest = b"" if opened.cut_off else file.digest

    def _manner(self, passage: Passage) -> tuple[list[Reading], bool, int]:
        return self._readings, self._examples is not None, passage.status_place

    def _key(self, chunk: Chunk, chunker: Chunker) -> bytes | None:
        """The hash of the first data line. Until there is one, a file has no identity."""
        lines = chunk.lines()
        data = np.flatnonzero((lines.reasons != BLANK) & (lines.reasons != HEADER))
        if not len(data):
            return None if chunker.ended else lines.key(0)
        self._ledger.supersede(None, 0, chunk)
        return lines.key(int(data[0]))

    def _identify(
        self, opened: OpenFile, chunker: Chunker, first: Chunk, key: bytes
    ) -> tuple[StoredLog, Chunk | None, bool]:
        """The log to add to, the first new chunk, and whether the file holds all of it."""
        if self._ledger.with_key(key):
            self._queue.finish()  # which may find that it is no log
        if not self._ledger.with_key(key):
            return self._ledger.add(key, opened.path), first, True
        if chunker.resumable and (point := self._ledger.resume_point(opened, key)):
            chunker.resume(point.offset, point.header)
            return self._ledger.logs[point.log or 0], chunker.next(FIRST_CHUNK_BYTES), True
        hashes = {
            record.id: np.frombuffer(logs.line_hashes(self._store, record.id), "<u2")
            for record in self._ledger.with_key(key)
        }
        known, chunk = 0, first
        while True:
            lines = chunk.lines()
            shared = {
                at: _shared(lines.short_hashes(), known_hashes[known:])
                for at, known_hashes in hashes.items()
            }
            most = max(shared.values())
            hashes = {at: known_hashes for at, known_hashes in hashes.items() if shared[at] == most}
            known += most
            record = self._ledger.logs[min(hashes, key=lambda at: len(hashes[at]))]
            if most < len(lines):
                break
            if (following := chunker.next(self._chunk_bytes)) is None:
                return record, None, record.lines == known
            chunk = following
        if record.lines > known:  # the two part ways here, and the rest is new
            branch = self._ledger.add(key, opened.path)
            branch.lines, branch.first_second = known, record.first_second
            logs.add_line_hashes(self._store, branch.id, hashes[record.id][:known].tobytes())
            record = branch
        return record, chunk.after(int(lines.starts[most])), True

    def _read_unfinished(
        self, passage: Passage, rest: Chunk, key: bytes | None, opened: OpenFile
    ) -> bool:
        """A last line with no newline is kept as a log of its own, until it is finished.

        False if it is the only line, and too early to say that it cannot be read.
        """
        parent, text, own_key = passage.record, rest.identity(), rest.lines().key(-1)
        after_lines = parent.lines if parent else 0
        if self._ledger.unfinished.has((key, after_lines), text):
            return True
        if parent is None and self._ledger.with_key(own_key):
            return True
        self._ledger.supersede(key, after_lines, rest)
        result = read_chunk(rest, *self._manner(passage))
        if parent is None and result.reasons["oversized"]:
            kind = InputError if passage.should_be_log or is_like_request(text) else NoLogError
            raise kind(f"{passage.name}, line 1: one line of over 1 MiB. Name an access log.")
        if parent is None and not result.scans:
            if self._store.lasting and opened.may_be_growing:
                return False
            passage.add(result, StoredLog(0, own_key, opened.path))
            return True
        line = Unfinished(parent.id if parent else None, after_lines, len(text), digest_of(text))
        record = self._ledger.add(own_key, opened.path, line)
        record.lines, record.recent = after_lines, parent.recent if parent else []
        self._keep(passage, record, result)
        self._ledger.save(record)
        return True

    def _keep(self, passage: Passage, record: StoredLog, result: ChunkResult) -> None:
        dropped: Counter[str] = Counter()
        passage.add(result, record)
        self.used_format_given |= result.fits_first and not passage.is_table
        self.names_seen.update(result.names_seen)
        if result.scans:
            facts, ignored, record.recent = self._resolver.facts(result.scans, record.recent)
            dropped["ignored_client"] = ignored
            blocks.add(self._store, record.id, facts)
        result.reasons["request"] -= dropped.total()
        record.reasons = dict(Counter(record.reasons) + result.reasons + dropped)
        record.formats = list(dict.fromkeys(record.formats + result.formats))
        if record.first_second < 0 and result.scans:
            record.first_second = min(
                (scan.first_line, scan.first_second) for scan in result.scans
            )[1]
        record.lines, passage.has_news = record.lines + len(result.short_hashes) // 2, True
        if not record.unfinished:
            logs.add_line_hashes(self._store, record.id, result.short_hashes)
        if self._examples is not None:
            for scan in result.assets:
                commonest = self._resolver.page_counts(scan).most_common(1000)
                self._examples.setdefault("asset", Counter()).update(dict(commonest))


def _shared(ours: Array, theirs: Array) -> int:
    size = min(len(ours), len(theirs))
    differences = np.flatnonzero(ours[:size] != theirs[:size])
    return int(differences[0]) if len(differences) else size
