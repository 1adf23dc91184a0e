"""Erases a store's old data, after saving the little that must outlast it."""

import time
from dataclasses import replace

from smds_cli.api.run import Run
from smds_cli.config.clock import DAY, is_relative, second_of, zone_named
from smds_cli.config.load import Layer, combine, layer_from, still_known
from smds_cli.config.settings import PROFILE_SHAPING, Settings
from smds_cli.exceptions import ConfigError
from smds_cli.store import blocks, retention
from smds_cli.store.traffic import LONG_SILENCE_DAYS, last_sustained_hour
lazy from smds_cli.api.evolving import bequeath
lazy from smds_cli.visits.history import make_history


def apply_retention(run: Run) -> None:
    """Before anything is committed, so that old lines read again never come back."""
    store, settings = run.store, run.settings
    retention.erase_before(store, retention.cut_off(store))
    if not settings.keep_days:
        return
    # Finding the cut-off reads every block, so it waits for new lines or another setting.
    asked = [settings.keep_days, settings.timezone, int(blocks.index(store).ids.max(initial=0))]
    if store.meta("retained", list) != asked:
        forget_before(run, f"{settings.keep_days}d")
        store.set_meta("retained", asked)


def forget_before(run: Run, date: str) -> int:
    """Returns the lines erased."""
    store, zone = run.store, zone_named(run.settings.timezone)
    now = time.time()
    last_hour = last_sustained_hour(store, zone, now) if is_relative(date) else 0
    if last_hour is None:
        return 0
    second = second_of("before", date, zone, last_hour)
    if second > now:
        raise ConfigError(
            f"{date} lies in the future, and the store would take no new line until then. To "
            "erase everything, remove its folder."
        )
    latest = retention.latest_before(store, second)
    if is_relative(date) and (latest < 0 or second - latest > LONG_SILENCE_DAYS * DAY):
        # A young store may hold little but strays, and a cut-off is for good.
        second = latest + 1
    if latest >= 0:
        _keep_names(run, second)
    return retention.erase_before(store, second)


def note_profiling(run: Run) -> None:
    """Says whose profiles must outlast forgetting. A job that reads logs outranks a question."""
    store = run.store
    if run.named_logs or not store.meta("profiled_with_logs", bool):
        store.set_meta("profiled", layer_from(run.settings, PROFILE_SHAPING))
        store.set_meta("profiled_with_logs", run.named_logs)


def _keep_names(run: Run, second: int) -> None:
    """The main host and the profiles' ids come from the oldest sessions, but must not change."""
    store, profiled = run.store, run.store.meta("profiled", Layer)
    if profiled and not (run.named_logs and run.command in ("dynaweb", "report")):
        now = layer_from(run.settings, Settings.__struct_fields__)
        run = replace(run, settings=combine([now, still_known(profiled)]))
    sessions = make_history(store, run.settings, run.workers.threads, detailed=False).sessions
    if sessions.hosts and not run.settings.pages.host:
        store.set_meta("main_host", sessions.hosts[0])
    if profiled is not None:
        bequeath(run, sessions, second)
