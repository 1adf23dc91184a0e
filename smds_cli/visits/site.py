"""The site model: what the log says of the site. Each day is judged by the days around it."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import msgspec
import numpy as np

from smds_cli.config.clock import DAY, Span
from smds_cli.config.settings import Settings
from smds_cli.facts import TABLES, joined
from smds_cli.model import Array, Columns, distinct, take, within
from smds_cli.pages.masking import ADDRESS
from smds_cli.pages.rules import SCRIPT
from smds_cli.schema import NOT_LOGGED_ID, NOT_SENT_ID
from smds_cli.store import cache
from smds_cli.store.database import Store
from smds_cli.store.packing import PackedColumns, pack_columns
from smds_cli.visits import call_evidence, calls, crowds, habits, host_evidence
from smds_cli.visits.grouping import among, by_time, mixed
from smds_cli.visits.lines import Lines, is_bare
from smds_cli.visits.spool import Spool
from smds_cli.visits.urls import FINDER, UNSAID, Urls, digest
from smds_cli.visits.windows import WINDOW_DAYS, days_of
from smds_cli.workers import Queue

REQUESTS_A_DAY = 300_000
"""A day's first so many say all that the rest would, and bound the memory."""
MEMO = "site"
_OF_ASSETS = ("visitor", "client", "network", "address_kind", "referrer")
_OF_REQUESTS = (*_OF_ASSETS, "page", "method", "status")
_TABLES = (call_evidence.TYPES, habits.TYPES, *crowds.TYPES)


class _Evidence(msgspec.Struct):
    hosts: host_evidence.Evidence
    tables: list[bytes]  # as in _TABLES


class SiteModel:
    def __init__(
        self, store: Store, settings: Settings, urls: Urls, lines: Lines, threads: Executor
    ) -> None:
        self._urls = urls
        spools = [Spool(types, settings.memory_mb << 12) for types in _TABLES]
        paths, referrers, *of_crowds = spools
        hosts = host_evidence.Evidence([], [])
        for evidence in _evidence(store, settings, urls, lines, threads):
            hosts.hosts += evidence.hosts.hosts
            hosts.days_with_referrers += evidence.hosts.days_with_referrers
            for spool, data in zip(spools, evidence.tables, strict=True):
                spool.append(PackedColumns(store, data).columns(spool.types))
        own = host_evidence.own_days(hosts.hosts)
        self.own_hosts = sorted({*(item.host for item, _ in own), *urls.given_hosts} - {""})
        self._given = np.array(sorted(map(digest, urls.given_hosts)), np.uint64)
        self._own: Columns = {
            "day": np.array([item.day for item, _ in own], np.int64),
            "host": np.array([digest(item.host) for item, _ in own], np.uint64),
            # All addresses are masked alike, so that name may be anyone's.
            "sure": np.array([sure and ADDRESS not in item.host for item, sure in own], np.bool_),
        }
        self.own_digests = np.append(self._given, distinct(self._own["host"]))
        self.crowds = crowds.Crowds(*(spool.columns() for spool in of_crowds))
        self._own_keys = mixed(self._own["host"], self._own["day"])
        self._referred_days = _widened(np.array(hosts.days_with_referrers, np.int64))
        seen = referrers.columns()
        self.habits = habits.Habits(seen, self._is_own(seen["host"], seen["day"]))
        seen = paths.columns()
        days = seen["day"]
        policy = self.habits.sends_referrers(days), self.habits.names_pages(days)
        self.paths = calls.Verdicts(calls.verdicts(seen, self._is_own(seen["host"], days), *policy))

    def is_own(self, referrers: Array, days: Array) -> Array:
        """The referrers must have been learnt."""
        return self._is_own(self._urls.of_referrers("host", referrers), days)

    def is_surely_own(self, referrers: Array, days: Array) -> Array:
        """Only then may a referrer's path become a page's name: another site's could be private."""
        hosts = self._urls.of_referrers("host", referrers)
        given = among(hosts, self._given[self._given != digest("")])
        return given | among(mixed(hosts, days), self._own_keys[self._own["sure"]])

    def _is_own(self, hosts: Array, days: Array) -> Array:
        return among(hosts, self._given) | among(mixed(hosts, days), self._own_keys)

    def from_outside(self, referrers: Array, times: Array) -> Array:
        """The same referrers, with the site's own as not sent, and no doubt left about any."""
        self._urls.referrers.learn(referrers)
        own = self.is_own(referrers, days_of(times))
        unsure = self._urls.of_referrers("way", referrers) == UNSAID
        logged = among(days_of(times), self._referred_days)
        referrers = np.where(unsure, NOT_LOGGED_ID, referrers)
        return np.where(own | (unsure & logged), NOT_SENT_ID, referrers)

    def key_for(self, span: Span) -> bytes:
        """Changes whenever anything does that the model says of this time."""
        sums = []
        for table in (self._own, self.habits.days, self.paths.rows, *self.crowds.tables):
            rows = take(table, within(table["day"], (span[0] // DAY, (span[1] - 1) // DAY + 1)))
            keys = np.ones(len(rows["day"]), np.uint64)
            for column in rows.values():
                keys = mixed(keys, column)
            sums.append(np.sort(keys).tobytes())
        return cache.key_of(sums)


def _evidence(
    store: Store, settings: Settings, urls: Urls, lines: Lines, threads: Executor
) -> Iterator[_Evidence]:
    index, keys, queue = lines.index, [], Queue(threads, ahead=1)
    ready: list[_Evidence] = []

    def keep(key: bytes, evidence: _Evidence) -> None:
        ready.append(evidence)
        if store.lasting:
            cache.remember(store, MEMO, key, evidence)

    for span in index.spans():
        read = span, index.ids[index.touching(*span)].tolist(), lines.repeats_in(span)
        keys.append(cache.key_of(read, settings.pages, settings.site, settings.bots))
        if known := cache.recall(store, MEMO, keys[-1], _Evidence):
            ready.append(known)
        else:
            parts = lines.day_starts(span, REQUESTS_A_DAY)
            tables = [
                joined([lines.read(table, names, part)[0] for part in parts])
                for table, names in zip(
                    TABLES, (_OF_REQUESTS, _OF_REQUESTS, _OF_ASSETS), strict=True
                )
            ]
            queue.submit(partial(keep, keys[-1]), _gather, store, *tables, urls)
        while ready:
            yield ready.pop()
    queue.finish()
    yield from ready
    cache.keep_only(store, MEMO, keys)


def _gather(
    store: Store, requests: Columns, files: Columns, marks: Columns, urls: Urls
) -> _Evidence:
    assets = joined([{name: some[name] for name in marks} for some in (files, marks)])
    # A script that a search engine sends people to is a page about one.
    scripts = urls.page_kinds.values[files["page"]] & SCRIPT > 0
    scripts &= urls.of_referrers("way", files["referrer"]) == FINDER
    requests = joined([requests, take(files, scripts)])
    requests = take(requests, by_time(requests["time"], None))
    logged = ~is_bare(requests)
    found = crowds.gather(take(requests, logged), urls)
    for rows in (requests, assets):
        # On a shared address, or a CDN's many, only the agent says who may have sent the next line.
        shared = found.is_shared(rows, days_of(rows["time"]))
        rows["party"] = np.where(shared, urls.agents.values[rows["agent"]], rows["visitor"])
    hosts = host_evidence.gather(requests, assets, urls)
    requests = take(requests, logged)
    tables = [module.gather(requests, assets, urls) for module in (call_evidence, habits)]
    tables += found.tables
    return _Evidence(hosts, [pack_columns(store, table) for table in tables])


def _widened(days: Array) -> Array:
    return distinct((days[:, None] + np.arange(-WINDOW_DAYS, WINDOW_DAYS + 1)).ravel())
