"""Joins the cleaned slices' views into sessions, ordered by (end, start, pages)."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.facts import complete, joined
from smds_cli.model import (
    FAILED_PAGE,
    Array,
    Columns,
    Sequences,
    Sessions,
    distinct,
    offsets_of,
    row_count,
    run_starts,
    take,
)
from smds_cli.pages.rules import PageRules
from smds_cli.schema import FIELDS
from smds_cli.store import cache, words
from smds_cli.store.database import Store
from smds_cli.visits.cleaning import VIEW_FIELDS, Outcome
from smds_cli.visits.grouping import grouped, latest_of
from smds_cli.visits.names import PageNames, name_pages
from smds_cli.visits.slices import ACTION_TYPES, Summary, read_slices, timeout_of
from smds_cli.visits.spool import Spool


class Assembled(NamedTuple):
    sessions: Sessions
    names: PageNames
    entries: Columns  # the fields of each session's first view
    steps: Columns  # of each step, with its `referrer` if that is among the details


def assemble(
    store: Store, settings: Settings, details: tuple[str, ...], outcome: Outcome, threads: Executor
) -> Assembled:
    """Every stored request that is in no session is counted in `outcome`."""
    names = _names(store, settings, outcome, threads)
    timeout, share, fields = (
        timeout_of(settings),
        settings.memory_mb << 17,
        (*VIEW_FIELDS, *details),
    )
    types = {name: FIELDS[name].stored_as for name in fields}
    of_steps = {name: types[name] for name in ("time", "referrer") if name in fields}
    step_spool = Spool(of_steps | {"token": np.int32}, share)
    entry_spool = Spool(types | {"length": np.int64, "end": np.int64}, share)
    action_spool = Spool(ACTION_TYPES, share // 4)
    waiting = complete({}, fields, 0)
    for (views, actions), next_second in read_slices(store, details, threads):
        if row_count(waiting):
            views = joined([waiting, views])
            views = take(views, grouped(views["visitor"]))
        cut = _Cut(views, names.numbers, timeout)
        # A session that could still go on waits for the next slice, and so ends later than these.
        finished = cut.ends + timeout < next_second
        fits = finished & (cut.steps.lengths <= settings.sessions.max_steps)
        view_finished, view_fits = (np.repeat(mask, cut.view_counts) for mask in (finished, fits))
        waiting = take(views, ~view_finished)
        outcome.drop("oversized", views["page"], view_finished & ~view_fits)
        outcome.drop("reload", views["page"], view_fits & ~cut.is_step)
        chosen = cut.in_order(np.flatnonzero(fits))
        positions = cut.steps.positions(chosen)
        rows = np.flatnonzero(cut.is_step)[positions]
        step_spool.append(
            {name: views[name][rows] for name in of_steps} | {"token": cut.steps.tokens[positions]}
        )
        entry_spool.append(
            take(views, cut.firsts[chosen])
            | {"length": cut.steps.lengths[chosen], "end": cut.ends[chosen]}
        )
        action_spool.append(actions)
    steps, entries = step_spool.columns(), entry_spool.columns()
    sessions = Sessions(
        pages=list(names.places),
        sequences=Sequences(steps["token"], offsets_of(entries["length"])),
        visitors=entries["visitor"],
        times=steps["time"],
        ends=entries["end"],
        actions=_in_sessions(action_spool.columns(), entries, names.numbers, timeout),
        hosts=names.hosts,
    )
    return Assembled(sessions, names, entries, steps)


def _names(store: Store, settings: Settings, outcome: Outcome, threads: Executor) -> PageNames:
    in_use = np.zeros(words.word_count(store, "page"), np.bool_)
    for summary in cache.slice_summaries(store, Summary):
        outcome.dropped.update(summary.dropped)
        in_use[np.frombuffer(summary.pages, "<u4")] = True

    def views() -> Iterator[Columns]:
        for cleaned, _ in read_slices(store, (), threads):
            yield cleaned.views

    return name_pages(store, PageRules(settings.pages), in_use, views())


def _in_sessions(actions: Columns, entries: Columns, numbers: Array, timeout: int) -> Columns:
    """The actions with their sessions and their pages' numbers, in an order that no id decides."""
    sessions = np.full(row_count(actions), -1, np.int64)
    in_visit = np.flatnonzero(actions["came_from"] >= 0)
    sessions[in_visit] = latest_of(entries, take(actions, in_visit))
    # The visit may have been set aside as too long, and then an earlier session was found.
    sessions[actions["time"] > np.append(entries["end"], 0)[sessions] + timeout] = -1
    actions = {name: column for name, column in actions.items() if name != "visitor"} | {
        "session": sessions,
        "page": numbers[actions["page"]],
        "came_from": numbers[actions["came_from"]],
    }
    actions = take(actions, (sessions >= 0) | (actions["kind"] == FAILED_PAGE))
    return take(actions, np.lexsort([actions[name] for name in ("status", "page", "time")]))


class _Cut:
    """Views cut into sessions, with reloads folded."""

    def __init__(self, views: Columns, numbers: Array, timeout: int) -> None:
        tokens, seconds = 2 * numbers.take(views["page"]), views["time"]
        opens = run_starts(views["visitor"])
        opens[1:] |= seconds[1:] - seconds[:-1] > timeout
        firsts, is_step = np.flatnonzero(opens), opens | run_starts(tokens)
        self.view_counts = np.diff(firsts, append=len(tokens))
        self.ends = seconds[firsts + self.view_counts - 1].astype(np.int64)
        self.starts, self.firsts = seconds[firsts], firsts
        self.is_step = is_step
        offsets = np.append(np.flatnonzero(opens[is_step]), np.count_nonzero(is_step))
        self.steps = Sequences(tokens[is_step], offsets)

    def in_order(self, sessions: Array) -> Array:
        """Sorts by times and first two pages at once, and the few remaining ties one by one."""
        at, lengths = self.steps.offsets[sessions], self.steps.lengths[sessions]
        second = np.where(lengths > 1, self.steps.tokens[at + (lengths > 1)] + 1, 0)
        pages = self.steps.tokens[at].astype(np.int64) << 32 | second
        times = self.ends[sessions].astype(np.uint64) << 32 | self.starts[sessions]
        order = np.argsort(times)
        shared = ~run_starts(times[order])
        shared[:-1] |= shared[1:]
        some = order[shared]
        order[shared] = some[np.lexsort((pages[some], times[some]))]
        groups = np.cumsum(run_starts(times[order]) | run_starts(pages[order]))
        ordered: Array = sessions[order]
        tied = np.bincount(groups)[groups] > 1
        for group in distinct(groups[tied & (lengths[order] > 2)]).tolist():
            rows = slice(groups.searchsorted(group), groups.searchsorted(group, "right"))
            ordered[rows] = sorted(ordered[rows].tolist(), key=self.steps.pattern)
        return ordered
