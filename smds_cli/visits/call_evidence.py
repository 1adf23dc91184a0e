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
from smds_cli.visits.urls import FINDER, ROOT, SITE, Urls
from smds_cli.visits.windows import days_of, tallied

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
    "beat",  # after the same wait as the time before
    "entry",  # as the client's first request in a long while
    "found",  # through a search engine or the like
    "named",  # as a line's referrer
    "led",  # as the referrer of a page, after a pause
    "as_api",
    "as_script",  # asked for or named, if it ends like one
)
TYPES = LABELS | dict.fromkeys(COUNTS, "<u4")


def gather(requests: Columns, assets: Columns, urls: Urls) -> Columns:
    """The requests are in order of time."""
    days, times = days_of(requests["time"]), requests["time"].astype(np.int64)
    party = mixed(requests["party"], days)
    posts = requests["method"] == POST
    place, shape = (urls.of_pages(part, requests["page"]) for part in ("place", "shape"))
    way, named = (urls.of_referrers(part, requests["referrer"]) for part in ("way", "place"))
    kinds = urls.page_kinds.values[requests["page"]]
    inner = (way == SITE) & (named != ROOT)

    def since(rows: Array) -> Array:
        return np.where(rows >= 0, times - times[rows], LONGEST_PAUSE + 1)

    before = previous(party)
    waited = since(before)
    # What a redirect or a form leads to comes at once too.
    led_here = (requests["status"][before] // 100 == 3) & (requests["status"][before] != 304)
    led_here = (led_here | posts[before] & ~posts) & (waited <= AT_ONCE)
    from_page = mixed(party, named)
    on_page = since(latest(from_page, mixed(party, place), ~posts))
    unseen = inner & (on_page > LONGEST_PAUSE) & (waited <= LONGEST_PAUSE)
    prompt = np.where(inner, on_page <= AT_ONCE, (waited <= AT_ONCE) & ~led_here)
    place, shape = place + POSTED * posts, shape + POSTED * posts
    sibling = latest(from_page, from_page, way == SITE)
    until_sibling = np.full(len(days) + 1, LONGEST_PAUSE + 1)  # one spare, for row -1
    until_sibling[sibling] = since(sibling)
    until_sibling = until_sibling[:-1]
    # A beacon that the old page sends on leaving comes at once.
    stayed = (until_sibling >= AT_ONCE) & (until_sibling <= PAUSE)
    asker, of_shape = mixed(party, place), mixed(party, shape)
    last_time = previous(asker)
    answered = is_answered(requests["status"]) & (is_get(requests["method"]) | posts)
    with_assets = mixed(assets["party"], days_of(assets["time"]))
    pausing = party[(waited >= PAUSE) & (waited <= LONGEST_PAUSE)]
    asked = answered & among(party, np.append(with_assets, pausing))
    asked &= (way <= SITE) & ~led_here | inner
    gaps = since(last_time)
    repeated = (gaps <= LONGEST_PAUSE) & (named[last_time] == named)
    repeated &= gaps < on_page
    counts = {
        "asked": asked,
        "askers": asked & (last_time < 0),
        "newcomers": asked & (latest(of_shape, of_shape, asked) < 0),
        "inner": asked & inner,
        "prompt": asked & prompt,
        "unseen": asked & unseen & ~repeated,
        "in_place": asked & (prompt | unseen | repeated | stayed),
        "went_on": asked & (until_sibling <= LONGEST_PAUSE),
        "beat": asked & repeated & is_beat(gaps, gaps[last_time]),
        "entry": asked & (waited > LONGEST_PAUSE),
        "found": answered & (way == FINDER),
        "as_api": asked & (kinds & API > 0),
        "as_script": kinds & SCRIPT > 0,
    }
    hosts = np.where(way == SITE, urls.of_referrers("host", requests["referrer"]), np.uint64(0))
    labels = {"day": days, "place": place, "shape": shape, "host": hosts}
    keys = mixed(mixed(place, days), hosts)[answered]
    asks = tallied(keys, take(labels, answered), take(counts, answered))
    leads = answered & ~posts & (waited > AT_ONCE) & (kinds & BACKGROUND == 0) & (last_time < 0)
    namings = _namings(requests, assets, leads & (place != named), urls)
    return joined([_filled(asks), _filled(namings)])


def _namings(requests: Columns, assets: Columns, leads: Array, urls: Urls) -> Columns:
    def keys(rows: Columns) -> Array:
        return days_of(rows["time"]) << 32 | rows["referrer"]

    of_requests = keys(requests)
    named = np.sort(np.append(of_requests, keys(assets)))
    found, led = distinct(named), np.sort(of_requests[leads])
    found = found[urls.of_referrers("way", found & 0xFFFFFFFF) == SITE]
    labels = {
        part: urls.of_referrers(part, found & 0xFFFFFFFF) for part in ("place", "shape", "host")
    }
    return labels | {
        "day": found >> 32,
        "as_script": urls.of_referrers("script", found & 0xFFFFFFFF),
        **{
            name: some.searchsorted(found, "right") - some.searchsorted(found)
            for name, some in (("named", named), ("led", led))
        },
    }


def _filled(rows: Columns) -> Columns:
    zeros = np.zeros(len(rows["day"]), np.uint32)
    return {name: rows.get(name, zeros).astype(kind, copy=False) for name, kind in TYPES.items()}
