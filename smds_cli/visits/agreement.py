"""Finds the days on which two logs hold the same requests. docs/cron.md has the rule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, Columns, distinct, run_starts
from smds_cli.pages.rules import BACKGROUND
from smds_cli.visits import crawlers
from smds_cli.visits.grouping import among, by_time, grouped, mixed
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.overlaps import Log
from smds_cli.visits.urls import Urls

OF_REQUESTS = ("time", "visitor", "client", "agent", "page", "method", "status")
VISITOR, CLIENT, AGENT, ANYONE = LEVELS = range(4)
"""How much two logs agree on who asked: a copy may lack agents, mask addresses, or do both."""
NO_EVIDENCE = -1
MOST_AGREE = (1 / 2, 1 / 2, 2 / 3, 2 / 3)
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
    for level in LEVELS:
        keys = mixed(asked, who(rows, level, urls))
        matched, telling = pairs.count(keys, personal & _are_alone(keys, rows["time"]))
        shares = (matched / np.maximum(telling, 1)).max(axis=0)
        better = (shares > MOST_AGREE[level]) & (shares > best)
        best[better], levels[better] = shares[better], level
        counts[better] = matched.max(axis=0)[better]
        parted |= telling.all(axis=0)
    kept = (levels != NO_EVIDENCE) | ~parted
    columns = (pairs.stretches, pairs.logs.T, levels, counts)
    return [
        Agreement(stretch, tuple(both), level, count)
        for stretch, both, level, count in zip(*(c[kept].tolist() for c in columns), strict=True)
    ]


def settled(found: Iterable[Agreement], logs: Mapping[int, Log]) -> list[Agreement]:
    """Those that chance cannot explain. A day with little evidence goes by the logs' others."""
    by_logs = defaultdict(list)
    for item in found:
        by_logs[item.logs].append(item)
    repeats = []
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
    usable &= urls.page_kinds.of(rows["page"]) & BACKGROUND == 0
    people = usable & (rows["status"] < 400)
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
        ends = stretches[stretches.searchsorted(self.stretches, "right")] - 1
        self._first = np.maximum(spans[..., 0].max(axis=0), self.stretches)
        self._last = np.minimum(spans[..., 1].min(axis=0), ends)

    def _keys_of(self, ones: Array, others: Array) -> Array:
        logs = self._rows["log"]
        return mixed(mixed(self._rows["stretch"][ones], logs[ones]), logs[others])

    def count(self, keys: Array, telling: Array) -> tuple[Array, Array]:
        """For either side of each pair: its telling requests that the other has, and all."""
        times, logs = self._rows["time"], self._rows["log"]
        keys = mixed(keys, times)
        sides = _partners(keys, logs)
        pairs = self.keys.searchsorted(found := self._keys_of(*sides))
        known = among(found, self.keys)
        matched = [
            np.bincount(pairs[known & telling[side]], minlength=len(self.keys)) for side in sides
        ]
        order = grouped(own := mixed(keys, logs))
        counted = order[run_starts(own[order]) & telling[order]]
        clock = np.sort(logs[counted] << 32 | times[counted])
        after = clock.searchsorted(self.logs << 32 | self._last, "right")
        return np.stack(matched), after - clock.searchsorted(self.logs << 32 | self._first)
