"""Brings the named logs into the store, all or nothing. Unchanged files load no scanner."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from smds_cli.api.context import Context
from smds_cli.config.settings import Reading
from smds_cli.errors import StateError
from smds_cli.ingest.ledger import Ledger
from smds_cli.read.files import STDIN, opened
from smds_cli.store import cache
from smds_cli.store.logs import SeenFile

if TYPE_CHECKING:
    from smds_cli.ingest.appending import Intake


@dataclass
class Ingested:
    ledger: Ledger
    new_lines: int = 0
    files: dict[str, SeenFile] = field(default_factory=dict)
    sequence_files: list[bytes] = field(default_factory=list)
    examples: dict[str, Counter[str]] = field(default_factory=dict)


def ingest(context: Context, names: list[str], explain: bool) -> Ingested:
    store = context.store
    _check_fixed_settings(context)
    ingested = Ingested(Ledger(store))
    ledger, before = ingested.ledger, ingested.ledger.reasons().total()
    intake: Intake | None = None
    total, done = _total_size(names), 0

    def progress(before_file: int, within_file: int) -> None:
        context.progress("Reading", before_file + within_file, total)

    for name in names:
        with opened(name) as source:
            size = source.size or 0
            file = SeenFile(None, size, b"" if source.size is None else source.fingerprint(size))
            ingested.files[source.path] = file
            if source.size == 0:
                ledger.saw(source, file)
            elif not ledger.is_unchanged(source, file):
                if intake is None:
                    intake = _new_intake(context, ingested, explain)
                intake.read(source, file, partial(progress, done))
            done += size
    if intake:
        intake.finish()
    for record in ledger.newly_vanished() if names else ():
        context.note(
            f"{record.name} was rotated away after its line {record.lines:,}, and any later lines "
            "of it were not read. Name the rotated files too, as in access.log*"
        )
    if ledger.changed:
        cache.keep_only(store, cache.RESULT, ())
        store.set_meta("reading", context.settings.reading)
    if store.meta("defaults", Reading) is None:
        store.set_meta("defaults", Reading())
    ingested.new_lines = ledger.reasons().total() - before
    return ingested


def _new_intake(context: Context, ingested: Ingested, explain: bool) -> "Intake":
    from smds_cli.ingest.appending import Intake

    return Intake(context, ingested, explain)


def _total_size(names: list[str]) -> int | None:
    try:
        return None if STDIN in names else sum(Path(name).stat().st_size for name in names)
    except OSError:
        return None  # opening the file will say what is wrong


def _check_fixed_settings(context: Context) -> None:
    """Some settings shape the stored rows themselves, so they cannot be applied afterwards."""
    store, settings = context.store, context.settings
    stored = store.meta("reading", Reading) or settings.reading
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
