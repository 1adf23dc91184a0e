"""The site model: what the log says of the site. Each day is judged by the days around it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from smds_cli.config.clock import DAY, Span
from smds_cli.config.settings import Site
from smds_cli.model import Array, distinct, offsets_of
from smds_cli.schema import NOT_LOGGED_ID, NOT_SENT_ID
from smds_cli.store import blocks, cache
from smds_cli.store.database import Store
from smds_cli.visits.channels import Channels, typed_host
from smds_cli.visits.grouping import among
from smds_cli.visits.host_evidence import UNSURE_HOST, Evidence, HostDay, Urls, gather

WINDOW_DAYS = 14
"""On either side."""
STAYED_SHARE = 0.1
REQUESTS_AT_ONCE = 200_000
MEMO = "hosts"


class SiteModel:
    def __init__(self, store: Store, settings: Site) -> None:
        # A relative referrer, which has no host, can only be the site's.
        self._given = {"", *map(typed_host, settings.own_hosts)}
        channels = Channels(settings)
        self._urls = Urls(
            store, lambda host: typed_host(host) not in self._given and channels.knows(host)
        )
        by_host: dict[str, list[HostDay]] = defaultdict(list)
        days_with_referrers = []
        for evidence in _evidence(store, settings, self._urls):
            days_with_referrers += evidence.days_with_referrers
            for item in evidence.hosts:
                by_host[item.host].append(item)
        self._own_days = {
            host: days for host, some in by_host.items() if len(days := _own_days(some))
        }
        self._referred_days = _widened(np.array(days_with_referrers, np.int64))

    @property
    def own_hosts(self) -> list[str]:
        """Those that were the site's on any day, without `www.`."""
        return sorted((self._own_days.keys() | self._given) - {""})

    def is_own(self, referrers: Array, times: Array) -> Array:
        self._urls.referrers.learn(referrers)
        hosts, numbers = self._urls.referrers.values["host"].take(referrers), self._urls.hosts
        given = np.array([numbers[host] for host in self._given & numbers.keys()], np.int32)
        learnt = [
            days << 32 | numbers[host] for host, days in self._own_days.items() if host in numbers
        ]
        keys = np.where(hosts >= 0, times.astype(np.int64) // DAY << 32 | hosts, -1)
        return among(hosts, given) | among(keys, np.concatenate([np.empty(0, np.int64), *learnt]))

    def from_outside(self, referrers: Array, times: Array) -> Array:
        """The same referrers, with the site's own as not sent, and no doubt left about any."""
        own = self.is_own(referrers, times)
        unsure = self._urls.referrers.values["host"].take(referrers) == UNSURE_HOST
        logged = among(times.astype(np.int64) // DAY, self._referred_days)
        referrers = np.where(unsure, NOT_LOGGED_ID, referrers)
        return np.where(own | (unsure & logged), NOT_SENT_ID, referrers)


def _evidence(store: Store, settings: Site, urls: Urls) -> Iterator[Evidence]:
    index, keys = blocks.index(store), []
    for span in _spans(index):
        block_ids = index.ids[index.touching(*span)].tolist()
        if not store.lasting:
            yield gather(store, block_ids, span, urls)
            continue
        keys.append(cache.key_of(span, block_ids, settings))
        if (evidence := cache.recall(store, MEMO, keys[-1], Evidence)) is None:
            cache.remember(store, MEMO, keys[-1], evidence := gather(store, block_ids, span, urls))
        yield evidence
    cache.keep_only(store, MEMO, keys)


def _spans(index: blocks.Index) -> Iterator[Span]:
    """Stretches of whole days that cover the store. New lines change only the last one."""
    first = stop = rows = 0
    for block in np.argsort(index.lasts, kind="stable").tolist():
        end = (int(index.lasts[block]) // DAY + 1) * DAY
        if rows >= REQUESTS_AT_ONCE and end > stop:
            yield first, stop
            first, rows = stop, 0
        stop, rows = end, rows + int(index.counts[block])
    yield first, stop


def _own_days(evidence: list[HostDay]) -> Array:
    """The days on which a host is named, and the days around them show it to be the site's."""
    if not any(item.has_our_pages or item.stayed for item in evidence):
        return np.empty(0, np.int64)
    evidence = sorted(evidence, key=lambda item: item.day)
    days = np.array([item.day for item in evidence])
    starts, stops = (
        days.searchsorted(days - WINDOW_DAYS),
        days.searchsorted(days + WINDOW_DAYS, "right"),
    )

    def around(figure: str) -> Array:
        totals = offsets_of([getattr(item, figure) for item in evidence])
        return totals[stops] - totals[starts]

    stayed = around("stayed")
    by_visitors = (stayed > around("arrived")) & (stayed >= STAYED_SHARE * around("visitors"))
    return days[by_visitors | (around("has_our_pages") > 0)]


def _widened(days: Array) -> Array:
    return distinct((days[:, None] + np.arange(-WINDOW_DAYS, WINDOW_DAYS + 1)).ravel())
