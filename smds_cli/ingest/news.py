"""Brings the named logs into the store, all or nothing. Unchanged files load no scanner."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from smds_cli.config.load import combine, layer_from, still_known
from smds_cli.config.settings import Reading, Settings
from smds_cli.errors import StateError
from smds_cli.ingest.ledger import Ledger
from smds_cli.ingest.outcome import Ingested
from smds_cli.read.files import STDIN, opened
from smds_cli.reporter import Reporter
from smds_cli.store import cache
from smds_cli.store.database import Store
from smds_cli.store.logs import SeenFile
from smds_cli.workers import Workers


def ingest(
    store: Store,
    settings: Settings,
    names: list[str],
    workers: Workers,
    reporter: Reporter,
    explain: bool,
) -> Ingested:
    _check_fixed_settings(store, settings)
    ingested, ledger, appender = Ingested(), Ledger(store), None
    before, total, done = ledger.line_counts().total(), _total_size(names), 0

    def progress(before_file: int, within_file: int) -> None:
        reporter.progress("Reading", before_file + within_file, total)

    for name in names:
        with opened(name) as file:
            size = file.size or 0
            seen = SeenFile(None, size, b"" if file.size is None else file.fingerprint(size))
            ingested.files[file.path] = seen
            if file.size == 0:
                ledger.saw(file, seen)
            elif not ledger.is_unchanged(file, seen):
                from smds_cli.ingest.appending import Appender

                appender = appender or Appender(
                    store, settings, ledger, ingested, workers, reporter, explain
                )
                appender.read(file, seen, partial(progress, done))
            done += size
    if appender:
        appender.finish()
    if ledger.changed:
        cache.drop_results(store)
        store.set_meta("reading", settings.reading)
        store.set_meta("reading_notes", reporter.headlines())
    else:  # what was said of the latest lines still holds
        for note in store.meta("reading_notes", list[str]) or []:
            reporter.note(note)
    for record in ledger.newly_vanished() if names else ():
        reporter.note(
            f"{record.name} was rotated away after its line {record.lines:,}, and any later lines "
            "of it were not read. Name the rotated files too, as in access.log*"
        )
    if store.meta("defaults", dict[str, Any]) is None:
        store.set_meta("defaults", Reading())
    ingested.new_lines = ledger.line_counts().total() - before
    return ingested


def _total_size(names: list[str]) -> int | None:
    try:
        return None if STDIN in names else sum(Path(name).stat().st_size for name in names)
    except OSError:
        return None  # opening the file will say what is wrong


def _check_fixed_settings(store: Store, settings: Settings) -> None:
    """Some settings shape the stored rows themselves, so they cannot be applied afterwards."""
    # A setting that the store has never met cannot have shaped it.
    layer = still_known({"reading": store.meta("reading", dict[str, Any])})
    stored = combine([layer_from(settings, ["reading"]), layer]).reading
    before = msgspec.structs.asdict(stored) | {
        "timezone": store.meta("zone", str) or settings.timezone
    }
    now = msgspec.structs.asdict(settings.reading) | {"timezone": settings.timezone}
    for name, value in before.items():
        if value != now[name]:
            was, asked = (msgspec.json.encode(item).decode() for item in (value, now[name]))
            raise StateError(
                f"{store.folder}: `{name}` is now {asked}, but the stored requests were read with "
                f"{was}. Set it back to go on with this store, or name a new --state folder and "
                "read the logs again. Nothing was changed."
            )
