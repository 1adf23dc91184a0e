"""The names of the pages in results, and each stored page's place among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from smds_cli.config.clock import END_OF_TIME
from smds_cli.model import Array, Columns, run_starts, take
from smds_cli.pages.rules import PageRules
from smds_cli.pages.spelling import without_route_mark, without_www
from smds_cli.schema import HOST_MARK
from smds_cli.store import words
from smds_cli.store.database import Store

VISITORS_TO_LEAD = 20
OF_REFERRER = np.uint32(1 << 31)
"""Added to a referrer's id, it makes the id of the page that the referrer names."""


@dataclass(frozen=True)
class PageNames:
    rules: PageRules
    hosts: tuple[str, ...]  # the main one first
    places: dict[str, int]  # in order of name
    numbers: Array  # by stored page id; then by referrer id; and one spare, so that -1 maps to -1
    ungrouped: Array  # likewise, but each page of a group has a number of its own
    page_count: int

    def of(self, ids: Array) -> Array:
        return self.numbers[_in_one_row(ids, self.page_count)]

    def moves(self, ids: Array) -> Array:
        """A mask of the views that are of another page than the one before."""
        return run_starts(self.ungrouped[_in_one_row(ids, self.page_count)])

    def name_of_url(self, referrer: str) -> str:
        """For one of the site's own URLs."""
        return self.rules.name(
            _as_logged(referrer, self.hosts), self.hosts[0] if self.hosts else ""
        )

    def place_of_url(self, referrer: str) -> int:
        return self.places.get(self.name_of_url(referrer), -1)

    def stored(self, store: Store, ids: Array) -> Iterator[str]:
        """The stored pages with these ids, which ascend."""
        yield from words.words(store, "page", ids[ids < OF_REFERRER])
        for word in words.words(store, "referrer", ids[ids >= OF_REFERRER] - OF_REFERRER):
            yield _as_logged(word, self.hosts)


def _in_one_row(ids: Array, page_count: int) -> Array:
    return np.where(ids >= OF_REFERRER, ids - (OF_REFERRER - np.uint32(page_count)), ids)


def _as_logged(referrer: str, hosts: Sequence[str]) -> str:
    """Logs often spell the site's host another way than its referrers do."""
    host, _, page = referrer.partition(HOST_MARK)
    bare = without_www(host)
    logged = next((name for name in (host, bare, "www." + bare) if name in hosts), "")
    return (logged or hosts[0]) + HOST_MARK + page if hosts else page


def name_pages(
    store: Store, rules: PageRules, used: Iterable[Array], views: Callable[[], Columns]
) -> PageNames:
    """`views` are those of the sessions, with their `visitor`."""
    page_count = words.word_count(store, "page")
    in_use = np.zeros(page_count + words.word_count(store, "referrer"), np.bool_)
    for ids in used:
        in_use[_in_one_row(ids, page_count)] = True
    ids = np.flatnonzero(in_use[:page_count])
    stored = list(words.words(store, "page", ids))
    host_of = {
        number: page.partition(HOST_MARK)[0]
        for number, page in zip(ids.tolist(), stored, strict=True)
        if HOST_MARK in page
    }
    if host_of and len(host_of) < len(stored) and not rules.host:
        stray = _stray_hosts(host_of, views())
        host_of = {number: host for number, host in host_of.items() if host not in stray}
        parts = (page.rpartition(HOST_MARK) for page in stored)
        stored = [page if host in stray else host + mark + page for host, mark, page in parts]
    found = set(host_of.values())
    main = rules.host or store.meta("main_host", str) or ""
    if found and not main:
        main = _first_host(host_of, views()) if len(found) > 1 else min(found)
    hosts = (main, *sorted(found - {main})) if found else ()
    inferred = words.words(store, "referrer", np.flatnonzero(in_use[page_count:]))
    stored += [_as_logged(word, hosts) for word in inferred]
    renamed = bool(hosts) or rules.renames
    names = [rules.name(page, main) if renamed else without_route_mark(page) for page in stored]
    places, numbers = ungrouped = _numbered(names, in_use)
    if rules.has_groups:
        ungrouped = _numbered([rules.name(page, main, grouped=False) for page in stored], in_use)
    return PageNames(rules, hosts, places, numbers, ungrouped[1], page_count)


def _numbered(names: list[str], in_use: Array) -> tuple[dict[str, int], Array]:
    places = dict(zip(sorted(dict.fromkeys(names)), range(len(names)), strict=False))
    numbers = np.full(len(in_use) + 1, -1, np.int32)
    numbers[np.flatnonzero(in_use)] = list(map(places.__getitem__, names))
    return places, numbers


def _stray_hosts(host_of: dict[int, str], views: Columns) -> set[str]:
    """Where most views name no host, one that few visitors name is only the way they ask."""
    named = take(views, np.isin(views["page"], list(host_of)))
    if 2 * len(named["page"]) >= len(views["page"]):
        return set()
    visitors: dict[str, set[int]] = {host: set() for host in host_of.values()}
    for page, visitor in zip(named["page"].tolist(), named["visitor"].tolist(), strict=True):
        visitors[host_of[page]].add(visitor)
    return {host for host, some in visitors.items() if len(some) < VISITORS_TO_LEAD}


def _first_host(host_of: dict[int, str], views: Columns) -> str:
    """The first host to draw a crowd. Unlike the busiest, it stays the same as the log grows."""
    visitors: dict[str, set[int]] = defaultdict(set)
    firsts: dict[str, int] = {}
    views, settled_at = take(views, np.isin(views["page"], list(host_of))), END_OF_TIME
    for row in np.argsort(views["time"], kind="stable"):
        host, second = host_of[views["page"][row]], int(views["time"][row])
        if second > settled_at:
            break
        visitors[host].add(views["visitor"][row])
        firsts.setdefault(host, second)
        # The rest of that second counts too, as the order within it is a matter of chance.
        settled_at = second if len(visitors[host]) >= VISITORS_TO_LEAD else settled_at
    return min(visitors, key=lambda host: (-len(visitors[host]), firsts[host], host), default="")
