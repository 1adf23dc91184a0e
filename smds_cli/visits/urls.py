"""Stored pages, referrers and agents as numbers, so that a referrer can be matched to its page."""

import hashlib
import re

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.model import Array, Columns
from smds_cli.pages.patterns import PagePattern
from smds_cli.pages.referrers import UNSURE
from smds_cli.pages.rules import CALL, PageRules
from smds_cli.pages.software import software
from smds_cli.pages.spelling import without_route_mark, without_www
from smds_cli.schema import HOST_MARK, NOT_LOGGED
from smds_cli.store.database import Store
from smds_cli.store.words import PerWord
from smds_cli.visits import crawlers
from smds_cli.visits.channels import Channels, typed_host

UNLOGGED, UNSAID, NONE, SITE, FINDER, HANDS_BACK, LISTED = range(7)
"""The ways in. An UNSAID referrer does not show whether the server logs any. A SITE may be the own
one, which only the site model knows. A FINDER is a search engine, social site or the like."""
_WAYS = {None: SITE, "direct": HANDS_BACK, "referral": LISTED}
_INDEX = re.compile(r"/(?:(?:index|default)\.(?:html?|php|aspx?))?(?=\?|$)")
_NUMBERED = re.compile(r"(?<=/)[^/]*[\d{][^/]*")
_URL = np.dtype(
    [
        ("host", "<u8"),
        ("place", "<u8"),
        ("shape", "<u8"),
        ("way", "u1"),
        ("script", "?"),
        ("style", "?"),
    ]
)


def digest(text: str) -> int:
    """The same in every run, as cached work holds it."""
    return int.from_bytes(hashlib.blake2s(text.encode(), digest_size=8).digest())


ROOT = digest("")


def _place_and_shape(page: str) -> tuple[int, int]:
    """A server may log `/a/index.html` where the browser shows `/a/`: those are one place."""
    place = _INDEX.sub("", without_route_mark(page).lower())
    path = place.partition("?")[0]
    shape = _NUMBERED.sub("*", path)
    if shape == path and path.count("/") > 1:
        shape = path.rpartition("/")[0] + "/*"
    return digest(place), digest(f"shape {shape or place}")


class Urls:
    """Only the main thread may learn words. Any may then read their `values`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.host_names: dict[int, str] = {}
        # A relative referrer, which has no host, can only be the site's.
        self.given_hosts = {"", *map(typed_host, settings.site.own_hosts)}
        self._channels = Channels(settings.site)
        self._rules = PageRules(settings.pages, settings.reading.asset_extensions)
        self._scripts = tuple(f".{ending}" for ending in software().script_extensions)
        self._workers = re.compile(software().workers)
        self._hosts: dict[str, tuple[int, int]] = {}
        self._calls = [
            PagePattern(text, settings.pages.ignore_case) for text in settings.site.calls
        ]
        self.pages = PerWord(store, "page", self._parts, _URL)
        self.referrers = PerWord(store, "referrer", self._parts, _URL)
        self.page_kinds = PerWord(store, "page", self._kind, np.uint16)
        self.referrer_kinds = PerWord(store, "referrer", self._kind_of_referrer, np.uint16)
        self.agent_kinds = PerWord(store, "agent", crawlers.AgentJudge(settings.bots), np.uint8)
        late = software().late_prefetcher
        self.fetch_late = PerWord(store, "agent", lambda agent: late in agent, np.bool_)
        self.agents = PerWord(store, "agent", digest, np.uint64)

    def learn(self, rows: Columns) -> None:
        self.agents.learn(rows["agent"])
        self.referrers.learn(rows["referrer"])
        if "page" in rows:
            self.fetch_late.learn(rows["agent"])
            self.pages.learn(rows["page"])
            self.page_kinds.learn(rows["page"])

    def learn_kinds(self, referrers: Array, hosts: Array) -> None:
        """Of the referrers on these hosts. What other sites' pages are does not matter."""
        ids = np.flatnonzero(np.bincount(referrers))
        self.referrer_kinds.learn(ids[np.isin(self.of_referrers("host", ids), hosts)])

    def of_pages(self, part: str, ids: Array) -> Array:
        return self.pages.values[part][ids]

    def of_referrers(self, part: str, ids: Array) -> Array:
        return self.referrers.values[part][ids]

    def _parts(self, word: str) -> tuple[int, int, int, int, bool, bool]:
        host, mark, page = word.rpartition(HOST_MARK)
        if not mark:
            way = UNLOGGED if word == NOT_LOGGED else UNSAID if word == UNSURE else NONE
            return 0, *(_place_and_shape(page) if page > UNSURE else (0, 0)), way, False, False
        if host not in self._hosts:
            bare = without_www(host)
            self.host_names[digest(bare)] = bare
            channel = None if typed_host(host) in self.given_hosts else self._channels.of_host(host)
            self._hosts[host] = digest(bare), _WAYS.get(channel, FINDER)
        key, way = self._hosts[host]
        is_script = page.endswith(self._scripts) and not self._workers.search(page)
        return key, *_place_and_shape(page), way, is_script, page.endswith(".css")

    def _kind(self, word: str) -> int:
        host, _, page = word.rpartition(HOST_MARK)
        told = self._calls and any(pattern.matches(host, page) for pattern in self._calls)
        return self._rules.kind(word) | (CALL if told else 0)

    def _kind_of_referrer(self, word: str) -> int:
        host, _, page = word.rpartition(HOST_MARK)
        if self._rules.host and without_www(host) == without_www(self._rules.host):
            host = self._rules.host
        return self._kind(host + HOST_MARK + page)
