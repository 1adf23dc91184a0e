"""Finds the days on which two logs hold the same requests. docs/cron.md has the rule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import DAY
from smds_cli.model import Array, Columns, distinct, run_starts
from smds_cli.pages.rules import BACKGROUND
from smds_cli.schema import NOT_SENT_ID
from smds_cli.visits import crawlers
from smds_cli.visits.grouping import among, by_time, grouped, mixed, places_in
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.overlaps import QUIET_SECONDS, Log
from smds_cli.visits.urls import Urls

OF_REQUESTS = ("time", "visitor", "client", "agent", "page", "method", "status")
VISITOR, CLIENT, AGENT, ANYONE = LEVELS = range(4)
"""How much two logs agree on who asked: a copy may lack agents, mask addresses, or do both."""
NO_EVIDENCE = -1
MOST_AGREE = (1 / 2, 1 / 2, 2 / 3, 2 / 3)
NEARLY_ALL = 0.98
"""It takes this many where both logs have agents and those differ, as if one had cut them."""
GATHERED_FROM_EACH = (0, 0, 0.1, 0.1)
GATHERED_SECONDS = (3, 3, 20, 20)  # among dozens of logs, chance finds a few in one or another
ENOUGH = 3
POLLS_A_DAY = 5
SMALL_LOG = 20
PARTNERS = 16
"""A request that still more logs hold is compared with only so many of them."""


class Agreement(NamedTuple):
    stretch: int  # the first second of a day, or of a part of a very busy one
    logs: tuple[int, int]
    level: int
    seconds: int  # that show it
    gathered: int = 0
    """One of the two, if they agree only in that it was gathered from several logs."""


def who(rows: Columns, level: int, urls: Urls) -> Array:
    if level == VISITOR:
        return rows["visitor"]
    if level == CLIENT:
        return np.where(rows["client"] != 0, rows["client"], rows["visitor"])
    return urls.agents.of(rows["agent"]) * np.uint64(level == AGENT)


def what(rows: Columns, urls: Urls) -> Array:
    """The page and the answer. An export knows no 304, and a copy may lack the host."""
    urls.pages.learn(rows["page"])
    answers = np.where(is_answered(rows["status"]), 0, rows["status"]).astype(np.int64)
    return mixed(urls.of_pages("place", rows["page"]), 2 * answers + is_get(rows["method"]))


def agreements(rows: Columns, logs: Mapping[int, Log], urls: Urls) -> list[Agreement]:
    """Each two logs that share a request in a stretch, unless its evidence parts them."""
    asked = mixed(what(rows, urls), rows["stretch"])
    shared = np.stack(_partners(mixed(asked, rows["time"]), rows["log"]))
    if not shared.size:
        return []
    pairs = _Pairs(rows, logs, shared)
    personal = _personal(rows, urls)
    best, levels = np.zeros(len(pairs.keys)), np.full(len(pairs.keys), NO_EVIDENCE)
    counts, parted = np.zeros(len(pairs.keys), np.int64), np.zeros(len(pairs.keys), np.bool_)
    gathered_at = np.full(pairs.logs.shape, NO_EVIDENCE)
    with_agents = distinct(mixed(rows["log"], rows["stretch"])[rows["agent"] > NOT_SENT_ID])
    have_agents = np.all(
        [among(mixed(side, pairs.stretches), with_agents) for side in pairs.logs], axis=0
    )
    for level in LEVELS:
        most = np.where(have_agents & (level in (CLIENT, ANYONE)), NEARLY_ALL, MOST_AGREE[level])
        keys = mixed(asked, who(rows, level, urls))
        tally = pairs.count(keys, personal & _are_alone(keys, rows["time"]))
        shares = tally.matched / np.maximum(tally.telling, 1)
        better = shares.max(axis=0) > np.maximum(best, most)
        best[better], levels[better] = shares.max(axis=0)[better], level
        counts[better] = tally.seconds[better]
        parted |= tally.telling.all(axis=0)
        gathered = tally.share_elsewhere > most
        gathered &= tally.seconds_elsewhere >= GATHERED_SECONDS[level]
        gathered &= (shares >= GATHERED_FROM_EACH[level]) & (gathered_at == NO_EVIDENCE)
        gathered_at[gathered] = level
    agree = (levels != NO_EVIDENCE) | ~parted
    found = [
        Agreement(*pairs.named(at), int(levels[at]), int(counts[at]))
        for at in np.flatnonzero(agree).tolist()
    ]
    return found + [
        Agreement(*pairs.named(at), int(gathered_at[side, at]), 0, int(pairs.logs[side, at]))
        for side, at in np.argwhere((gathered_at != NO_EVIDENCE) & (levels == NO_EVIDENCE)).tolist()
    ]


def settled(found: Iterable[Agreement], logs: Mapping[int, Log]) -> list[Agreement]:
    """Those that chance cannot explain. A day with little evidence goes by the logs' others."""
    by_logs, repeats = defaultdict[tuple[int, int], list[Agreement]](list), list[Agreement]()
    for item in found:
        (repeats if item.gathered else by_logs[item.logs]).append(item)
    for both, items in by_logs.items():
        one, other = (logs[log] for log in both)
        total = sum(item.seconds for item in items)
        is_exact = any(item.level in (VISITOR, CLIENT) for item in items)
        if (
            max(item.seconds for item in items) >= ENOUGH
            or total >= max(ENOUGH, min(one.requests, other.requests) / 2)
            or (is_exact and _may_share_few(one, other, total))
        ):
            loosest = max(item.level for item in items)
            repeats += [
                item if item.seconds >= ENOUGH else item._replace(level=loosest) for item in items
            ]
    return sorted(repeats)


def _may_share_few(one: Log, other: Log, seconds: int) -> bool:
    """Rotation or a balancer may part two identical lines, so that is not always a repeat."""
    inner, outer = sorted((one, other), key=lambda log: log.last - log.opens)
    if outer.opens <= inner.opens < outer.last and outer.opens < inner.last <= outer.last:
        return inner.last - inner.first <= DAY or inner.requests <= SMALL_LOG
    return seconds > 1 and min(one.last, other.last) - max(one.first, other.first) <= DAY


def _personal(rows: Columns, urls: Urls) -> Array:
    """People's requests, as monitors and scanners do reach two servers at once.

    A log that has none in a stretch, such as an extract of one crawler's lines, goes by the rest.
    """
    part = mixed(rows["log"], rows["stretch"])
    habits = mixed(mixed(rows["visitor"], what(rows, urls)), part)
    order = grouped(habits)
    sizes = np.diff(np.flatnonzero(run_starts(habits[order])), append=len(order))
    usable = np.empty(len(order), np.bool_)
    usable[order] = np.repeat(sizes <= POLLS_A_DAY, sizes)
    failed = rows["status"] >= 400
    usable &= failed | (urls.page_kinds.of(rows["page"]) & BACKGROUND == 0)
    people = usable & ~failed
    people &= urls.agent_kinds.of(rows["agent"]) != crawlers.NAMED
    return people | (usable & ~among(part, distinct(part[people])))


def _are_alone(keys: Array, times: Array) -> Array:
    """Rows whose key no log has in the seconds around. Busy servers share the others by chance."""
    order = by_time(times, None)
    order = order[grouped(keys[order])]
    opens = run_starts(mixed(keys, times)[order])
    firsts = order[opens]
    near = ~run_starts(keys[firsts]) & (np.diff(times[firsts], prepend=0) <= QUIET_SECONDS)
    alone = np.empty(len(order), np.bool_)
    alone[order] = ~(near | np.append(near[1:], False))[np.cumsum(opens) - 1]
    return alone


def _partners(keys: Array, logs: Array) -> tuple[Array, Array]:
    """Two rows for each key that two logs share. The rows must stand by log."""
    order = grouped(keys)
    order = order[run_starts(keys[order]) | run_starts(logs[order])]
    keys, places = keys[order], np.arange(len(order))
    ones, others = [], []
    for gap in range(1, PARTNERS + 1):
        places = places[places + gap < len(order)]
        places = places[keys[places] == keys[places + gap]]
        ones.append(order[places])
        others.append(order[places + gap])
    return np.concatenate(ones), np.concatenate(others)


class _Tally(NamedTuple):
    """For either side of each pair of logs, of its telling requests."""

    telling: Array
    matched: Array  # by the other side
    seconds: Array  # in which either side's are
    share_elsewhere: Array  # that any other log has
    seconds_elsewhere: Array


class _Pairs:
    """Each two logs that share something in a stretch, and the time that both cover."""

    def __init__(self, rows: Columns, logs: Mapping[int, Log], shared: Array) -> None:
        self._rows = rows
        self.keys, firsts = np.unique(self._keys_of(*shared), return_index=True)
        self.stretches, self.logs = (
            rows["stretch"][shared[0, firsts]],
            rows["log"][shared[:, firsts]],
        )
        spans = np.array([[logs[log][:2] for log in side] for side in self.logs.tolist()])
        stretches = np.append(distinct(rows["stretch"]), 1 << 32)
        self._ends = stretches[stretches.searchsorted(self.stretches, "right")] - 1
        self._first = np.maximum(spans[..., 0].max(axis=0), self.stretches)
        self._last = np.minimum(spans[..., 1].min(axis=0), self._ends)

    def _keys_of(self, ones: Array, others: Array) -> Array:
        logs = self._rows["log"]
        return mixed(mixed(self._rows["stretch"][ones], logs[ones]), logs[others])

    def named(self, at: int) -> tuple[int, tuple[int, int]]:
        return int(self.stretches[at]), (int(self.logs[0, at]), int(self.logs[1, at]))

    def count(self, keys: Array, telling: Array) -> _Tally:
        times, logs = self._rows["time"], self._rows["log"]
        keys = mixed(keys, times)
        sides = _partners(keys, logs)
        pairs = places_in(self._keys_of(*sides), self.keys)
        matched = [
            np.bincount(pairs[(pairs >= 0) & telling[side]], minlength=len(self.keys))
            for side in sides
        ]

        tells = np.flatnonzero((pairs >= 0) & (telling[sides[0]] | telling[sides[1]]))
        moments = distinct(pairs[tells].astype(np.int64) << 32 | times[sides[0][tells]])

        def clock_of(rows: Array) -> Array:
            return np.sort((logs << 32 | times)[rows[telling[rows]]])

        def between(clock: Array, first: Array, last: Array) -> Array:
            after = clock.searchsorted(self.logs << 32 | last, "right")
            return after - clock.searchsorted(self.logs << 32 | first)

        order, stretch = grouped(own := mixed(keys, logs)), (self.stretches, self._ends)
        every = clock_of(order[run_starts(own[order])])
        elsewhere = clock_of(distinct(np.concatenate(sides)))
        share = between(elsewhere, *stretch) / np.maximum(between(every, *stretch), 1)
        return _Tally(
            between(every, self._first, self._last),
            np.stack(matched),
            np.bincount(moments >> 32, minlength=len(self.keys)),
            share,
            between(distinct(elsewhere), *stretch),
        )
