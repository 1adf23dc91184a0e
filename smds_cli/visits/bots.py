"""Tells machines from people by what they do. No rule looks further than NEIGHBOURHOOD."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import HOUR
from smds_cli.model import Array, Columns, ranges, run_starts, within
from smds_cli.pages.rules import (
    BACK_DOOR,
    BACKGROUND,
    BAIT,
    CALL,
    FEED,
    FOR_CRAWLERS,
    LOGIN,
    SECRET,
)
from smds_cli.schema import POST
from smds_cli.visits.grouping import grouped
from smds_cli.visits.lines import is_answered, is_get

MINUTE = 60
REACH = 6 * HOUR
"""Evidence counts against a visitor's requests this far before and after it."""
NEIGHBOURHOOD = 2 * REACH
FAR = 1 << 33


def bursts(times: Array, count: int, seconds: int) -> Array:
    """The times at which `count` of them are completed within `seconds`."""
    ends = times[count - 1 :]
    return ends[ends - times[: len(ends)] <= seconds]


def soon_after(times: Array, others: Array, seconds: int) -> Array:
    return times[others.searchsorted(times - seconds) < others.searchsorted(times, "right")]


class Activity:
    """Requests in order of visitor, then time."""

    def __init__(self, requests: Columns, kinds: Array, linked: Array, blind: Array) -> None:
        """`linked` are those that a page of the site led to. Where it is `blind`, none shows it."""
        self.requests, self.kinds, self.linked, self.blind = requests, kinds, linked, blind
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
        return bursts(self.clock[hits], count, seconds)

    def gaps_to(self, flagged: Array) -> tuple[Array, Array]:
        """The time since the visitor's last flagged request, and until the next."""
        clock = np.concatenate([[-FAR], self.clock[flagged], [FAR + self.clock.max(initial=0)]])
        until = np.cumsum(flagged)
        return self.clock - clock[until - flagged], clock[until + 1] - self.clock

    @cached_property
    def since_view(self) -> Array:
        return self.gaps_to(self.viewed)[0]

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


def _reads_robots_txt(activity: Activity) -> Array:
    """A browser's extension may read it too, but only once the page's scripts have run."""
    reads = activity.has(FOR_CRAWLERS) & ~activity.has(CALL)
    if reads.any():
        reads &= activity.gaps_to(activity.linked & activity.has(CALL))[0] > 30
    return activity.near(activity.clock[reads])


def _reads_sitemaps(activity: Activity) -> Array:
    """A page's script may fetch one too, for its search or to have pages ready."""
    reads = activity.has(FOR_CRAWLERS) & ~activity.linked
    return (
        activity.near(activity.clock[reads & (activity.since_view > 2)]) if reads.any() else reads
    )


def _follows_feeds(activity: Activity) -> Array:
    """A crawler follows the feed links in a page's head along with those that people see."""
    feeds = activity.has(FEED) & activity.answered & (activity.since_same_page > 10 * MINUTE)
    views = activity.clock[activity.viewed]
    in_passing = soon_after(views, soon_after(activity.clock[feeds], views, 30) + 1, 8)
    return activity.near(activity.bursts(feeds, 2, 2 * MINUTE), in_passing)


def _spams_forms(activity: Activity) -> Array:
    """Nobody fills in a form within seconds of arriving. A script's POST just gets a 2xx."""
    posts = (activity.requests["method"] == POST) & ~activity.has(BACKGROUND)
    if not posts.any():
        return posts
    posts &= ~activity.answered | (activity.since_same_page <= 5)
    views = activity.clock[activity.viewed]
    hasty = activity.clock[posts & (activity.since_view <= 5)]
    just_came = views.searchsorted(hasty - 30 * MINUTE) == views.searchsorted(hasty - 10)
    return activity.near(hasty[just_came])


def polls(activity: Activity) -> Array:
    """Only the polled requests go: a person's open tab polls too."""
    beats = activity.same_again & steady(np.diff(activity.clock, prepend=0))
    polled = _streaks(beats, activity.clock, 11, 30 * MINUTE)
    # A streak's first steady gap needs two requests before it.
    polled[:-1] |= polled[1:] & activity.same_again[1:]
    polled |= _streaks(activity.same_again, activity.clock, 12, 3 * HOUR)
    clock = activity.clock[activity.by_page]
    rows = np.flatnonzero(_streaks(steady(activity.page_gaps), clock, 7, 4 * HOUR))
    polled[activity.by_page[np.concatenate([rows, rows - 1])]] = True
    return polled


def is_beat(gaps: Array, gaps_before: Array) -> Array:
    return (gaps >= 2) & (gaps <= 80 * MINUTE) & (np.abs(gaps - gaps_before) <= gaps // 10 + 2)


def steady(gaps: Array) -> Array:
    """A mask of the gaps that repeat the one before."""
    return is_beat(gaps, np.roll(gaps, 1))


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
    bait = activity.has(BAIT) & activity.refused
    if (bait & activity.blind).any():  # with no referrers, a dead link shows by the pause before it
        bait &= ~(activity.blind & within(activity.since_view, (10, 30 * MINUTE)))
    turned_away |= activity.has(SECRET) | bait
    # A single-page app's server answers 200 to everything.
    tries = activity.has(BAIT | BACK_DOOR) & ~activity.linked & (activity.since_same_page > HOUR)
    scans = activity.near(
        activity.clock[turned_away & ~activity.linked],
        activity.bursts(misses & ~activity.linked, 20, 2 * MINUTE),
        activity.bursts(tries, 3, MINUTE),
    )
    only_fails = activity.lacking(
        activity.near(activity.bursts(misses, 3, HOUR)), activity.answered
    )
    return scans | only_fails | activity.lacking(back_door, activity.viewed & ~back_door)


def _outlasts_people(activity: Activity) -> Array:
    return activity.near(activity.bursts(activity.viewed & ~activity.same_again, 1000, REACH))


class Rule(NamedTuple):
    name: str
    applies_to: Callable[[Activity], Array]
    firm: bool = False  # loading assets does not outweigh it, as crawlers load them too


BEHAVIOUR = (
    Rule("robots_txt", _reads_robots_txt, firm=True),
    Rule("robots_txt", _reads_sitemaps),
    Rule("feed_links", _follows_feeds),
    Rule("login_flood", _floods_logins),
    Rule("form_spam", _spams_forms),
    Rule("probe", _probes),
    Rule("length", _outlasts_people, firm=True),
)
FIRM = sum(1 << bit for bit, rule in enumerate(BEHAVIOUR) if rule.firm)
