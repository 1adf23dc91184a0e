"""What a stretch of days says about which referring hosts are the site's own."""

from collections.abc import Callable

import msgspec
import numpy as np

from smds_cli.config.clock import DAY, Span
from smds_cli.facts import TABLES, complete, joined
from smds_cli.model import Array, Columns, distinct, run_starts, take, within
from smds_cli.pages.referrers import UNSURE
from smds_cli.pages.spelling import without_www
from smds_cli.schema import HOST_MARK, NOT_SENT_ID
from smds_cli.store import blocks
from smds_cli.store.database import Store
from smds_cli.store.words import PerWord
from smds_cli.visits.bots import is_answered, is_get
from smds_cli.visits.grouping import among, by_visitor, last_before

FEWEST_PAGES = 3
LINK_SECONDS, ASSET_SECONDS = 1800, 5
NO_HOST, UNSURE_HOST, OUTSIDE = -1, -2, -3
_URL = np.dtype([("host", "<i4"), ("page", "<i8")])
_ROOT = hash("/")


class HostDay(msgspec.Struct, array_like=True):
    """The visitors are counted only where the pages have not settled the matter."""

    day: int
    host: str
    has_our_pages: bool = False
    visitors: int = 0  # who named it
    stayed: int = 0  # named it for a page that they had just been given
    arrived: int = 0  # did that for another host only


class Evidence(msgspec.Struct):
    hosts: list[HostDay]
    days_with_referrers: list[int]


class Urls:
    """Stored pages and referrers as numbers: a place in `hosts`, and a hash of the page."""

    def __init__(self, store: Store, is_outside: Callable[[str], bool]) -> None:
        self.hosts: dict[str, int] = {}
        self._is_outside = is_outside
        self.referrers = PerWord(store, "referrer", self._parts, _URL)
        self.pages = PerWord(store, "page", self._parts, _URL)

    def _parts(self, word: str) -> tuple[int, int]:
        host, mark, page = word.rpartition(HOST_MARK)
        if not mark:
            return UNSURE_HOST if word == UNSURE else NO_HOST, hash(page)
        if self._is_outside(host):
            return OUTSIDE, hash(page)
        return self.hosts.setdefault(without_www(host), len(self.hosts)), hash(page)


def gather(store: Store, block_ids: list[int], span: Span, urls: Urls) -> Evidence:
    """`span` holds whole days, and each is judged by its own lines alone."""
    rows = _rows(store, block_ids, span, urls)
    days, hosts = (
        rows["time"].astype(np.int64) // DAY,
        urls.referrers.values["host"][rows["referrer"]],
    )
    keys = np.where(hosts >= 0, days << 32 | hosts, -1)  # a day and a host
    settled = _with_our_pages(rows, days, keys, urls)
    open_question = (keys >= 0) & ~among(keys, settled)
    asked = among(rows["visitor"], rows["visitor"][open_question])
    counts = _visitor_counts(take(rows | {"key": keys}, asked), settled, urls)
    names = list(urls.hosts)
    found = [(key, True) for key in settled.tolist()] + [
        (key, False, *some) for key, *some in counts
    ]
    with_referrer = days[(hosts >= 0) | (hosts == OUTSIDE)]
    return Evidence(
        [HostDay(key >> 32, names[key & 0xFFFFFFFF], *figures) for key, *figures in found],
        distinct(with_referrer[run_starts(with_referrer)]).tolist(),
    )


def _rows(store: Store, block_ids: list[int], span: Span, urls: Urls) -> Columns:
    """The requests that were given a page or name a referrer; then the assets that name one."""
    names = ("time", "visitor", "referrer", "page")
    flags = {name: np.empty(0, np.bool_) for name in ("served", "is_asset")}
    parts = [complete({}, names, 0) | flags]
    for table in TABLES:
        for block in block_ids:
            is_asset = table != "requests"
            rows = blocks.read(
                store, block, table, names if is_asset else (*names, "method", "status")
            )
            served = np.zeros(len(rows["time"]), np.bool_)
            if not is_asset:
                served = is_get(rows.pop("method")) & is_answered(rows.pop("status"))
            wanted = within(rows["time"], span) & (served | (rows["referrer"] > NOT_SENT_ID))
            flags = {"served": served, "is_asset": np.full(len(served), is_asset)}
            parts.append(take(rows | flags, wanted))
    rows = joined(parts)
    urls.referrers.learn(rows["referrer"])
    urls.pages.learn(rows["page"][rows["served"]])
    return rows


def _with_our_pages(rows: Columns, days: Array, keys: Array, urls: Urls) -> Array:
    """The keys of the hosts whose referring pages are mostly pages that the log served that day."""
    named = distinct((days << 32 | rows["referrer"])[keys >= 0])
    served = distinct((days << 32 | rows["page"])[rows["served"]])
    referrers = urls.referrers.values[named & 0xFFFFFFFF]
    inner = referrers["page"] != _ROOT  # every site has that one
    named_keys = ((named >> 32) << 32 | referrers["host"])[inner]
    pages = (referrers["page"] ^ (named >> 32))[inner]
    once = np.unique(np.stack([named_keys, pages]), axis=1)  # a host's `www.` twin names them too
    ours = among(once[1], urls.pages.values["page"][served & 0xFFFFFFFF] ^ (served >> 32))
    found, which, totals = np.unique(once[0], return_inverse=True, return_counts=True)
    matches = np.bincount(which, ours, len(found))
    return found[(matches >= FEWEST_PAGES) & (2 * matches >= totals)]


def _visitor_counts(rows: Columns, settled: Array, urls: Urls) -> list[list[int]]:
    """For each key that is not settled: itself, then the visitors as in `HostDay`."""
    rows = take(rows, by_visitor(rows["visitor"], rows["time"]))
    times, keys = rows["time"].astype(np.int64), rows["key"]
    before = last_before(rows["visitor"], rows["served"])
    referrers, pages = urls.referrers.values[rows["referrer"]], urls.pages.values[rows["page"]]
    waited = times - times[before]
    # Spam sends one referrer again and again, and an embedded page gets that of its assets.
    follows = (before >= 0) & (times // DAY == times[before] // DAY)
    follows &= rows["referrer"][before] != rows["referrer"]
    link = follows & (referrers["page"] == pages["page"][before]) & (waited <= LINK_SECONDS)
    link &= rows["is_asset"] | (rows["page"] != rows["page"][before])
    is_root = referrers["page"] == _ROOT
    stays = link & (rows["is_asset"] | ~is_root)
    # Under `Referrer-Policy: origin` a page's assets name the root, whatever the page.
    stays |= follows & rows["is_asset"] & is_root & (waited <= ASSET_SECONDS)
    stays |= rows["served"] & (pages["host"] == referrers["host"])
    stays &= keys >= 0
    visits = np.cumsum(run_starts(rows["visitor"]) | run_starts(times // DAY))
    # Any site's link names its root, so after our root that counts only for want of better signs.
    stays |= link & (keys >= 0) & ~among(visits, visits[stays])
    asked = (keys >= 0) & ~among(keys, settled)
    found, which = np.unique(keys[asked], return_inverse=True)
    pairs = visits[asked] << 32 | which
    named, stayed = distinct(pairs), distinct(pairs[stays[asked]])
    arrived = named[~among(named, stayed) & among(named >> 32, visits[stays])]
    counts = (
        np.bincount(some & 0xFFFFFFFF, minlength=len(found)) for some in (named, stayed, arrived)
    )
    return np.stack([found, *counts], axis=1).tolist()
