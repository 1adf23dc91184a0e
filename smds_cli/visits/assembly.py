"""Joins the cleaned slices' visits into sessions, ordered by (end, start, pages)."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Proof, Settings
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
from smds_cli.store import cache
from smds_cli.store.database import Store
from smds_cli.visits import proof
from smds_cli.visits.cleaning import ACTION_TYPES, TYPES, VIEW_TYPES, VISIT_TYPES, kept
from smds_cli.visits.names import OF_REFERRER, PageNames, name_pages
from smds_cli.visits.outcome import MACHINE_TYPES, Outcome
from smds_cli.visits.slices import Summary, read_machines, read_slices
from smds_cli.visits.spool import Spool

SESSIONS_AT_ONCE = 1 << 18


class Assembled(NamedTuple):
    sessions: Sessions
    names: PageNames
    entries: Columns  # the fields of each session's first view
    steps: Columns  # each one's `time`, `referrer` and `duration`
    proof_asked: list[Proof]
    inferred: int  # steps
    machines: Columns
    loaders: float  # the share of the visits that loaded assets


def assemble(store: Store, settings: Settings, outcome: Outcome, threads: Executor) -> Assembled:
    """Every stored request that is in no session is counted in `outcome`."""
    for summary in cache.slice_summaries(store, Summary):
        outcome.dropped.update(summary.dropped)
        outcome.views_lost.update(summary.views_lost)
    room = _room(settings)
    machines = Spool(MACHINE_TYPES, room // 4)
    for lines in read_machines(store):
        machines.append(lines)
    views, visits, actions, proof_asked = _of_people(store, settings, outcome, machines, threads)
    offsets = offsets_of(visits["length"])

    def parts() -> Iterator[Columns]:
        for first in range(0, len(offsets) - 1, SESSIONS_AT_ONCE):
            bounds = offsets[first : first + SESSIONS_AT_ONCE + 1]
            opens = np.zeros(bounds[-1] - bounds[0], np.bool_)
            opens[bounds[:-1] - bounds[0]] = True
            yield take(views, slice(bounds[0], bounds[-1])) | {"opens": opens}

    def with_visitors() -> Columns:
        return views | {"visitor": np.repeat(visits["visitor"], visits["length"])}

    used = [actions["page"], *(part["page"] for part in parts())]
    names = name_pages(store, PageRules(settings.pages), used, with_visitors)
    step_types = {"time": VIEW_TYPES["time"], "referrer": VIEW_TYPES["referrer"], "token": np.int32}
    step_types |= {"duration": np.int32}
    spool, lengths, inferred = Spool(step_types, room), [np.empty(0, np.int64)], 0
    for part in parts():
        tokens, opens = 2 * names.of(part["page"]), part["opens"]
        is_step, which = opens | names.moves(part["page"]), np.cumsum(opens) - 1
        lengths.append(np.bincount(which[is_step]))
        fits = (lengths[-1] <= settings.sessions.longest_visit)[which]
        outcome.drop("oversized", part["page"], ~fits & ~part["from_asset"])
        outcome.drop("reload", part["page"], fits & ~is_step & ~part["from_asset"])
        outcome.assets_as_views += int(np.count_nonzero(fits & is_step & part["from_asset"]))
        inferred += int(np.count_nonzero(fits & is_step & (part["page"] >= OF_REFERRER)))
        spool.append(take(part | {"token": tokens}, is_step))
    steps = spool.columns()
    sequences = Sequences(steps["token"], offsets_of(np.concatenate(lengths)))
    ends = views["time"][offsets[1:] - 1].astype(np.int64)
    chosen = np.flatnonzero(sequences.lengths <= settings.sessions.longest_visit)
    chosen = _in_order(chosen, sequences, visits["time"], ends)
    spool = Spool(step_types, room)
    for first in range(0, len(chosen), SESSIONS_AT_ONCE):
        spool.append(take(steps, sequences.positions(chosen[first : first + SESSIONS_AT_ONCE])))
    steps = spool.columns()
    sessions = Sessions(
        pages=list(names.places),
        sequences=Sequences(steps["token"], offsets_of(sequences.lengths[chosen])),
        visitors=visits["visitor"][chosen],
        times=steps["time"],
        ends=ends[chosen],
        actions=_in_sessions(actions, chosen, len(ends), names),
        hosts=names.hosts,
        durations=steps["duration"] if (steps["duration"] > 0).any() else None,
    )
    entries = {name: views[name][offsets[chosen]] for name in VIEW_TYPES}
    entries |= {name: visits[name][chosen] for name in ("agent", "campaign")}
    loaders = np.count_nonzero(visits["loaded"]) / max(1, len(ends))
    return Assembled(
        sessions, names, entries, steps, proof_asked, inferred, machines.columns(), loaders
    )


def _room(settings: Settings) -> int:
    """In bytes, for one column."""
    return settings.memory_mb << 16


def _of_people(
    store: Store, settings: Settings, outcome: Outcome, machines: Spool, threads: Executor
) -> tuple[Columns, Columns, Columns, list[Proof]]:
    """The views, visits and actions that are left once all visits have been judged together."""
    room = _room(settings)
    spool = Spool(proof.SIGNS, room)
    for cleaned in read_slices(store, threads, views=False):
        spool.append(cleaned.visits)
    verdicts, proof_asked = proof.judge(spool.columns(), settings)
    wanted = ("visitor", "time", "length", "agent", "campaign", "loaded")
    views = Spool(TYPES[0], room)
    visits = Spool({name: VISIT_TYPES[name] for name in wanted}, room)
    actions, people = Spool(ACTION_TYPES, room // 2), 0
    for cleaned in read_slices(store, threads):
        some, verdicts = np.split(verdicts, [row_count(cleaned.visits)])
        of_views = np.repeat(some, cleaned.visits["length"]) * ~cleaned.views["from_asset"]
        lines = cleaned.views | {
            "visitor": np.repeat(cleaned.visits["visitor"], cleaned.visits["length"])
        }
        for code, rule in enumerate(proof.RULES, 1):
            outcome.blame(rule, lines, of_views == code)
            outcome.views_lost[rule] += int(np.count_nonzero(of_views == code))
        machines.append(outcome.machine_lines())
        cleaned = kept(cleaned, some == 0)
        cleaned.actions["visit"][cleaned.actions["visit"] >= 0] += people
        people += row_count(cleaned.visits)
        for spool, rows in zip((views, visits, actions), cleaned, strict=True):
            spool.append(rows)
    return views.columns(), visits.columns(), actions.columns(), proof_asked


def _in_sessions(actions: Columns, chosen: Array, count: int, names: PageNames) -> Columns:
    """The actions with their sessions and their pages' numbers, in an order that no id decides."""
    numbers = np.full(count + 1, -1, np.int64)
    numbers[chosen] = np.arange(len(chosen))
    actions = {name: column for name, column in actions.items() if name != "visit"} | {
        "session": numbers[actions["visit"]],
        "page": names.of(actions["page"]),
        "came_from": names.of(actions["came_from"]),
    }
    actions = take(actions, (actions["session"] >= 0) | (actions["kind"] == FAILED_PAGE))
    return take(actions, np.lexsort([actions[name] for name in ("status", "page", "time")]))


def _in_order(sessions: Array, steps: Sequences, starts: Array, ends: Array) -> Array:
    """Sorts by times and first two pages at once, and the few remaining ties one by one."""
    at, lengths = steps.offsets[sessions], steps.lengths[sessions]
    second = np.where(lengths > 1, steps.tokens[at + (lengths > 1)] + 1, 0)
    pages = steps.tokens[at].astype(np.int64) << 32 | second
    times = ends[sessions].astype(np.uint64) << 32 | starts[sessions]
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
        ordered[rows] = sorted(ordered[rows].tolist(), key=steps.pattern)
    return ordered
