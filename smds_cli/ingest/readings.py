"""The settings that shape stored rows. Those that name a format may change; the others may not."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from smds_cli.config.load import Layer, combine, layer_from, still_known
from smds_cli.config.settings import Reading, Settings
from smds_cli.exceptions import StateError
from smds_cli.store.database import Store
lazy from smds_cli.read.reader import formats_for

FORMAT = ("log_format", "fields", "time_format")


def stored_defaults(store: Store) -> Layer:
    """A store keeps the defaults that it began with, and the format that it was last given."""
    last = store.meta("reading", Layer) or {}
    given = {name: last[name] for name in FORMAT if name in last}
    return still_known({"reading": (store.meta("defaults", Layer) or {}) | given})


def settle(store: Store, settings: Settings, reads_logs: bool) -> tuple[int, list[Reading]]:
    """How often the format has changed, and the readings to try on a line, in order."""
    # A setting that the store has never met cannot have shaped it.
    layer = still_known({"reading": store.meta("reading", dict[str, Any])})
    stored, now = combine([layer_from(settings, ["reading"]), layer]).reading, settings.reading
    before = asdict(stored) | {"timezone": store.meta("zone", str) or settings.timezone}
    for name, asked in (asdict(now) | {"timezone": settings.timezone}).items():
        if name not in FORMAT and before[name] != asked:
            raise _refusal(store, name, before[name], asked)
    earlier = store.meta("earlier_formats", list[Layer]) or []
    if stored != now and reads_logs:
        formats_for(now)  # one that is refused must not be stored, as it would be tried for ever
        earlier.insert(0, {name: before[name] for name in FORMAT})
        store.set_meta("earlier_formats", earlier)
        store.set_meta("reading", now)
    # Rotated logs keep the format that they were written in.
    readings = [now, *(replace(now, **some) for some in earlier), replace(now, log_format=None)]
    return len(earlier), [item for at, item in enumerate(readings) if item not in readings[:at]]


def _refusal(store: Store, name: str, before: Any, now: Any) -> StateError:
    was, asked = (msgspec.json.encode(item).decode() for item in (before, now))
    return StateError(
        f"{store.folder}: `{name}` is now {asked}, but the stored requests were read with {was}. "
        "Set it back to go on with this store, or name a new --state folder and read the logs "
        "again. Nothing was changed."
    )
