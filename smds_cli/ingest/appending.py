"""Reads the new part of each log: chunks go to the workers, their facts to the store."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from smds_cli.config.clock import zone_named
from smds_cli.config.settings import Settings
from smds_cli.errors import InputError
from smds_cli.ingest.ledger import Ledger, digest_of
from smds_cli.ingest.outcome import Ingested
from smds_cli.model import Array
from smds_cli.read import diagnosis, event_tables, excerpts, likeness, spmf
from smds_cli.read.chunks import Chunk, Chunker, FileSpan
from smds_cli.read.files import OpenFile
from smds_cli.read.reader import BAD_LINES_SHOWN, BadLine, ChunkResult, formats_for, read_chunk
from smds_cli.read.resolver import Resolver
from smds_cli.read.scan.lines import BLANK, HEADER
from smds_cli.read.scan.machine import padded
from smds_cli.reporter import Reporter
from smds_cli.schema import WORD_FIELDS
from smds_cli.store import blocks, logs
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, StoredLog, Unfinished
from smds_cli.store.words import Vocabulary
from smds_cli.workers import Workers

CHUNK_BYTES = 1 << 23
MOST_KEPT_BLOCK = 31 << 20  # glibc heeds none of 32 MiB or more
HEAD_BYTES, FIRST_CHUNK_BYTES = 1 << 14, 1 << 18
WORDS_PER_MB = 300
# A file is refused when under a fifth of its lines can be read, unless the bad ones are few.
READABLE_SHARE, FEW_BAD_LINES, HOPELESS = 0.2, 20, 20_000
FILES_WITH_EXAMPLES = 3


@dataclass
class _Passage:
    """One file on its way through the queue."""

    name: str
    head: bytes
    record: StoredLog | None = None
    has_news: bool = False
    read: int = 0
    failed: int = 0
    bad_lines: list[BadLine] = field(default_factory=list)


class Appender:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        ledger: Ledger,
        ingested: Ingested,
        workers: Workers,
        reporter: Reporter,
        explain: bool,
    ) -> None:
        self._store, self._settings, self._ledger = store, settings, ledger
        self._ingested, self._note = ingested, reporter.note
        self._explain, self._formats = explain, formats_for(settings.reading)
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
        self._first_new_block = int(blocks.index(self._store).ids.max(initial=0)) + 1
        self._with_bad_lines: list[_Passage] = []
        self._doubt: InputError | None = None
        self._names: dict[int, str] = {}  # of the files that added to each log in this run

    def read(self, opened: OpenFile, file: SeenFile, progress: Callable[[int], None]) -> None:
        head, settings = opened.peek(HEAD_BYTES), self._settings
        chosen = self._formats.chosen
        table = None if settings.reading.log_format else event_tables.find_table(head, chosen)
        if table:
            own_time = bool(settings.reading.time_format)
            converted = event_tables.as_text(opened, table, chosen, own_time, settings.memory_mb)
            with converted as (text, cells):
                passage = _Passage(opened.name, b"")
                self._read_lines(opened, Chunker(text, cells), passage, file, progress)
            return
        likeness.refuse_non_text(opened.name, head)
        if spmf.is_spmf(head):
            if self._store.lasting:
                raise InputError(
                    f"{opened.name}: SPMF input has no times to keep. Leave --state out."
                )
            self._ingested.sequence_files.append(spmf.read_all(opened))
        else:
            self._read_lines(opened, Chunker(opened), _Passage(opened.name, head), file, progress)
        if opened.cut_off:
            self._note(f"{opened.name}: the archive is cut off. Its whole lines were read.")

    def finish(self) -> None:
        self._queue.finish()
        for vocabulary in self._vocabularies.values():
            vocabulary.save()
        reasons, note = self._ledger.line_counts(), self._note
        if self._ingested.sequence_files and reasons:
            raise InputError("SPMF files and logs cannot be mined together. Name only one kind.")
        if self._doubt and not (reasons["request"] or reasons["asset"] or reasons["forgotten"]):
            raise self._doubt
        for passage in self._with_bad_lines[:FILES_WITH_EXAMPLES]:
            shown = list(map(excerpts.located, passage.bad_lines))
            self._ingested.examples.setdefault("malformed", Counter()).update(shown)
            note("\n  ".join([f"{passage.name}: {passage.failed:,} malformed, left out.", *shown]))
        if self._resolver.used_zone:
            self._store.set_meta("zone", zone := self._settings.timezone)
            note(f"Stamps that name no zone were read as {zone}. Set --timezone if that is wrong.")
        if warning := self._resolver.proxies.warning():
            note(warning)

    def _read_lines(
        self,
        opened: OpenFile,
        chunker: Chunker,
        passage: _Passage,
        file: SeenFile,
        progress: Callable[[int], None],
    ) -> None:
        chunk = chunker.next(FIRST_CHUNK_BYTES)
        key = self._key(chunk, chunker) if chunk else None
        is_whole = True
        if chunk and key:
            passage.record, chunk, is_whole = self._identify(opened, chunker, chunk, key)
            if chunk:
                self._ledger.supersede(key, passage.record.lines, chunk)
            piece: Chunk | FileSpan | None = chunk
            while piece:
                self._submit(partial(self._keep, passage, passage.record), piece)
                progress(opened.position)
                piece = chunker.next_span(self._chunk_bytes) or chunker.next(self._chunk_bytes)
        if is_whole and (rest := chunker.unfinished()):
            if chunk and not key:  # the headers before a first data line go with it
                rest = replace(chunk, data=padded(chunk.head(chunk.size), rest.head(rest.size)))
            self._queue.finish()
            self._read_unfinished(passage, rest, key, opened.path)
        if is_whole and chunker.resumable:
            file.offset, file.header = chunker.offset, chunker.header
            file.offset_digest = opened.fingerprint(chunker.offset)
        file.digest = b"" if opened.cut_off else file.digest
        self._queue.afterwards(partial(self._close, passage, opened, file))

    def _submit(self, then: Callable[[ChunkResult], None], chunk: Chunk | FileSpan) -> None:
        self._queue.submit(then, read_chunk, chunk, [self._settings.reading], self._explain)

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
        if not self._ledger.with_key(key):
            return self._ledger.add(key, opened.path), first, True
        self._queue.finish()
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
        self, passage: _Passage, rest: Chunk, key: bytes | None, path: str
    ) -> None:
        """A last line with no newline is kept as a log of its own, until it is finished."""
        parent, text, own_key = passage.record, rest.identity(), rest.lines().key(-1)
        after_lines = parent.lines if parent else 0
        if self._ledger.has_unfinished(key, after_lines, text):
            return
        if parent is None and self._ledger.with_key(own_key):
            return
        self._ledger.supersede(key, after_lines, rest)
        result = read_chunk(rest, [self._settings.reading], self._explain)
        if parent is None and result.reasons["oversized"]:
            raise InputError(f"{passage.name}, line 1: one line of over 1 MiB. Name an access log.")
        if parent is None and not result.scans:
            if result.bad_lines and not self._store.lasting:
                passage.failed, passage.bad_lines = 1, result.bad_lines
                self._doubt, passage.failed = self._refusal(passage), 0
            return
        line = Unfinished(parent.id if parent else None, after_lines, len(text), digest_of(text))
        record = self._ledger.add(own_key, path, line)
        record.lines = after_lines
        self._keep(passage, record, result)
        self._ledger.save(record)

    def _keep(self, passage: _Passage, record: StoredLog, result: ChunkResult) -> None:
        dropped: Counter[str] = Counter()
        if result.scans:
            facts, dropped["ignored_client"] = self._resolver.facts(result.scans)
            blocks.add(self._store, record.id, facts)
        result.reasons["request"] -= dropped.total()
        record.reasons = dict(Counter(record.reasons) + result.reasons + dropped)
        record.formats = list(dict.fromkeys(record.formats + result.formats))
        if record.first_second < 0 and result.scans:
            record.first_second = min(
                (scan.first_line, scan.first_second) for scan in result.scans
            )[1]
        shown = [bad._replace(number=record.lines + bad.number) for bad in result.bad_lines]
        passage.bad_lines = (passage.bad_lines + shown)[:BAD_LINES_SHOWN]
        passage.failed += result.reasons["malformed"]
        passage.read += _readable(result.reasons + dropped)
        record.lines, passage.has_news = record.lines + len(result.short_hashes) // 2, True
        if not record.unfinished:
            logs.add_line_hashes(self._store, record.id, result.short_hashes)
        for scan in result.assets:
            examples = self._ingested.examples.setdefault("asset", Counter())
            examples.update(dict(self._resolver.page_counts(scan).most_common(1000)))
        if not passage.read and passage.failed >= HOPELESS:
            raise self._refusal(passage)

    def _close(self, passage: _Passage, opened: OpenFile, file: SeenFile) -> None:
        record = passage.record
        if record:
            file.log, file.lines = record.id, record.lines
            if passage.has_news:
                self._ledger.save(record)
                self._names[record.id] = passage.name
        self._ledger.saw(opened, file)
        if not passage.failed:
            return
        self._with_bad_lines.append(passage)
        # The whole log is judged, as it would be in one run.
        reasons = Counter(record.reasons if record else {})
        read, failed = (
            max(passage.read, _readable(reasons)),
            max(passage.failed, reasons["malformed"]),
        )
        if failed < FEW_BAD_LINES and (read or self._ledger.has_read(opened.path)):
            return
        if failed == 1 and b'"' in passage.bad_lines[0].text and passage.head[:1] != b"{":
            self._doubt = self._refusal(passage)  # the end of a line that rotation cut in two
        elif read < READABLE_SHARE * (read + failed):
            raise self._refusal(passage)

    def _refusal(self, passage: _Passage) -> InputError:
        facts = (passage.name, passage.head, passage.bad_lines[0], passage.read, passage.failed)
        return diagnosis.unrecognised(*facts, self._settings.reading)


def _readable(reasons: Counter[str]) -> int:
    names = ("request", "asset", "not_a_request", "ignored_client", "forgotten")
    return sum(reasons[name] for name in names)


def _shared(ours: Array, theirs: Array) -> int:
    size = min(len(ours), len(theirs))
    differences = np.flatnonzero(ours[:size] != theirs[:size])
    return int(differences[0]) if len(differences) else size
