"""Reads each file by its kind: an archive, a table, sequences or a log. Trouble stays with it."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from smds_cli.config.settings import Reading, Settings
from smds_cli.exceptions import InputError, NoLogError
from smds_cli.ingest.appending import Appender
from smds_cli.ingest.ledger import Ledger
from smds_cli.ingest.outcome import Ingested
from smds_cli.ingest.passage import Passage
from smds_cli.ingest.trouble import Troubles
from smds_cli.read import archives, diagnosis, event_tables, likeness, spmf
from smds_cli.read.chunks import Chunk, Chunker
from smds_cli.read.files import DamagedError, OpenFile, opened
from smds_cli.read.finding import is_access_log, is_error_log
from smds_cli.read.formats.presets import not_found
from smds_cli.read.reader import formats_for, read_chunk
from smds_cli.read.scan.machine import padded
from smds_cli.read.table_columns import columns_among
from smds_cli.read.table_rows import Table
from smds_cli.reporter import Reporter
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile, readable
from smds_cli.workers import Workers

HEAD_BYTES = 1 << 14
DEEPEST_ARCHIVE = 3
FILES_WITH_EXAMPLES = 3


class Intake:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        readings: list[Reading],
        ledger: Ledger,
        troubles: Troubles,
        ingested: Ingested,
        workers: Workers,
        reporter: Reporter,
        explain: bool,
    ) -> None:
        self._settings, self._ledger, self._lasting = settings, ledger, store.lasting
        self._troubles, self._ingested, self._note = troubles, ingested, reporter.note
        self._readings, self._is_new_store = readings, not ledger.logs
        self._appender = Appender(
            store, settings, readings, ledger, workers, ingested.examples if explain else None
        )
        self._passages: list[Passage] = []
        self._on_disk, self._met_damage = "", False
        self._progress: Callable[[], None] = lambda: None

    def read(
        self, name: str, file: OpenFile, seen: SeenFile, progress: Callable[[int], None]
    ) -> None:
        self._on_disk, self._progress = name, lambda: progress(file.position)
        self._met_damage = False
        if not self._attempt(file, seen, 0) and file.sound_bytes and file.size:
            with opened(name) as again:
                again.limit = file.sound_bytes
                self._attempt(again, seen, 0)
        if self._met_damage and file.size:
            self._appender.drain()
            seen.digest, seen.damaged = file.fingerprint(file.size), file.whole_digest()
            self._ledger.saw(file, seen)

    def _attempt(self, file: OpenFile, seen: SeenFile, depth: int) -> bool:
        """False if it is damaged. What came out of it is then taken back: any line may be wrong."""
        mark, sequence_count = self._ledger.mark(), len(self._ingested.sequence_files)
        try:
            self._read(file, seen, depth)
        except NoLogError as error:
            self._skip(file, seen, error)
        except DamagedError as error:
            self._met_damage = True
            self._appender.take_back(mark)
            del self._ingested.sequence_files[sequence_count:]
            if error.name != file.name:
                raise  # the archive around it
            self._troubles.with_file(self._on_disk, error)
            return False
        except InputError as error:
            self._troubles.with_file(self._on_disk, error, self._ledger.has_read(file.path))
        return True

    def _read(self, file: OpenFile, seen: SeenFile, depth: int) -> None:
        head, settings = file.peek(HEAD_BYTES), self._settings
        should_be_log = is_access_log(file.name) or self._ledger.has_read(file.path)
        if (members := archives.members(file, head)) is not None:
            self._read_archive(file, members, depth)
            self._ledger.saw(file, seen)
        elif found := self._find_table(head):
            patterns = [formats_for(reading).pattern for reading in self._readings]
            converted = event_tables.as_text(file, *found, patterns, settings.memory_mb)
            with converted as (text, cells):
                self._ledger.expect_replacement(file)
                passage = Passage(file.name, b"", should_be_log=True, is_table=True)
                self._append(file, Chunker(text, cells), passage, seen)
        elif spmf.is_spmf(head):
            if self._lasting:
                raise InputError(
                    f"{file.name}: SPMF input has no times to keep. Leave --state out."
                )
            self._ingested.sequence_files.append(spmf.read_all(file))
        else:
            likeness.refuse_non_text(file.name, head, should_be_log)
            self._append(file, Chunker(file), Passage(file.name, head, should_be_log), seen)
        if file.cut_off and file.limit is None:
            cut_off = f"{file.name}: the archive is cut off, and was read as far as it goes."
            if file.may_be_growing:
                self._note(cut_off)
            else:
                self._troubles.with_file(self._on_disk, InputError(f"{cut_off} Restore it."), True)

    def _find_table(self, head: bytes) -> tuple[Table, dict[str, str]] | None:
        """With the `fields` of the first reading that it has the columns for."""
        choices = [formats_for(reading).chosen for reading in self._readings]
        tables = ((event_tables.find_table(head, chosen), chosen) for chosen in choices)
        found = [(table, chosen) for table, chosen in tables if table]
        given = [reading for reading in self._readings if reading.log_format]
        if not found or (given and read_chunk(Chunk(padded(head)), given).scans):
            return None

        def lacks_columns(table: Table, chosen: dict[str, str]) -> bool:
            return bool(not_found(chosen, columns_among(table.names, chosen).fields))

        return next((pair for pair in found if not lacks_columns(*pair)), found[0])

    def _read_archive(self, archive: OpenFile, members: archives.Members, depth: int) -> None:
        if depth == DEEPEST_ARCHIVE:
            raise InputError(f"{archive.name}: too many archives within each other. Unpack it.")
        seen: list[SeenFile] = []
        for name, stream in members:
            if is_error_log(PurePath(name).name):
                self._troubles.skipped[name] = None
            else:
                seen.append(SeenFile(None, 0, b""))
                self._attempt(OpenFile(name, stream), seen[-1], depth + 1)
        self._appender.drain()
        if all(member.is_no_log for member in seen):
            raise NoLogError(f"{archive.name}: the archive holds no access log.")

    def _append(self, file: OpenFile, chunker: Chunker, passage: Passage, seen: SeenFile) -> None:
        close = partial(self._close, passage, file, seen, self._on_disk)
        self._appender.append(file, chunker, passage, seen, self._progress, close)

    def _close(self, passage: Passage, file: OpenFile, seen: SeenFile, on_disk: str) -> None:
        record, reading = passage.record, self._settings.reading
        if passage.is_no_log:
            if record:
                self._ledger.remove(record)
            self._skip(file, seen, NoLogError(str(passage.refusal(reading))))
            return
        if record:
            seen.log, seen.lines = record.id, record.lines
            if passage.has_news:
                self._ledger.save(record)
        self._ledger.saw(file, seen)
        if not passage.misses_requests:
            if passage.failed or (reading.log_format and not passage.fits_format_given):
                self._passages.append(passage)
            if len(self._passages) > FILES_WITH_EXAMPLES:
                passage.head = b""  # only the first is quoted, and there can be very many
        elif record:
            error = passage.refusal(reading)
            was_read = readable(record.reasons) > 0 or self._ledger.has_read(file.path)
            self._troubles.with_lines(file.path, record.id, error, passage.has_stopped, was_read)
        else:
            self._troubles.with_file(on_disk, passage.refusal(reading))

    def _skip(self, file: OpenFile, seen: SeenFile, error: NoLogError) -> None:
        seen.is_no_log, seen.offset = True, 0
        self._troubles.skipped[file.name] = error
        self._ledger.saw(file, seen)

    def finish(self) -> None:
        notes = self._appender.finish()
        self._ledger.drop_replaced()
        if self._ingested.sequence_files and self._ledger.has_requests():
            raise InputError("SPMF files and logs cannot be mined together. Name only one kind.")
        passages = [p for p in self._passages if not p.record or p.record.id in self._ledger.logs]
        self._check_format_given(passages)
        for name in (name for name, seen in self._appender.names_seen.items() if not seen):
            unknown = f"No line has the key `{name}`. Check `fields` and `visitor_field`."
            if self._is_new_store:
                raise InputError(unknown)
            self._note(unknown)
        for passage in [passage for passage in passages if passage.failed][:FILES_WITH_EXAMPLES]:
            shown = passage.examples()
            self._ingested.examples.setdefault("malformed", Counter()).update(shown)
            headline = f"{passage.name}: {passage.failed:,} malformed, left out."
            advice = "" if passage.is_table else passage.bad_lines[0].advice
            self._note("\n  ".join(filter(None, [headline, *shown, advice])))
        for note in notes:
            self._note(note)

    def _check_format_given(self, passages: list[Passage]) -> None:
        """Other formats are tried after it, which must not hide a slip in it."""
        misfits = [p for p in passages if p.read and not p.fits_format_given and not p.is_table]
        reading = self._settings.reading
        if not reading.log_format or not misfits:
            return
        name, head = misfits[0].name, misfits[0].head
        if self._is_new_store and not self._appender.used_format_given:
            for bad in read_chunk(Chunk(padded(head)), [reading]).bad_lines[:1]:
                raise diagnosis.unrecognised(name, head, bad, 0, misfits[0].read, reading)
        more = f" and {len(misfits) - 1:,} more" if misfits[1:] else ""
        self._note(f"{name}{more}: the format given fits no line, so others were tried.")
