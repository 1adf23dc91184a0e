"""Which referring hosts are the site's own: what each day says, and the verdict of many."""

from collections.abc import Iterator

import msgspec
import numpy as np

from smds_cli.config.clock import DAY
from smds_cli.facts import joined
from smds_cli.model import Array, Columns, distinct, run_starts, take
from smds_cli.visits.grouping import among, by_visitor, last_before, mixed
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.urls import ROOT, SITE, Urls, digest
from smds_cli.visits.windows import WORD, Windows, day_and_word, days_of, tallied

FEWEST_PAGES = FEWEST_VISITORS = 3
LINK_SECONDS, ASSET_SECONDS = 1800, 5
STAYED_SHARE = 0.1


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


def own_days(evidence: list[HostDay]) -> list[tuple[HostDay, bool]]:
    """Those where the days around show the host to be the site's, and whether that is sure."""
    likely = {
        item.host: digest(item.host) for item in evidence if item.has_our_pages or item.stayed
    }
    evidence = [item for item in evidence if item.host in likely]
    windows = Windows(
        np.array([likely[item.host] for item in evidence], np.uint64),
        np.array([item.day for item in evidence], np.int64),
    )

    def around(figure: str) -> Array:
        return windows.sum(np.array([getattr(item, figure) for item in evidence], np.int64))

    stayed = around("stayed")
    by_visitors = (stayed > around("arrived")) & (stayed >= STAYED_SHARE * around("visitors"))
    by_pages = around("has_our_pages") > 0
    sure = (by_pages | (stayed >= FEWEST_VISITORS)).tolist()
    return [(evidence[at], sure[at]) for at in np.flatnonzero(by_visitors | by_pages)]


def gather(requests: Columns, assets: Columns, urls: Urls) -> Evidence:
    """The lines are those of whole days, and each day is judged by its own alone."""
    served = is_get(requests["method"]) & is_answered(requests["status"])
    named = distinct(
        np.concatenate([day_and_word(rows, "referrer") for rows in (requests, assets)])
    )
    ways = urls.of_referrers("way", named & WORD)
    days_with_referrers = distinct(named[ways >= SITE] >> 32).tolist()
    named = named[ways == SITE]
    days, hosts = named >> 32, urls.of_referrers("host", named & WORD)
    keys = mixed(hosts, days)
    settled = _with_our_pages(named, keys, distinct(day_and_word(requests, "page")[served]), urls)
    asked = named[~among(keys, settled)]
    names = ("time", "party", "referrer")
    visitors = np.concatenate(
        [rows["party"][among(day_and_word(rows, "referrer"), asked)] for rows in (requests, assets)]
    )
    parts = [
        {name: requests[name] for name in (*names, "page")}
        | {"served": served, "is_asset": np.zeros_like(served)},
        {name: assets[name] for name in names}
        | {
            flag: np.full(len(assets["time"]), flag == "is_asset")
            for flag in ("served", "is_asset")
        },
    ]
    rows = joined([take(part, among(part["party"], visitors)) for part in parts])
    labels = {
        key: (day, urls.host_names[host])
        for key, day, host in zip(keys.tolist(), days.tolist(), hosts.tolist(), strict=True)
    }
    found = [HostDay(*labels[key], True) for key in settled.tolist()]
    found += [
        HostDay(*labels[key], False, *counts)
        for key, *counts in _visitor_counts(rows, settled, urls)
    ]
    return Evidence(found, days_with_referrers)


def _with_our_pages(named: Array, keys: Array, served: Array, urls: Urls) -> Array:
    """The keys of the hosts whose referring pages are mostly pages that the log served that day."""
    places = urls.of_referrers("place", named & WORD)
    pages = mixed(places, named >> 32)
    # Every site has a root, and a host's `www.` twin names the same pages.
    once = np.unique(mixed(keys, pages), return_index=True)[1]
    once = once[places[once] != ROOT]
    ours = among(pages[once], mixed(urls.of_pages("place", served & WORD), served >> 32))
    found = tallied(keys[once], {"key": keys[once]}, {"ours": ours, "all": np.ones_like(ours)})
    return found["key"][(found["ours"] >= FEWEST_PAGES) & (2 * found["ours"] >= found["all"])]


def _visitor_counts(rows: Columns, settled: Array, urls: Urls) -> Iterator[tuple[int, ...]]:
    """For each key that is not settled: itself, then the visitors as in `HostDay`."""
    rows = take(rows, by_visitor(rows["party"], rows["time"]))
    times = rows["time"].astype(np.int64)
    before = last_before(rows["party"], rows["served"])
    referrers, pages = urls.referrers.values[rows["referrer"]], urls.pages.values[rows["page"]]
    keys, of_site = mixed(referrers["host"], days_of(times)), referrers["way"] == SITE
    waited = times - times[before]
    # Spam sends one referrer again and again, and an embedded page gets that of its assets.
    follows = (before >= 0) & (times // DAY == times[before] // DAY)
    follows &= rows["referrer"][before] != rows["referrer"]
    link = follows & (referrers["place"] == pages["place"][before]) & (waited <= LINK_SECONDS)
    link &= rows["is_asset"] | (rows["page"] != rows["page"][before])
    is_root = referrers["place"] == ROOT
    stays = link & (rows["is_asset"] | ~is_root)
    # Under `Referrer-Policy: origin` a page's assets name the root, whatever the page.
    stays |= follows & rows["is_asset"] & is_root & (waited <= ASSET_SECONDS)
    stays |= rows["served"] & (pages["host"] == referrers["host"])
    stays &= of_site
    visits = np.cumsum(run_starts(rows["party"]) | run_starts(times // DAY))
    # Any site's link names its root, so after our root that counts only for want of better signs.
    stays |= link & of_site & ~among(visits, visits[stays])
    asked = of_site & ~among(keys, settled)
    found, which = np.unique(keys[asked], return_inverse=True)
    pairs = visits[asked] << 32 | which
    named, stayed = distinct(pairs), distinct(pairs[stays[asked]])
    arrived = named[~among(named, stayed) & among(named >> 32, visits[stays])]
    counts = (
        np.bincount(some & 0xFFFFFFFF, minlength=len(found)) for some in (named, stayed, arrived)
    )
    return zip(*(some.tolist() for some in (found, *counts)), strict=True)
