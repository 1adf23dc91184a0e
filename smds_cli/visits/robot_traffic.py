"""Counts what machines asked for, assets included, in one pass over the store's blocks."""

import numpy as np

from smds_cli.config.clock import END_OF_TIME, Span
from smds_cli.config.settings import Settings
from smds_cli.facts import TABLES, Table
from smds_cli.model import (
    ODD,
    Array,
    Columns,
    commonest_in_groups,
    distinct,
    row_count,
    summed,
    take,
    within,
)
from smds_cli.pages.rules import EXCLUDED, OTHER_HOST, PageRules
from smds_cli.results.bots import UNNAMED
from smds_cli.store import blocks, words
from smds_cli.store.database import Store
from smds_cli.visits import crawlers
from smds_cli.visits.keeping import History
from smds_cli.visits.names import OF_REFERRER
from smds_cli.visits.outcome import BOT_RULES
from smds_cli.visits.robots import Robot, name_and_kind
from smds_cli.visits.surplus import Surplus

QUARTER_HOUR = 900  # days start at one in every zone
ASSETS_FOLLOW = 60
"""An asset is a machine's if its visitor made such a request in so many seconds before."""
PAGES_EACH, KEYS_AT_ONCE = 10, 1 << 20


def robot_traffic(store: Store, settings: Settings, history: History, span: Span) -> list[Robot]:
    assert history.machines is not None
    numbers = {(rule, UNNAMED): number for number, rule in enumerate(BOT_RULES)}
    judge, surplus = crawlers.AgentJudge(settings.bots), Surplus(store, history.repeats)

    def number_of(agent: str) -> int:
        is_named = judge(agent) == crawlers.NAMED
        return numbers.setdefault(name_and_kind(agent), len(numbers)) if is_named else -1

    agents, unnamed = words.PerWord(store, "agent", number_of, np.int64), _Unnamed(history.machines)
    tally, index = _Tally(len(numbers) + len(agents.values)), blocks.index(store)
    rules = PageRules(settings.pages)
    on_host = _OnHost(store, rules)
    blamed = take(history.machines, within(history.machines["time"], span))
    blamed = take(blamed, on_host(blamed))
    tally.add_requests(blamed["rule"].astype(np.int64), blamed)
    for block in index.ids[index.touching(*span)].tolist():
        for table in TABLES:
            robots = agents.of(surplus.read(block, table, ("agent",))["agent"])
            if not (unnamed.exist or (robots >= 0).any()):
                continue
            names: tuple[str, ...] = ("time", "bytes", "page" if table == "requests" else "loads")
            names += ("visitor",) * unnamed.exist + on_host.fields(table)
            rows = surplus.read(block, table, tuple(dict.fromkeys(names)))
            is_named = robots >= 0
            if unnamed.exist:
                robots = np.where(is_named, robots, unnamed.rule_of(table, rows))
            wanted = (robots >= 0) & within(rows["time"], span) & on_host(rows)
            np.add.at(tally.bytes, robots[wanted], np.maximum(rows["bytes"][wanted], 0))
            tally.has_bytes |= bool((rows["bytes"] > 0).any())
            if table == "requests":
                tally.add_requests(robots[wanted & is_named], take(rows, wanted & is_named))
            else:
                tally.add_assets(robots[wanted], take(rows, wanted))
    main_host = next(iter(history.sessions.hosts), "")
    return tally.robots(list(numbers), _top_pages(tally.pages, store, rules, main_host))


class _OnHost:
    """Which lines are of the `host` that is asked for. A mark has no page, so its sender says."""

    def __init__(self, store: Store, rules: PageRules) -> None:
        self._host = rules.host
        self._pages = words.PerWord(
            store, "page", lambda page: not rules.kind(page) & OTHER_HOST, np.bool_
        )
        self._hosts = words.PerWord(store, "host", lambda host: host == rules.host, np.bool_)

    def fields(self, table: Table) -> tuple[str, ...]:
        return () if self._host is None else ("host",) if table == "marks" else ("page",)

    def __call__(self, rows: Columns) -> Array:
        found = np.ones(row_count(rows), np.bool_)
        if self._host is not None and "host" in rows:
            return self._hosts.of(rows["host"])
        if self._host is not None:
            stored = rows["page"] < OF_REFERRER
            found[stored] = self._pages.of(rows["page"][stored])
        return found


class _Unnamed:
    """Finds the stored lines of the machines that only a rule told of."""

    def __init__(self, machines: Columns) -> None:
        self.exist, self._visitors = row_count(machines) > 0, distinct(machines["visitor"])
        clock, keys = self._clock(machines), self._keys(machines)
        by_clock, by_key = (np.lexsort((machines["rule"], some)) for some in (clock, keys))
        self._clocks, self._rules_by_clock = clock[by_clock], machines["rule"][by_clock]
        self._all_keys, self._rules_by_key = keys[by_key], machines["rule"][by_key]

    def rule_of(self, table: Table, rows: Columns) -> Array:
        found = np.full(row_count(rows), -1)
        places = self._visitors.searchsorted(rows["visitor"])
        known = self._visitors.take(places, mode="clip") == rows["visitor"]
        rows = take(rows, known)
        if table == "requests":
            at = self._all_keys.searchsorted(keys := self._keys(rows), "right") - 1
            rules, fits = self._rules_by_key[at], self._all_keys[at] == keys
        else:
            at = self._clocks.searchsorted(clock := self._clock(rows), "right") - 1
            rules, fits = (
                self._rules_by_clock[at],
                within(clock - self._clocks[at], (0, ASSETS_FOLLOW + 1)),
            )
        found[known] = np.where(fits, rules.astype(np.int64), -1)
        return found

    def _clock(self, rows: Columns) -> Array:
        return self._visitors.searchsorted(rows["visitor"]) << 33 | rows["time"]

    @staticmethod
    def _keys(rows: Columns) -> Array:
        return (rows["visitor"] * ODD + rows["time"]) * ODD + rows["page"]


class _Counts:
    """Totals by key, merged often enough to stay as small as the keys are few."""

    def __init__(self) -> None:
        self._parts, self._waiting = [(np.empty(0, np.int64), np.empty(0, np.int64))], 0

    def add(self, keys: Array, weights: Array | None = None) -> None:
        self._parts.append(summed(keys, weights))
        self._waiting += len(self._parts[-1][0])
        if self._waiting > max(KEYS_AT_ONCE, len(self._parts[0][0])):
            self._parts, self._waiting = [self.totals()], 0

    def totals(self) -> tuple[Array, Array]:
        return summed(*map(np.concatenate, zip(*self._parts, strict=True)))


class _Tally:
    def __init__(self, most: int) -> None:
        self.bytes, self._assets, self._lasts = np.zeros((3, most), np.int64)
        self._firsts, self.has_bytes = np.full(most, END_OF_TIME), False
        self.pages, self._times = _Counts(), _Counts()

    def add_requests(self, robots: Array, rows: Columns) -> None:
        self.pages.add((robots << 32 | rows["page"])[rows["page"] < OF_REFERRER])
        self._add(robots, rows["time"].astype(np.int64), None)

    def add_assets(self, robots: Array, rows: Columns) -> None:
        loads = np.maximum(rows["loads"], 1).astype(np.int64)
        np.add.at(self._assets, robots, loads)
        self._add(robots, rows["time"].astype(np.int64), loads)

    def _add(self, robots: Array, times: Array, counts: Array | None) -> None:
        self._times.add(robots << 32 | times - times % QUARTER_HOUR, counts)
        np.minimum.at(self._firsts, robots, times)
        np.maximum.at(self._lasts, robots, times)

    def robots(self, names: list[tuple[str, str]], pages: dict[int, dict[str, int]]) -> list[Robot]:
        keys, counts = self._times.totals()
        bounds = keys.searchsorted(np.arange(len(names) + 1) << 32).tolist()
        return [
            Robot(
                name=names[at][0],
                kind=names[at][1],
                assets=int(self._assets[at]),
                bytes=int(self.bytes[at]) if self.has_bytes else None,
                pages=pages.get(at, {}),
                first=int(self._firsts[at]),
                last=int(self._lasts[at]),
                times=keys[bounds[at] : bounds[at + 1]] & 0xFFFFFFFF,
                requests=counts[bounds[at] : bounds[at + 1]],
            )
            for at in distinct(keys >> 32).tolist()
        ]


def _top_pages(
    counts: _Counts, store: Store, rules: PageRules, main_host: str
) -> dict[int, dict[str, int]]:
    keys, totals = counts.totals()
    ids = distinct(keys & 0xFFFFFFFF)
    found = [
        "" if rules.filters and rules.kind(word) & EXCLUDED else rules.name(word, main_host)
        for word in words.words(store, "page", ids)
    ]
    numbers = {name: number for number, name in enumerate(sorted({"", *found}))}
    places = np.fromiter(map(numbers.__getitem__, found), np.int64)
    places = places[ids.searchsorted(keys & 0xFFFFFFFF)]
    named = summed((keys >> 32 << 32 | places)[places > 0], totals[places > 0])
    return commonest_in_groups(*named, list(numbers), PAGES_EACH)
