"""Finds the day on which a count stepped up or down, and weighs that against its usual swings."""

import math
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smds_cli.answers.statistics import allowance, deviance, ratio
from smds_cli.model import Array, distinct
from smds_cli.visits.calendar import buckets_of

USUAL_SWING, SWING_DAYS = 0.12, 4
"""How much a count is assumed to swing from day to day, and how many days that is worth."""
SPARE_FREEDOM, CRITICAL_Z = 12, 4.5
CLEARLY = 10
"""By this statistic an ended change must beat one that goes on, and an evening the others."""
PARTLY_CHANGED, LAST_PART = 2.5, 0.3  # in standard deviations, and of a day
MOST_CLOSED = 31
"""In a latest period of more days or hours, only changes that last are looked for."""


@dataclass(frozen=True)
class Course:
    """The days, or hours, of the baseline and the latest period."""

    edges: Array
    zone: tzinfo
    layout: str  # of its labels
    middle: int  # the first of the latest period
    logged: Array  # the share of each that the log covers; 0 for a gap
    like_times: Array  # those with one number are compared: the same weekday, or the same hour
    like_days: Array  # likewise, but only weekends are apart
    onset_given: bool

    def __len__(self) -> int:
        return len(self.edges) - 1

    def buckets(self, times: Array) -> Array:
        """Each time's day or hour, or -1."""
        return buckets_of(self.edges, times)

    def label_of(self, second: int) -> str:
        return datetime.fromtimestamp(second, self.zone).strftime(self.layout)

    @cached_property
    def labels(self) -> list[str]:
        return list(map(self.label_of, self.edges[:-1].tolist()))

    def count(self, buckets: Array, visitors: Array) -> Array:
        """The visitors in each. `visitors` are small numbers."""
        pairs = distinct((buckets << 32 | visitors)[buckets >= 0])
        return np.bincount(pairs >> 32, minlength=len(self)) * (self.logged > 0)

    def tries(self, lasting: bool) -> int:
        """Bonferroni's factor, where the lasting stretches and the ended ones each have half."""
        stops = self.stretches[1]
        kinds = len(distinct(stops == len(self)))
        return max(1, kinds * int(np.count_nonzero((stops == len(self)) == lasting)))

    @cached_property
    def stretches(self) -> tuple[Array, Array]:
        """The starts and stops that are tried. Those that last to the end come first."""
        count, length = len(self), len(self) - self.middle
        if self.onset_given:
            return np.array([self.middle]), np.array([count])
        found = [(start, count) for start in range(1, count) if self.logged[start]]
        for stop in range(self.middle + 1, count) if length <= MOST_CLOSED else ():
            found += [(start, stop) for start in range(max(1, self.middle - length), stop)]
        starts, stops = np.array(found, np.int64).reshape(-1, 2).T
        return starts, stops


class Yardstick(NamedTuple):
    """What a count should keep pace with."""

    exposure: Array
    groups: Array
    least_dispersion: float = 1


class Step(NamedTuple):
    start: int
    stop: int
    statistic: float  # signed; the weakest by any yardstick
    ratio: float  # likewise the nearest to 1
    observed: int
    expected: float  # in that stretch, at the level outside it
    dispersion: float

    @property
    def direction(self) -> int:
        return 1 if self.statistic > 0 else -1

    @property
    def size(self) -> float:
        return abs(self.observed - self.expected)


class _Fit(NamedTuple):
    usual: Array  # for each bucket
    ratio: float
    swing: float  # the variance over the mean, as found
    dispersion: float  # and as it may be, given how few days showed it


def find_step(
    course: Course, counts: Array, yardsticks: list[Yardstick], least: float
) -> Step | None:
    """The stretch that differs most by all yardsticks, if its bare statistic reaches `least`."""
    starts, stops = course.stretches
    leanings = np.array([_leanings(counts, stick, starts, stops) for stick in yardsticks])
    agreed = np.abs(np.sign(leanings).sum(axis=0)) == len(yardsticks)
    scores = (np.abs(leanings.mean(axis=0)) * agreed).round(6)
    if not scores.any() or scores.max() < least:
        return None
    best, lasting = int(scores.argmax()), int((scores * (stops == len(course))).argmax())
    swing = _fit(counts, yardsticks[0], starts[best], stops[best]).swing
    best = best if scores[best] - scores[lasting] >= CLEARLY * swing else lasting
    return (
        measure(course, counts, yardsticks, int(starts[best]), int(stops[best]))
        if scores[best]
        else None
    )


def measure(
    course: Course, counts: Array, yardsticks: list[Yardstick], start: int, stop: int
) -> Step:
    fits = [_fit(counts, stick, start, stop) for stick in yardsticks]
    # A weekday with none in the stretch says nothing, and would only blur the others.
    leanings = (
        _leanings(counts * np.isin(stick.groups, stick.groups[start:stop]), stick, start, stop)
        for stick in yardsticks
    )
    statistic = min(
        (float(lean) / fit.dispersion for lean, fit in zip(leanings, fits, strict=True)), key=abs
    )
    nearest = (min if statistic > 0 else max)(fit.ratio for fit in fits)
    observed, expected = int(counts[start:stop].sum()), float(fits[0].usual[start:stop].sum())
    if not course.onset_given:  # nothing begins on a day that is always empty
        start += int((counts + fits[0].usual > 0)[start:stop].argmax())
    return Step(
        start, stop, float(statistic), float(nearest), observed, expected, fits[0].dispersion
    )


def with_first_day(
    step: Step, course: Course, counts: Array, stick: Yardstick, times: Array
) -> Step:
    """A change that began in the afternoon shows only in part on its first day."""
    day = step.start - 1
    if course.onset_given or day < 1:
        return step
    before = np.arange(len(course)) < day
    has_like = (stick.groups[before] == stick.groups[day]).any()
    usual = (
        _rates(counts, stick._replace(groups=stick.groups * has_like), before)[day]
        * stick.exposure[day]
    )
    by_count = (
        step.direction * (counts[day] - usual)
        > PARTLY_CHANGED * math.sqrt(step.dispersion * usual)
        > 0
    )
    buckets = course.buckets(times)
    is_late = course.edges[buckets + 1] - times <= np.diff(course.edges)[buckets] * LAST_PART
    earlier, then = is_late[(buckets >= 0) & (buckets < day)], is_late[buckets == day]
    evening = deviance(then.sum(), len(then), (earlier.sum() + 1) / (len(earlier) + 2))
    if not by_count and step.direction * evening <= CLEARLY:
        return step
    return step._replace(
        start=day, observed=step.observed + int(counts[day]), expected=step.expected + float(usual)
    )


def _rates(counts: Array, stick: Yardstick, used: Array) -> Array:
    """For each bucket, the rate in the used ones of its group."""
    return ratio(*(np.bincount(stick.groups, some * used) for some in (counts, stick.exposure)))[
        stick.groups
    ]


def _leanings(counts: Array, stick: Yardstick, starts: Array | int, stops: Array | int) -> Array:
    steady = stick.exposure * _rates(counts, stick, np.ones(len(counts)))
    observed, expected = (np.append(0, np.cumsum(some)) for some in (counts, steady))
    chances = ratio(expected[stops] - expected[starts], expected[-1])
    return deviance(observed[stops] - observed[starts], observed[-1], chances)


def _fit(counts: Array, stick: Yardstick, start: int, stop: int) -> _Fit:
    """One level outside the stretch, and one inside. What is left shows how much the days swing."""
    inside = np.zeros(len(counts), np.bool_)
    inside[start:stop] = True
    usual = stick.exposure * _rates(counts, stick, ~inside)
    paired = np.bincount(stick.groups, stick.exposure * ~inside)[stick.groups] > 0
    observed, expected = counts[inside & paired].sum(), usual[inside].sum()
    shape = usual if expected else stick.exposure * paired
    fitted = np.where(inside, shape * ratio(observed, shape[inside].sum()), usual)
    telling = paired & (fitted + counts > 0)
    # Anscombe's residuals, which stay finite where nothing is expected.
    squares = 4 * np.square(np.sqrt(counts + 3 / 8) - np.sqrt(fitted + 3 / 8))[telling].sum()
    freedom = max(0, int(telling.sum()) - len(distinct(stick.groups[telling & ~inside])) - 1)
    assumed = stick.least_dispersion + USUAL_SWING**2 * counts.mean()
    found = (squares + SWING_DAYS * assumed) / (freedom + SWING_DAYS)
    swing, dispersion = (
        max(stick.least_dispersion, found * factor)
        for factor in (1, allowance(freedom + SPARE_FREEDOM, CRITICAL_Z))
    )
    factor = observed / expected if expected else math.inf
    return _Fit(np.where(paired, usual, counts), factor, swing, dispersion)
