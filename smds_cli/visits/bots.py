"""Tells machines from people by what they do. No rule looks further than NEIGHBOURHOOD."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from smds_cli.config.clock import HOUR
from smds_cli.model import Array, Columns, ranges, run_starts
from smds_cli.pages.rules import (
    BACK_DOOR,
    BACKGROUND,
    BAIT,
    FEED,
    FOR_CRAWLERS,
    FORM,
    LOGIN,
    SECRET,
)
from smds_cli.schema import EVENT, GET, POST
from smds_cli.visits.grouping import grouped

MINUTE = 60
REACH = 6 * HOUR
"""Evidence counts against a visitor's requests this far before and after it."""
NEIGHBOURHOOD = 2 * REACH
FAR = 1 << 33


def is_answered(statuses: Array) -> Array:
    return ((statuses >= 200) & (statuses < 300)) | (statuses == 304)


def is_get(methods: Array) -> Array:
    return (methods == GET) | (methods == EVENT)


class Activity:
    """Requests in order of visitor, then time."""

    def __init__(self, requests: Columns, kinds: Array) -> None:
        self.requests, self.kinds = requests, kinds
        # On this clock, two visitors' requests are always further apart than any rule looks.
        self.clock = np.cumsum(run_starts(requests["visitor"])) * FAR + requests["time"]
        statuses = requests["status"]
        self.answered = is_answered(statuses)
        self.refused = (statuses >= 400) & (statuses < 500)
        self.is_get = is_get(requests["method"])

    def has(self, kind: int) -> Array:
        return self.kinds & kind != 0

    @cached_property
    def viewed(self) -> Array:
        return self.answered & self.is_get & ~self.has(BACKGROUND)

    @cached_property
    def same_again(self) -> Array:
        return ~run_starts(self.requests["page"]) & (np.diff(self.clock, prepend=0) <= HOUR)

    @cached_property
    def by_page(self) -> Array:
        return grouped(self.requests["page"])

    @cached_property
    def page_gaps(self) -> Array:
        """In the order `by_page`: the time since this visitor last asked for this page."""
        gaps = np.diff(self.clock[self.by_page], prepend=0)
        gaps[run_starts(self.requests["page"][self.by_page])] = FAR
        return gaps

    @cached_property
    def since_same_page(self) -> Array:
        gaps = np.empty_like(self.page_gaps)
        gaps[self.by_page] = self.page_gaps
        return gaps

    def bursts(self, hits: Array, count: int, seconds: int) -> Array:
        """The times at which a visitor completes `count` hits within `seconds`."""
        times = self.clock[hits]
        ends = times[count - 1 :]
        return ends[ends - times[: len(ends)] <= seconds]

    def near(self, *evidence: Array) -> Array:
        times = np.sort(np.concatenate(evidence))
        mask = np.zeros(len(self.clock), np.bool_)
        if len(times):
            apart = np.diff(times) > 2 * REACH
            starts = self.clock.searchsorted(times[np.append(True, apart)] - REACH)
            stops = self.clock.searchsorted(times[np.append(apart, True)] + REACH, "right")
            mask[ranges(starts, stops - starts)] = True
        return mask

    def lacking(self, rows: Array, others: Array) -> Array:
        """Those of `rows` with none of `others` within reach."""
        mask = np.zeros(len(self.clock), np.bool_)
        if rows.any():
            times, own = self.clock[others], self.clock[rows]
            mask[rows] = times.searchsorted(own - REACH) == times.searchsorted(own + REACH, "right")
        return mask


def _soon_after(times: Array, others: Array, seconds: int) -> Array:
    return times[others.searchsorted(times - seconds) < others.searchsorted(times, "right")]


def _reads_robots_txt(activity: Activity) -> Array:
    return activity.near(activity.clock[activity.has(FOR_CRAWLERS)])


def _follows_feeds(activity: Activity) -> Array:
    """A crawler follows the feed links in a page's head along with those that people see."""
    feeds = activity.has(FEED) & activity.answered & (activity.since_same_page > 10 * MINUTE)
    views = activity.clock[activity.viewed]
    in_passing = _soon_after(views, _soon_after(activity.clock[feeds], views, 30) + 1, 8)
    return activity.near(activity.bursts(feeds, 2, 2 * MINUTE), in_passing)


def _spams_forms(activity: Activity) -> Array:
    """Nobody writes a comment or signs up within seconds of opening a page."""
    forms = activity.has(FORM) & ~activity.has(BACKGROUND)
    posts = np.flatnonzero(forms & (activity.requests["method"] == POST))
    # By row, not by time: the page that a post leads to often shares its second.
    before = posts[posts > 0] - 1
    hasty = activity.viewed[before] & (activity.clock[before + 1] - activity.clock[before] <= 5)
    return activity.near(activity.clock[before[hasty]])


def _polls(activity: Activity) -> Array:
    """Only the polled requests go: a person's open tab polls too."""
    beats = activity.same_again & _steady(np.diff(activity.clock, prepend=0))
    polled = _streaks(beats, activity.clock, 11, 30 * MINUTE)
    polled[:-1] |= polled[1:]  # a streak's first steady gap needs two requests before it
    polled |= _streaks(activity.same_again, activity.clock, 12, 3 * HOUR)
    clock = activity.clock[activity.by_page]
    rows = np.flatnonzero(_streaks(_steady(activity.page_gaps), clock, 7, 4 * HOUR))
    polled[activity.by_page[np.concatenate([rows, rows - 1])]] = True
    return polled


def _steady(gaps: Array) -> Array:
    """A mask of the gaps that repeat the one before."""
    beat = np.flatnonzero((gaps >= 2) & (gaps <= 80 * MINUTE))
    steady = np.zeros(len(gaps), np.bool_)
    steady[beat] = np.abs(gaps[beat] - gaps[beat - 1]) <= gaps[beat] // 10 + 2
    return steady


def _streaks(continues: Array, clock: Array, count: int, seconds: int) -> Array:
    """The rows of every run that is at least this long, in rows and in time."""
    edges = np.flatnonzero(np.diff(continues, prepend=False, append=False))
    starts, stops = edges[::2] - 1, edges[1::2]
    long = (stops - starts >= count) & (clock[stops - 1] - clock[starts] >= seconds)
    mask = np.zeros(len(continues), np.bool_)
    mask[ranges(starts[long], (stops - starts)[long])] = True
    return mask


def _floods_logins(activity: Activity) -> Array:
    """Many tries from one address, or one try from each of many and nothing else."""
    at_door = activity.has(LOGIN)
    tries = at_door & (activity.requests["method"] == POST)
    refused = tries & (activity.requests["status"] // 100 != 3)
    flood = activity.near(
        activity.bursts(tries, 20, HOUR), activity.bursts(refused, 10, 10 * MINUTE)
    )
    stuck = activity.lacking(at_door, activity.viewed & ~at_door)
    return flood | (stuck & activity.near(activity.clock[refused]))


def _probes(activity: Activity) -> Array:
    misses = activity.refused & (activity.since_same_page > HOUR)
    back_door = activity.has(BACK_DOOR)
    # A site's own /admin may redirect to any page; a CMS's back office leads only into itself.
    stopped = activity.refused | (
        activity.has(BACKGROUND) & (activity.requests["status"] // 100 == 3)
    )
    turned_away = activity.lacking(back_door & stopped, back_door & activity.answered)
    turned_away |= activity.has(SECRET) | (
        activity.has(BAIT) & (activity.requests["status"] >= 400)
    )
    scans = activity.near(activity.clock[turned_away], activity.bursts(misses, 20, 2 * MINUTE))
    only_fails = activity.lacking(
        activity.near(activity.bursts(misses, 3, HOUR)), activity.answered
    )
    return scans | only_fails | activity.lacking(back_door, activity.viewed & ~back_door)


def _outpaces_people(activity: Activity) -> Array:
    """People flip quickly between a few pages, and a page may load a handful in one second."""
    fresh = activity.viewed & (activity.since_same_page > 10 * MINUTE)
    apart = run_starts(activity.clock)
    racing = activity.bursts(activity.viewed & ~activity.same_again & apart, 12, 35)
    return activity.near(
        _soon_after(racing, activity.bursts(fresh, 6, 35), 35),
        activity.bursts(fresh & apart, 15, 100),
        activity.bursts(fresh, 25, 100),
        activity.bursts(fresh, 60, 8 * MINUTE),
    )


def _outlasts_people(activity: Activity) -> Array:
    return activity.near(activity.bursts(activity.viewed & ~activity.same_again, 1000, REACH))


BEHAVIOUR: dict[str, Callable[[Activity], Array]] = {
    "robots_txt": _reads_robots_txt,
    "feed_links": _follows_feeds,
    "form_spam": _spams_forms,
    "login_flood": _floods_logins,
    "probe": _probes,
    "pace": _outpaces_people,
    "length": _outlasts_people,
    "poller": _polls,
}
