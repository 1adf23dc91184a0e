"""The stages between the store and the answers. Each runs once, and only if an answer needs it.

Their modules are imported lazily, so that a run with nothing new never loads the compiler.
"""

from functools import cached_property

from smds_cli.answers.scope import Scope
from smds_cli.api.run import Run
from smds_cli.config.clock import Span, is_relative, period, zone_named
from smds_cli.exceptions import ConfigError
from smds_cli.store import logs
from smds_cli.store.traffic import last_sustained_hour
lazy from smds_cli.api.clusters import BY_PAGE, BY_TYPE, cluster_batches
lazy from smds_cli.mining.smds.batch import Alignments, MinedBatch
lazy from smds_cli.visits import keeping
lazy from smds_cli.visits.history import history_of_sequences, make_history
lazy from smds_cli.visits.selection import Selection, select


class Stages:
    def __init__(
        self, run: Run, *, detailed: bool = False, explain: bool = False, versus: str | None = None
    ) -> None:
        self.run = run
        self.notes: list[str] = []  # about the sessions, once they are made
        self._detailed = detailed or bool(run.settings.where) or run.store.lasting
        self._explain, self._versus = explain, versus

    @cached_property
    def history(self) -> keeping.History:
        run, settings = self.run, self.run.settings
        if run.ingested.sequence_files:
            if settings.since or settings.until:
                raise ConfigError("SPMF input has no times, so --since and --until cannot apply.")
            return history_of_sequences(run.ingested.sequence_files, settings)
        store = run.store
        if store.lasting and not self._explain and (known := keeping.kept(store, settings)):
            return known
        run.reporter.progress("Finding sessions", 0, None)
        history = make_history(
            store, settings, run.workers.threads, detailed=self._detailed, explain=self._explain
        )
        if store.lasting:
            keeping.keep(store, settings, history)
        return history

    @cached_property
    def span(self) -> Span:
        settings, last_hour = self.run.settings, None
        if is_relative(settings.since) or is_relative(settings.until):
            last_hour = last_sustained_hour(self.run.store, zone_named(settings.timezone))
        return period(settings, last_hour)

    @cached_property
    def selection(self) -> Selection:
        return select(self.history.sessions, self.span, self.run.settings, self._versus)

    @cached_property
    def scope(self) -> Scope:
        selection, run = self.selection, self.run
        dropped = self.history.dropped + selection.dropped()
        read = logs.line_counts(logs.stored_logs(run.store)).total()
        read = read or len(selection.sessions.sequences.tokens) + dropped.total()
        scope = Scope(
            selection.sessions, read, dropped, run.settings.timezone, selection.starts_in_period
        )
        self.notes = [*self.history.notes, *selection.notes, *scope.notes()]
        for note in self.notes:
            run.reporter.note(note)
        return scope

    @cached_property
    def clusters(self) -> tuple[list[MinedBatch], Alignments]:
        return cluster_batches(self.run, self.scope.sessions, BY_PAGE)

    @cached_property
    def alignments_by_type(self) -> Alignments:
        sessions = self.scope.sessions
        if sessions.by_type is sessions:
            return self.clusters[1]
        return cluster_batches(self.run, sessions.by_type, BY_TYPE)[1]
