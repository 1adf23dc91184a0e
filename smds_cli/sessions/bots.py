"""Tells machines from people by what they do. No rule looks further than NEIGHBOURHOOD."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from smds_cli.logs.requests import EVENT, GET, POST, Requests
from smds_cli.model import Array, ranges, run_starts
from smds_cli.sessions.grouping import grouped
from smds_cli.sessions.page_rules import BACKGROUND, DOOR, FOR_CRAWLERS, SECRET

MINUTE, HOUR = 60, 3600
REACH = 6 * HOUR
"""Evidence counts against a visitor's requests this far before and after it."""
NEIGHBOURHOOD = 2 * REACH
FAR = 1 << 33


class Activity:
    """Requests in order of visitor, then time."""

    def __init__(self, requests: Requests, kinds: Array) -> None:
        self.requests, self.kinds = requests, kinds
        # On this clock, two visitors' requests are always further apart than any rule looks.
        self.clock = np.cumsum(run_starts(requests.visitors)) * FAR + requests.seconds
        statuses = requests.statuses
        self.answered = ((statuses >= 200) & (statuses < 300)) | (statuses == 304)
        self.refused = (statuses >= 400) & (statuses < 500)
        self.is_get = (requests.methods == GET) | (requests.methods == EVENT)

    def has(self, kind: int) -> Array:
        return self.kinds & kind != 0

    @cached_property
    def viewed(self) -> Array:
        return self.answered & self.is_get & ~self.has(BACKGROUND)

    @cached_property
    def same_again(self) -> Array:
        return ~run_starts(self.requests.pages) & (np.diff(self.clock, prepend=0) <= HOUR)

    @cached_property
    def by_page(self) -> Array:
        return grouped(self.requests.pages)

    @cached_property
    def page_gaps(self) -> Array:
        """In the order `by_page`: the time since this visitor last asked for this page."""
        gaps = np.diff(self.clock[self.by_page], prepend=0)
        gaps[run_starts(self.requests.pages[self.by_page])] = FAR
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


def _reads_robots_txt(activity: Activity) -> Array:
    return activity.near(activity.clock[activity.has(FOR_CRAWLERS)])


def _polls(activity: Activity) -> Array:
    """Only the polled requests go: a person's open tab polls too."""
    polled = _streaks(activity.same_again, activity.clock, 12, 30 * MINUTE)
    gaps = activity.page_gaps
    beat = np.flatnonzero((gaps >= 20) & (gaps <= 80 * MINUTE))
    steady = np.zeros(len(gaps), np.bool_)
    steady[beat] = np.abs(gaps[beat] - gaps[beat - 1]) <= gaps[beat] // 10 + 2
    rows = np.flatnonzero(_streaks(steady, activity.clock[activity.by_page], 7, 4 * HOUR))
    # A streak's first steady gap needs two requests before it.
    polled[activity.by_page[np.concatenate([rows, rows - 1])]] = True
    return polled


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
    at_door = activity.has(DOOR)
    tries = at_door & (activity.requests.methods == POST) & (activity.requests.statuses // 100 != 3)
    flood = activity.bursts(tries & ~activity.has(BACKGROUND), 10, 10 * MINUTE)
    got_in = activity.viewed & ~at_door
    return activity.near(flood) | (
        activity.near(activity.clock[tries]) & activity.lacking(at_door, got_in)
    )


def _probes(activity: Activity) -> Array:
    if not activity.refused.any():
        return activity.refused
    misses = activity.refused & (activity.since_same_page > HOUR)
    prying = misses & activity.has(DOOR | SECRET) & (activity.requests.statuses != 401)
    scans = activity.near(activity.bursts(prying, 3, HOUR), activity.bursts(misses, 20, 2 * MINUTE))
    suspect = activity.near(activity.clock[prying], activity.bursts(misses, 3, HOUR))
    return scans | activity.lacking(suspect, activity.answered)


def _outpaces_people(activity: Activity) -> Array:
    fresh = activity.viewed & (activity.since_same_page > 10 * MINUTE)
    return activity.near(activity.bursts(fresh, 20, 10), activity.bursts(fresh, 60, 2 * MINUTE))


def _outlasts_people(activity: Activity) -> Array:
    return activity.near(activity.bursts(activity.viewed & ~activity.same_again, 1000, REACH))


BEHAVIOUR: dict[str, Callable[[Activity], Array]] = {
    "robots_txt": _reads_robots_txt,
    "login_flood": _floods_logins,
    "probe": _probes,
    "pace": _outpaces_people,
    "length": _outlasts_people,
    "poller": _polls,
}
