"""Erases a store's old data, after saving the little that must outlast it."""

import time
from dataclasses import replace

from smds_cli.api.run import Run
from smds_cli.config.clock import DAY, is_relative, second_of, zone_named
from smds_cli.config.load import Layer, combine, layer_from, still_known
from smds_cli.config.settings import Settings
from smds_cli.errors import ConfigError
from smds_cli.store import blocks, retention
from smds_cli.store.traffic import last_sustained_hour


def apply_retention(run: Run) -> None:
    """Before anything is committed, so that old lines read again never come back."""
    store, settings = run.store, run.settings
    retention.erase_before(store, retention.cut_off(store))
    if not settings.keep_days:
        return
    # The cut-off can move only with one of these.
    asked = [settings.keep_days, settings.timezone, int(blocks.index(store).ids.max(initial=0))]
    if store.meta("retained", list) != asked:
        forget_before(run, f"{settings.keep_days}d")
        store.set_meta("retained", asked)


def forget_before(run: Run, date: str) -> int:
    """Returns the lines erased."""
    zone, last_hour = zone_named(run.settings.timezone), 0
    if is_relative(date):
        if (sustained := last_sustained_hour(run.store, zone)) is None:
            return 0
        last_hour = sustained
    second = second_of("before", date, zone, last_hour)
    if not is_relative(date) and second > time.time() + DAY:
        raise ConfigError(
            f"{date} lies in the future, and the store would take no new line until then. To "
            "erase everything, remove its folder."
        )
    if retention.holds_older(run.store, second):
        _keep_names(run, second)
    return retention.erase_before(run.store, second)


def _keep_names(run: Run, second: int) -> None:
    """The main host and the profiles' ids come from the oldest sessions, but must not change."""
    from smds_cli.api.evolving import bequeath
    from smds_cli.visits.history import make_history

    store, profiled = run.store, run.store.meta("profiled", Layer)
    now = layer_from(run.settings, Settings.__struct_fields__)
    run = replace(run, settings=combine([now, still_known(profiled or {})]))
    sessions = make_history(store, run.settings, run.workers.threads, detailed=False).sessions
    if sessions.hosts and not run.settings.pages.host:
        store.set_meta("main_host", sessions.hosts[0])
    if profiled is not None:
        bequeath(run, sessions, second)
