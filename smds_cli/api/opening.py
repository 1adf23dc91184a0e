"""From a call's arguments to a run: settles the settings, opens the store and reads the logs."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from smds_cli.api import rerun
from smds_cli.api.forgetting import apply_retention
from smds_cli.api.run import Run
from smds_cli.config.clock import iso, period
from smds_cli.config.load import (
    Layer,
    combine,
    home_expanded,
    layer_from,
    layer_of,
    read_config,
    still_known,
)
from smds_cli.config.settings import CLEANING, DEFAULT_OUTPUT, SELECTION, Settings
from smds_cli.exceptions import ConfigError
from smds_cli.ingest.news import ingest
from smds_cli.ingest.readings import stored_defaults
from smds_cli.ingest.trouble import mark_told
from smds_cli.read.finding import Named, expand
from smds_cli.reporter import Progress, Reporter, logger
from smds_cli.results.status import LastRun
from smds_cli.store.connecting import open_store
from smds_cli.workers import Workers
lazy from smds_cli.visits.selection import conditions

PathName = str | os.PathLike[str]
Logs = PathName | Iterable[PathName]


def given_layers(command: str, config: PathName | None, options: Mapping[str, Any]) -> list[Layer]:
    """`default_output` ranks below the config: only the command line writes files unasked."""
    options = dict(options)
    fallback = layer_of({"output": options.pop("default_output", None)})
    given = layer_of(options, own_section=command)
    return [fallback, read_config(Path(config)) if config else {}, given]


def state_folder(settings: Settings) -> Path:
    if not settings.state:
        raise ConfigError("name the store with --state DIR.")
    return home_expanded(settings.state)


@contextmanager
def open_run(
    command: str,
    logs: Logs,
    config: PathName | None,
    progress: Progress | None,
    options: Mapping[str, Any],
    explain: bool = False,
) -> Iterator[Run]:
    layers = given_layers(command, config, options)
    settings = combine(layers)
    _check_selection(settings)
    named = [os.fspath(log) for log in ([logs] if isinstance(logs, str | os.PathLike) else logs)]
    output = home_expanded(settings.output or DEFAULT_OUTPUT)
    state = state_folder(settings) if settings.state else None
    remembered: Layer = {}
    if not named and settings.logs and "state" not in layers[-1] and command != "forget":
        named = list(settings.logs)
        logger.info("Reading the logs named in the config: %s", ", ".join(named))
    found = expand(named, [output, *([state] if state else [])])
    if not (names := found.files) and not state:
        names, remembered = rerun.last_run(output)
        found = Named(names)
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        logger.info("Reading the logs of the last run, with its settings: %s%s", names[0], more)
    with ExitStack() as exits:
        store = exits.enter_context(open_store(state, settings.memory_mb, create=bool(names)))
        if not names:
            remembered = store.meta("cleaning", Layer) or {}
            if command != "forget":
                logger.info("No logs were named, so this reports on the store in %s.", state)
        settings = combine([stored_defaults(store), still_known(remembered), *layers])
        if command != "forget":
            _announce_selection(settings, layers[-1])
        workers, reporter = Workers(settings.jobs, settings.scheduler, exits), Reporter(progress)
        ingested = ingest(store, settings, found, workers, reporter, explain)
        run = Run(command, settings, store, workers, reporter, ingested, bool(named))
        apply_retention(run)
        if store.lasting and names:
            store.set_meta("cleaning", layer_from(settings, CLEANING))
            store.commit()
        yield run
        if store.lasting:
            now = iso(int(time.time()))
            store.set_meta(
                "last_run", LastRun(now, command, ingested.new_lines, reporter.headlines())
            )
            if ingested.missed:
                mark_told(store)
            store.commit()


def _check_selection(settings: Settings) -> None:
    """A slip of the pen should show before the logs are read."""
    period(settings, None)
    if settings.where:
        conditions(settings.where, settings)


def _announce_selection(settings: Settings, given: Layer) -> None:
    """One that comes from a config or the last run is easily overlooked."""
    taken_over = layer_from(settings, (name for name in SELECTION if name not in given))
    parts = [*taken_over.pop("where", ()), *(f"{k} {v}" for k, v in taken_over.items() if v)]
    if parts:
        logger.info("Only the sessions with: %s", "; ".join(parts))
