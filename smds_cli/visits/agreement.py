"""Finds the days on which two logs hold the same requests. docs/cron.md has the rule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, Columns, distinct, run_starts
from smds_cli.pages.rules import BACKGROUND
from smds_cli.visits import crawlers
from smds_cli.visits.grouping import among, by_time, grouped, mixed, places_in
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.overlaps import Log
from smds_cli.visits.urls import Urls

OF_REQUESTS = ("time", "visitor", "client", "agent", "page", "method", "status")
VISITOR, CLIENT, AGENT, ANYONE = LEVELS = range(4)
"""How much two logs agree on who asked: a copy may lack agents, mask addresses, or do both."""
NO_EVIDENCE = -1
MOST_AGREE = (1 / 2, 1 / 2, 2 / 3, 2 / 3)
GATHERED_FROM_EACH = (0, 0, 0.1, 0.1)
ENOUGH = 3
QUIET_SECONDS = 5
POLLS_A_DAY = 5
PARTNERS = 16
"""A request that still more logs hold is compared with only so many of them."""


class Agreement(NamedTuple):
    stretch: int  # the first second of a day, or of a part of a very busy one
    logs: tuple[int, int]
    level: int
    requests: int  # that show it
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
    for level in LEVELS:
        keys = mixed(asked, who(rows, level, urls))
        tally = pairs.count(keys, personal & _are_alone(keys, rows["time"]))
        shares = tally.matched / np.maximum(tally.telling, 1)
        better = shares.max(axis=0) > np.maximum(best, MOST_AGREE[level])
        best[better], levels[better] = shares.max(axis=0)[better], level
        counts[better] = tally.matched.max(axis=0)[better]
        parted |= tally.telling.all(axis=0)
        gathered = tally.share_elsewhere > MOST_AGREE[level]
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
        total = sum(item.requests for item in items)
        # Rotation may part two identical lines.
        only_touch = one.last == other.opens or other.last == one.opens
        if (
            max(item.requests for item in items) >= ENOUGH
            or total >= max(ENOUGH, min(one.requests, other.requests) / 2)
            or (not only_touch and any(item.level in (VISITOR, CLIENT) for item in items))
        ):
            loosest = max(item.level for item in items)
            repeats += [
                item if item.requests >= ENOUGH else item._replace(level=loosest) for item in items
            ]
    return sorted(repeats)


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
    share_elsewhere: Array  # that any other log has, if those are enough to tell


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

        def between(rows: Array, first: Array, last: Array) -> Array:
            clock = np.sort((logs << 32 | times)[rows[telling[rows]]])
            after = clock.searchsorted(self.logs << 32 | last, "right")
            return after - clock.searchsorted(self.logs << 32 | first)

        order = grouped(own := mixed(keys, logs))
        once = order[run_starts(own[order])]
        elsewhere = between(distinct(np.concatenate(sides)), self.stretches, self._ends)
        share = elsewhere / np.maximum(between(once, self.stretches, self._ends), 1)
        return _Tally(
            between(once, self._first, self._last), np.stack(matched), share * (elsewhere >= ENOUGH)
        )
