"""What a stretch of days says about each path: is it a page, or something that pages fetch?

Each day stands alone, so that the counts add up however the days are grouped.
"""

import numpy as np

from smds_cli.facts import joined
from smds_cli.model import Array, Columns, distinct, take
from smds_cli.pages.rules import API, BACKGROUND, SCRIPT
from smds_cli.schema import POST
from smds_cli.visits.bots import is_beat
from smds_cli.visits.grouping import among, latest, mixed, previous
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.urls import FINDER, HANDS_BACK, ROOT, SITE, Urls
from smds_cli.visits.windows import WORD, day_and_word, days_of, tallied

AT_ONCE, PAUSE, LONGEST_PAUSE = 2, 10, 1800
"""In seconds."""
POSTED = np.uint64(0x504F5354)
"""Added to a place or shape, as a POST to a page is not that page."""
LABELS = {"day": "<i8", "place": "<u8", "shape": "<u8", "host": "<u8"}
"""`host` is the referrer's, or 0. Only the site model can tell whether it is the site's own."""
COUNTS = (
    "asked",  # by clients that loaded assets or paused, as browsers do
    "askers",
    "newcomers",  # to any path of this shape
    "inner",  # with a referrer that is more than a root
    "prompt",  # at once after the page named or, if it names none, the request before
    "unseen",  # naming a page that the server never gave out
    "in_place",  # either; or asked again from that page; or it was still there seconds later
    "went_on",  # from that same page, sooner or later
    "passed_on",  # at once by a page that a form, a redirect or a payment had led to
    "beat",  # after the same wait as the time before
    "entry",  # as the client's first request in a long while
    "found",  # through a search engine or the like
    "named",  # as a line's referrer
    "led",  # as the referrer of a page, after a pause
    "as_api",  # if its name hints at a call
    "as_script",  # asked for or named, if it ends like one
)
TYPES = LABELS | dict.fromkeys(COUNTS, "<u4")


class _Trail:
    """Requests in order of time, each beside its party's others of the same day."""

    def __init__(self, requests: Columns, urls: Urls) -> None:
        self.days, self._times = days_of(requests["time"]), requests["time"].astype(np.int64)
        self.party, self.posts = mixed(requests["party"], self.days), requests["method"] == POST
        self.place, self.shape = (
            urls.of_pages(part, requests["page"]) + POSTED * self.posts
            for part in ("place", "shape")
        )
        self.way, self.named = (
            urls.of_referrers(part, requests["referrer"]) for part in ("way", "place")
        )
        self.inner = (self.way == SITE) & (self.named != ROOT)
        self.unchanged = requests["status"] == 304
        before = previous(self.party)
        self.waited = self.since(before)
        # What a redirect or a form leads to comes at once too.
        statuses = requests["status"][before]
        soon = self.waited <= AT_ONCE
        self.after_post = soon & self.posts[before] & ~self.posts
        redirected = soon & (statuses // 100 == 3) & (statuses != 304)
        self.led_here = redirected | self.after_post & ~self.inner
        asker, from_page = mixed(self.party, self.place), mixed(self.party, self.named)
        self.last_time = previous(asker)
        self.page = latest(from_page, asker, ~self.posts)  # the request for the page named
        sibling = latest(from_page, from_page, self.way == SITE)
        self.next_sibling = np.full(len(self.days), -1, np.int32)
        self.next_sibling[sibling[sibling >= 0]] = np.flatnonzero(sibling >= 0)

    def since(self, rows: Array) -> Array:
        """The time between each request and another, or more than the longest pause."""
        return np.where(rows >= 0, np.abs(self._times - self._times[rows]), LONGEST_PAUSE + 1)


def gather(requests: Columns, assets: Columns, urls: Urls) -> Columns:
    """The requests are in order of time."""
    trail, kinds = _Trail(requests, urls), urls.page_kinds.values[requests["page"]]
    days, party, waited, first = trail.days, trail.party, trail.waited, trail.last_time < 0
    answered = is_answered(requests["status"]) & (is_get(requests["method"]) | trail.posts)
    with_assets = mixed(assets["party"], days_of(assets["time"]))
    pausing = party[(waited >= PAUSE) & (waited <= LONGEST_PAUSE)]
    asked = answered & (trail.way <= SITE) & among(party, np.append(with_assets, pausing))
    of_shape = mixed(party, trail.shape)
    signs = _signs(trail, kinds & API > 0) | {
        "asked": asked,
        "askers": first,
        "newcomers": latest(of_shape, of_shape, asked) < 0,
    }
    counts = {name: mask & asked for name, mask in signs.items()}
    counts |= {"found": trail.way == FINDER, "as_script": kinds & SCRIPT > 0}
    hosts = urls.of_referrers("host", requests["referrer"]) * (trail.way == SITE)
    labels = {"day": days, "place": trail.place, "shape": trail.shape, "host": hosts}
    keys = mixed(mixed(trail.place, days), hosts)[answered]
    asks = tallied(keys, take(labels, answered), take(counts, answered))
    leads = answered & ~trail.posts & first & (waited > AT_ONCE) & (kinds & BACKGROUND == 0)
    namings = _namings(requests, assets, leads & (trail.place != trail.named), urls)
    return joined([_filled(asks), _filled(namings)])


def _signs(trail: _Trail, as_api: Array) -> Columns:
    on_page, gaps, waited = trail.since(trail.page), trail.since(trail.last_time), trail.waited
    prompt = np.where(trail.inner, on_page, waited) <= AT_ONCE
    repeated = (gaps < on_page) & (trail.named[trail.last_time] == trail.named)
    unseen = (trail.way == SITE) & (on_page > LONGEST_PAUSE) & (waited <= LONGEST_PAUSE)
    unseen &= ~(repeated | trail.after_post)
    if unseen.any():
        # An app's data serves many routes. A page behind one that a cache served, such as the
        # thanks for a form, always names the same.
        alike = mixed(trail.shape, trail.days)
        other = latest(alike, alike, trail.way == SITE)
        unseen &= as_api & trail.inner | (other >= 0) & (trail.named[other] != trail.named)
    # A beacon that the old page sends on leaving comes at once, and a row of tabs has one shape.
    until_sibling = trail.since(trail.next_sibling)
    stayed = (until_sibling >= AT_ONCE) & (until_sibling <= PAUSE)
    stayed &= (trail.shape[trail.next_sibling] != trail.shape) | (
        trail.place[trail.next_sibling] == trail.place
    )
    reloaded = trail.unchanged & (repeated | (trail.place[trail.next_sibling] == trail.place))
    sent_on = trail.led_here | trail.after_post | (trail.way == HANDS_BACK)
    return {
        "inner": trail.inner,
        "prompt": prompt & ~trail.led_here,
        "unseen": unseen & ~trail.led_here,
        "in_place": (prompt | unseen | (repeated | stayed) & ~reloaded) & ~trail.led_here,
        "went_on": until_sibling <= LONGEST_PAUSE,
        "passed_on": prompt & trail.inner & sent_on[trail.page] & ~as_api,
        "beat": repeated & is_beat(gaps, gaps[trail.last_time]),
        "entry": waited > LONGEST_PAUSE,
        "as_api": as_api,
    }


def _namings(requests: Columns, assets: Columns, leads: Array, urls: Urls) -> Columns:
    of_requests = day_and_word(requests, "referrer")
    named = np.sort(np.append(of_requests, day_and_word(assets, "referrer")))
    found, led = distinct(named), np.sort(of_requests[leads])
    found = found[urls.of_referrers("way", found & WORD) == SITE]
    labels = {part: urls.of_referrers(part, found & WORD) for part in ("place", "shape", "host")}
    return labels | {
        "day": found >> 32,
        "as_script": urls.of_referrers("script", found & WORD),
        **{
            name: some.searchsorted(found, "right") - some.searchsorted(found)
            for name, some in (("named", named), ("led", led))
        },
    }


def _filled(rows: Columns) -> Columns:
    zeros = np.zeros(len(rows["day"]), np.uint32)
    return {name: rows.get(name, zeros).astype(kind, copy=False) for name, kind in TYPES.items()}
