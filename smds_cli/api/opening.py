"""One run: from arguments to a locked store that holds the logs, and on to its sessions."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from smds_cli.api import last_run
from smds_cli.api.context import Context, Progress, log
from smds_cli.config.clock import period, zone_named
from smds_cli.config.load import Layer, combine, layer_of, read_config
from smds_cli.config.settings import DEFAULT_OUTPUT, Settings
from smds_cli.errors import ConfigError
from smds_cli.ingest.news import ingest
from smds_cli.model import Sessions
from smds_cli.read.files import expand
from smds_cli.render.replacing import replace_files
from smds_cli.results.common import LineCounts, Timeline
from smds_cli.results.status import LastRun
from smds_cli.schema import TABLE
from smds_cli.store import cache
from smds_cli.store.database import open_store
from smds_cli.visits.calendar import Calendar, iso, span

if TYPE_CHECKING:
    from smds_cli.visits.slices import Cleaner

PathName = str | os.PathLike[str]
Logs = PathName | Iterable[PathName]
Value = TypeVar("Value")

NOT_IN_RESULTS = ("logs", "output", "state", "jobs", "memory_mb", "scheduler")
RESULTS_KEPT = 8


class Run:
    def __init__(self, context: Context, names: list[str], named: bool, explain: bool) -> None:
        self.context, self.settings, self.store = context, context.settings, context.store
        self.ingested = ingest(context, names, explain)
        self.examples: dict[str, Counter[int]] = {}
        self._named, self._explain = named, explain
        if self.store.lasting and names:
            self.store.set_meta("cleaning", last_run.settings_layer(self.settings))
            self.store.commit()

    @cached_property
    def _cut(self) -> tuple[Sessions, Counter[str]]:
        if self.ingested.sequence_files:
            from smds_cli.read import spmf

            if self.settings.since or self.settings.until:
                raise ConfigError("SPMF input has no times, so --since and --until cannot apply.")
            return spmf.parse(self.ingested.sequence_files, self.settings.sessions.max_steps)
        from smds_cli.visits.assembly import assemble
        from smds_cli.visits.cleaning import Outcome
        from smds_cli.visits.slices import Cleaner

        self.context.progress("Finding sessions", 0, None)
        outcome = Outcome(self._explain, examples=self.examples)
        cleaner = Cleaner(self.store, self.settings, outcome)
        cleaner.run(self.context.threads)
        sessions = assemble(self.store, self.settings, outcome, self.context.threads)
        dropped, reasons = outcome.dropped, self.ingested.ledger.reasons()
        del reasons["request"]
        self._note_oddities(
            sessions, dropped + Counter(not_a_request=reasons["not_a_request"]), cleaner
        )
        return sessions, dropped + reasons

    def _note_oddities(self, sessions: Sessions, dropped: Counter[str], cleaner: "Cleaner") -> None:
        note = self.context.note
        logs = any(item.formats != [TABLE] for item in self.ingested.ledger.sources.values())
        if logs and cleaner.saw_no_agents and not self.settings.bots.keep_bots:
            note("The log has no user agents: visitors go by address, and bots by behaviour alone.")
        if dropped["oversized"]:
            steps = self.settings.sessions.max_steps
            note(
                f"{dropped['oversized']:,} views were set aside in sessions of over {steps} steps."
            )
        if (
            not len(sessions)
            and dropped["failed"] + dropped["not_a_request"] > 0.9 * dropped.total()
        ):
            note("No request succeeded. If that is not so, give --log-format the server's format.")
        if dropped["other_host"] and not len(sessions):
            note(f"No page of the host {self.settings.pages.host} was found.")
        if sessions.starts is not None and len(sessions):
            first, last = span(sessions.starts)
            strays = sessions.starts[(sessions.starts < first) | (sessions.starts > last)]
            if len(strays):
                note(
                    f"Stray stamps far from all others, such as {iso(int(strays[0]))}, are counted "
                    f"but left out of timelines ({len(strays):,} of the sessions)."
                )

    @property
    def keeps_work(self) -> bool:
        """Work on a part of the history is not kept, lest it push out the whole."""
        return self.store.lasting and not (self.settings.since or self.settings.until)

    @property
    def sessions(self) -> Sessions:
        return self._cut[0]

    @cached_property
    def calendar(self) -> Calendar | None:
        starts = self.sessions.starts
        if starts is None or not len(starts):
            return None
        return Calendar.of(starts, zone_named(self.settings.timezone))

    @cached_property
    def timeline(self) -> Timeline | None:
        calendar, starts = self.calendar, self.sessions.starts
        if calendar is None or starts is None:
            return None
        counts, complete = calendar.count(starts).tolist(), calendar.complete.tolist()
        return Timeline(calendar.unit, calendar.labels, counts, complete)

    @cached_property
    def header(self) -> dict[str, Any]:
        """The fields of `Result`."""
        (sessions, reasons), dropped, bots = self._cut, Counter[str](), dict[str, int]()
        for reason, count in sorted(reasons.items()):
            kind, _, rule = reason.partition(".")
            dropped[kind] += count
            bots |= {rule: count} if rule else {}
        views = len(sessions.sequences.tokens)
        read = self.ingested.ledger.reasons().total() or views + dropped.total()
        times = span(sessions.starts) if sessions.starts is not None and len(sessions) else None
        return {
            "lines": LineCounts(read, views, dict(dropped), bots),
            "sessions": len(sessions),
            "start": iso(times[0]) if times else None,
            "end": iso(times[1]) if times else None,
            "timezone": self.settings.timezone,
        }

    def remembered(self, kind: type[Value], compute: Callable[[], Value], *inputs: Any) -> Value:
        """With nothing new and the same settings, the last answer stands."""
        if not self.store.lasting:
            return compute()
        names = [name for name in Settings.__struct_fields__ if name not in NOT_IN_RESULTS]
        key = cache.key_of(kind.__name__, last_run.settings_layer(self.settings, names), inputs)
        result = cache.recall(self.store, cache.RESULT, key, kind)
        if result is None:
            result = compute()
            cache.remember(self.store, cache.RESULT, key, result)
            newest = cache.keys(self.store, cache.RESULT)[-RESULTS_KEPT:]
            cache.keep_only(self.store, cache.RESULT, newest)
        return result

    def write(self, files: Callable[[], dict[str, bytes]]) -> None:
        if self.settings.output is not None:
            record = {}
            if self._named:
                record[last_run.LAST_RUN] = last_run.record_of(self.ingested.files, self.settings)
            replace_files(Path(self.settings.output), files() | record)


def per_run(compute: Callable[[Run], Value]) -> Callable[[Run], Value]:
    """Does the work once, however many of a run's answers need it."""
    done: WeakKeyDictionary[Run, Value] = WeakKeyDictionary()

    def recalled(run: Run) -> Value:
        if run not in done:
            done[run] = compute(run)
        return done[run]

    return recalled


@contextmanager
def open_run(
    command: str,
    logs: Logs,
    config: PathName | None,
    progress: Progress | None,
    options: Mapping[str, Any],
    explain: bool = False,
) -> Iterator[Run]:
    layers = given_layers(config, options)
    settings = combine(layers)
    period(settings)
    named = [os.fspath(log) for log in ([logs] if isinstance(logs, str | os.PathLike) else logs)]
    output = Path(settings.output or DEFAULT_OUTPUT)
    state = Path(settings.state).expanduser() if settings.state else None
    remembered: Layer = {}
    if not named and settings.logs and "state" not in layers[-1]:
        named = list(settings.logs)
        log.info("Reading the logs named in the config: %s", ", ".join(named))
    names = expand(named, [output, *([state] if state else [])])
    if not names and not state:
        names, remembered = last_run.last_run(output)
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        log.info("Reading the logs of the last run, with its settings: %s%s", names[0], more)
    with ExitStack() as exits:
        store = exits.enter_context(open_store(state, settings.memory_mb, create=bool(names)))
        if not names:
            remembered = store.meta("cleaning", dict[str, Any]) or {}
            log.info("No logs were named, so this reports on the store in %s.", state)
        # A later release may read with other defaults; a store keeps those that it began with.
        defaults = {"reading": store.meta("defaults", dict[str, Any]) or {}}
        context = Context(combine([defaults, remembered, *layers]), store, progress, exits)
        run = Run(context, names, bool(named), explain)
        yield run
        if store.lasting:
            # Only a note's first line is kept: the others quote the log.
            now, notes = iso(int(time.time())), [note.partition("\n")[0] for note in context.notes]
            store.set_meta("last_run", LastRun(now, command, run.ingested.new_lines, notes))
            store.commit()


def given_layers(config: PathName | None, options: Mapping[str, Any]) -> list[Layer]:
    """`default_output` ranks below the config: only the command line writes files unasked."""
    options = dict(options)
    fallback = layer_of({"output": options.pop("default_output", None)})
    return [fallback, read_config(Path(config)) if config else {}, layer_of(options)]
