"""Brings the named logs into the store, as far as they can be read.

Unchanged files load no scanner.
"""

from functools import cache, partial
from pathlib import Path
from typing import Any

from smds_cli.config.settings import Reading, Settings
from smds_cli.exceptions import InputError
from smds_cli.ingest import readings
from smds_cli.ingest.ledger import Ledger
from smds_cli.ingest.outcome import Ingested
from smds_cli.ingest.trouble import Troubles
from smds_cli.read.files import STDIN, full_name, opened
from smds_cli.read.finding import Named
from smds_cli.reporter import Reporter
from smds_cli.store.cache import drop_results
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile
from smds_cli.workers import Workers
lazy from smds_cli.ingest.intake import Intake


def ingest(
    store: Store,
    settings: Settings,
    named: Named,
    workers: Workers,
    reporter: Reporter,
    explain: bool,
) -> Ingested:
    names, ingested = named.files, Ingested()
    number, tried_in_turn = readings.settle(store, settings, bool(names))
    ledger, troubles = Ledger(store, number), Troubles(store, number)
    before, total, done = ledger.line_counts().total(), _total_size(names), 0
    troubles.skipped |= dict.fromkeys(named.passed_over)
    for name, error in named.failures.items():
        troubles.with_file(name, error)

    def progress(before_file: int, within_file: int) -> None:
        reporter.progress("Reading", before_file + within_file, total)

    @cache
    def intake() -> Intake:
        books = (ledger, troubles, ingested)
        return Intake(store, settings, tried_in_turn, *books, workers, reporter, explain)

    tried, unchanged = list[str](), list[str]()
    for name in names:
        try:
            with opened(name) as file:
                size = file.size or 0
                digest = b"" if file.size is None else file.fingerprint(size)
                seen = SeenFile(None, size, digest, reading=number)
                ingested.files[file.path] = seen
                if file.size == 0:
                    ledger.saw(file, seen)
                elif known := ledger.unchanged(file, seen):
                    seen.is_no_log = known.is_no_log
                    troubles.skipped |= {name: None} if known.is_no_log else {}
                    unchanged.append(name)
                else:
                    tried.append(name)
                    intake().read(name, file, seen, partial(progress, done))
                done += size
        except InputError as error:
            troubles.with_file(name, error, ledger.has_read(full_name(name)))
    if tried:
        intake().finish()
    _require_a_log(ledger, troubles, ingested)
    ingested.files = {path: seen for path, seen in ingested.files.items() if not seen.is_no_log}
    if names:
        ingested.missed = troubles.save(tried, unchanged, ledger.logs)
    _say_the_rest(store, settings, ledger, reporter, bool(names))
    for note in troubles.notes(names, ledger.seen):
        reporter.note(note)
    if store.meta("defaults", dict[str, Any]) is None:
        store.set_meta("defaults", Reading())
    ingested.new_lines = max(0, ledger.line_counts().total() - before)
    return ingested


def _require_a_log(ledger: Ledger, troubles: Troubles, ingested: Ingested) -> None:
    """With nothing to report on, the first trouble is the run's error."""
    refusals = {name: error for name, error in troubles.skipped.items() if error}
    is_empty = not ledger.has_requests() and not ingested.sequence_files
    if is_empty and troubles.errors:
        raise troubles.errors[0]
    if all(seen.is_no_log and not ledger.has_read(path) for path, seen in ingested.files.items()):
        for name, error in refusals.items():
            if is_empty:
                raise error
            troubles.with_file(name, error)


def _say_the_rest(
    store: Store, settings: Settings, ledger: Ledger, reporter: Reporter, reads_logs: bool
) -> None:
    if ledger.changed:
        drop_results(store)
        store.set_meta("reading", settings.reading)
        store.set_meta("reading_notes", reporter.headlines())
    else:  # what was said of the latest lines still holds
        for note in store.meta("reading_notes", list[str]) or []:
            reporter.note(note)
    for record in ledger.newly_vanished() if reads_logs else ():
        reporter.note(
            f"{record.name} was rotated away after its line {record.lines:,}, and any later lines "
            "of it were not read. Name the rotated files too, as in access.log*"
        )


def _total_size(names: list[str]) -> int | None:
    try:
        return None if STDIN in names else sum(Path(name).stat().st_size for name in names)
    except OSError:
        return None  # opening the file will say what is wrong
