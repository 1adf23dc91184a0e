"""The names of the pages in results, and each stored page's place among them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from smds_cli.config.clock import END_OF_TIME
from smds_cli.model import Array, Columns, take
from smds_cli.pages.rules import PageRules
from smds_cli.pages.spelling import without_www
from smds_cli.schema import HOST_MARK
from smds_cli.store import words
from smds_cli.store.database import Store

VISITORS_TO_LEAD = 20


@dataclass(frozen=True)
class PageNames:
    rules: PageRules
    hosts: tuple[str, ...]  # the main one first
    places: dict[str, int]  # in order of name
    numbers: Array  # by stored id, and one spare, so that -1 maps to -1

    def place_of_url(self, host: str, page: str) -> int:
        """The place of one of the site's own URLs, or -1. Logs often spell its host another way."""
        bare = without_www(host)
        logged = next((name for name in (host, bare, "www." + bare) if name in self.hosts), "")
        main = self.hosts[0] if self.hosts else ""
        return self.places.get(self.rules.name((logged or main) + HOST_MARK + page, main), -1)


def name_pages(
    store: Store, rules: PageRules, in_use: Array, views: Iterable[Columns]
) -> PageNames:
    """`in_use` is a mask over the stored pages. `views` come slice after slice."""
    ids = np.flatnonzero(in_use)
    stored = list(words.words(store, "page", ids))
    host_of = {
        number: page.partition(HOST_MARK)[0]
        for number, page in zip(ids.tolist(), stored, strict=True)
        if HOST_MARK in page
    }
    hosts = set(host_of.values())
    main = rules.host or store.meta("main_host", str) or ""
    if hosts and not main:
        main = _first_host(host_of, views) if len(hosts) > 1 else min(hosts)
    names = [rules.name(page, main) for page in stored] if hosts or rules.renames else stored
    places = dict(zip(sorted(dict.fromkeys(names)), range(len(names)), strict=False))
    numbers = np.full(len(in_use) + 1, -1, np.int32)
    numbers[ids] = list(map(places.__getitem__, names))
    return PageNames(rules, (main, *sorted(hosts - {main})) if hosts else (), places, numbers)


def _first_host(host_of: dict[int, str], views: Iterable[Columns]) -> str:
    """The first host to draw a crowd. Unlike the busiest, it stays the same as the log grows."""
    visitors: dict[str, set[int]] = defaultdict(set)
    firsts: dict[str, int] = {}
    with_host, settled_at = np.array(list(host_of)), END_OF_TIME
    for some in views:
        some = take(some, np.isin(some["page"], with_host))
        for row in np.argsort(some["time"], kind="stable"):
            host, second = host_of[some["page"][row]], int(some["time"][row])
            if second > settled_at:
                break
            visitors[host].add(some["visitor"][row])
            firsts.setdefault(host, second)
            # The rest of that second counts too, as the order within it is a matter of chance.
            settled_at = second if len(visitors[host]) >= VISITORS_TO_LEAD else settled_at
        if settled_at < END_OF_TIME:
            break
    return min(visitors, key=lambda host: (-len(visitors[host]), firsts[host], host), default="")
