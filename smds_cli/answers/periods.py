"""Chooses the latest period and its baseline, and pairs their sessions like with like."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from smds_cli.answers.onsets import Course
from smds_cli.config.clock import DAY, HOUR, iso
from smds_cli.config.settings import Changes
from smds_cli.model import Array, within
from smds_cli.results.changes import Period
from smds_cli.visits.calendar import Calendar, Unit, span

WEEK_DAYS, DAY_HOURS, SATURDAY = 7, 24, 5
DAY_PARTS = 4
COMPARABLE = 0.9
"""The share of the latest sessions that must have a counterpart for a pairing to be used."""
GAP_SECONDS, GAP_PAUSES = 6 * HOUR, 20
"""A silence is a gap in the log if it exceeds both: this time, and so many median pauses."""
MOSTLY_LOGGED = 0.5
LONGEST_AFTER = 28
"""The days, or hours, from `at` on."""
DATE, TIME = "%Y-%m-%d", "%Y-%m-%d %H:%M"

UNLIKE = "The baseline lacks the latest period's {0}, so the {1} rhythm may explain a change."


class NoComparisonError(Exception):
    """Why the log has no two periods to compare."""


@dataclass(frozen=True)
class Periods:
    length: str | None
    baseline: Period
    latest: Period
    sessions: Array  # the numbers of the sessions in either period
    is_latest: Array  # for each of those
    chance: Array  # for each: the share of the sessions at like times that are in the latest period
    time_share: float  # the latest period's share of the time that was logged
    caution: str | None
    course: Course | None = None  # None where two segments stand for the periods


def choose_periods(
    starts: Array, frame: Array, zone: tzinfo, settings: Changes, at: int | None
) -> Periods:
    """`frame` has the starts of all sessions, selected or not, which show what was logged.

    With `at`, the latest period starts there.
    """
    days = Calendar.of(frame, zone, "day")
    if at is not None:
        unit, length, edges = _around(at, frame, zone, days, settings.period)
    else:
        unit, length, edges = _latest_length(frame, zone, days, settings.period)
    if at is None and len(edges) - 1 < _needed(length):
        raise NoComparisonError(
            f"Too little history to compare: that takes {_needed(length):,} complete {unit}s, and "
            f"the log has {max(0, len(edges) - 1):,}."
        )
    middle, end = int(edges[-1 - length]), int(edges[-1])
    # A short baseline reaches further back where it would miss the same hours or kind of day.
    day = DAY_HOURS if unit == "hour" else 1
    usual = max(length, WEEK_DAYS) if at is not None and unit == "day" else length
    for least in (0, day, WEEK_DAYS * day):
        reach = max(least, usual * settings.baseline_periods)
        start = int(edges[max(0, len(edges) - 1 - length - reach)])
        chosen = np.flatnonzero(within(starts, (start, end)))
        is_latest = starts[chosen] >= middle
        chance, caution = _chances(starts[chosen], is_latest, days)
        if caution is None:
            break
    if is_latest.all():
        raise NoComparisonError("Nothing to compare: there is no session in the baseline.")
    before, after = starts[chosen[~is_latest]], starts[chosen[is_latest]]
    logged_before, logged_after = _logged(frame, start, middle), _logged(frame, middle, end)
    course = _course(edges[edges >= start], length, unit, frame, zone, at is not None)
    shown: Unit = "hour" if course.layout == TIME else "day"
    return Periods(
        f"{length}{unit[0]}",
        Period(iso(start), iso(middle), _label(start, middle, shown, zone), len(before)),
        Period(iso(middle), iso(end), _label(middle, end, shown, zone), len(after)),
        *(chosen, is_latest, chance, logged_after / (logged_before + logged_after)),
        *(caution, course),
    )


def as_periods(starts: Array, in_segment: Array, name: str) -> Periods:
    """A segment as the latest period, and all other sessions as its baseline."""
    count, share = int(in_segment.sum()), float(in_segment.mean())
    if count in (0, len(starts)):
        raise NoComparisonError(
            f"Nothing to compare: {'every' if count else 'no'} session has {name}."
        )
    ends = iso(int(starts.min())), iso(int(starts.max()) + 1)
    baseline, latest = Period(*ends, "the others", len(starts) - count), Period(*ends, name, count)
    chance = np.full(len(starts), share)
    return Periods(None, baseline, latest, np.arange(len(starts)), in_segment, chance, share, None)


def _course(
    edges: Array, length: int, unit: Unit, seen: Array, zone: tzinfo, onset_given: bool
) -> Course:
    moments = [datetime.fromtimestamp(edge, zone) for edge in edges[:-1].tolist()]
    by_date = unit == "day" and not (
        onset_given and (moments[-length].hour or moments[-length].minute)
    )
    weekdays, hours = np.array([(moment.weekday(), moment.hour) for moment in moments]).T
    like_days = (weekdays >= SATURDAY).astype(np.int64)
    like_times = weekdays if len(moments) >= 3 * WEEK_DAYS else like_days
    times, clock = _logged_clock(seen, int(edges[0]), int(edges[-1]))
    logged = np.diff(np.interp(edges, times, clock)) / np.diff(edges)
    like_times = like_times if unit == "day" else like_days * DAY_HOURS + hours
    # An office's site is silent every night and weekend, and that is no gap.
    usual = {group: np.median(logged[like_times == group]) for group in set(like_times.tolist())}
    logged = np.minimum(1, logged / [usual[group] for group in like_times.tolist()])
    return Course(
        edges=edges,
        zone=zone,
        layout=DATE if by_date else TIME,
        middle=len(moments) - length,
        logged=np.where(logged >= MOSTLY_LOGGED, logged, 0),
        like_times=like_times,
        like_days=like_days,
        onset_given=onset_given,
    )


def _around(
    at: int, frame: Array, zone: tzinfo, days: Calendar, period: str | None
) -> tuple[Unit, int, Array]:
    """Like `_latest_length`, but with days or hours that are counted from `at`."""
    first, last = span(frame)
    first = int(days.edges[0]) if days.complete[0] else first
    last = int(days.edges[-1]) if days.complete[-1] else last
    in_hours = period.endswith("h") if period else min(at - first, last - at) < DAY - HOUR
    unit: Unit = "hour" if in_hours else "day"
    size, moment = HOUR if in_hours else DAY, datetime.fromtimestamp(at, zone)
    edges = np.array(
        [
            at + count * HOUR if in_hours else int((moment + timedelta(days=count)).timestamp())
            for count in range((first - at) // size - 1, (last - at) // size + 2)
        ]
    )
    edges = edges[(edges >= first) & (edges <= last)]
    if not len(edges) or not edges[0] < at < edges[-1]:
        raise NoComparisonError(
            f"Nothing to compare: that takes a complete {unit} on either side of "
            f"{moment:{TIME}}, and the log covers {_label(first, last, 'hour', zone)}."
        )
    length = min(int((edges > at).sum()), _length_of(period) if period else LONGEST_AFTER)
    return unit, length, edges[: edges.searchsorted(at) + length + 1]


def _length_of(period: str) -> int:
    return int(period[:-1]) * (WEEK_DAYS if period.endswith("w") else 1)


def _needed(length: int) -> int:
    """A period, and a baseline at least a third as long."""
    return length - (-length // 3)


def _latest_length(
    starts: Array, zone: tzinfo, days: Calendar, period: str | None
) -> tuple[Unit, int, Array]:
    """The unit, how many of them the latest period has, and the bounds of all complete ones."""
    edges = days.complete_edges()
    count = len(edges) - 1
    if period and not period.endswith("h"):
        return "day", _length_of(period), edges
    if not period and count >= 2:
        return "day", WEEK_DAYS if count >= _needed(WEEK_DAYS) else count // 2, edges
    edges = Calendar.of(starts, zone, "hour").complete_edges()
    half = max(1, (len(edges) - 1) // 2)
    return "hour", _length_of(period) if period else min(DAY_HOURS, half), edges


def _chances(starts: Array, is_latest: Array, days: Calendar) -> tuple[Array, str | None]:
    """Pairs times as finely as the baseline allows, and says what that leaves unpaired."""
    day = days.buckets(starts)
    weekday = (datetime.fromisoformat(days.labels[0]).weekday() + day) % WEEK_DAYS
    part = np.minimum((starts - days.edges[day]) * DAY_PARTS // DAY, DAY_PARTS - 1)
    weekend = (weekday >= SATURDAY).astype(np.int64)

    def latest_share(groups: Array) -> Array:
        return np.bincount(groups, is_latest)[groups] / np.bincount(groups)[groups]

    weekly, daily = UNLIKE.format("kind of day", "weekly"), UNLIKE.format("hours", "daily")
    for groups, caution in (
        (weekday * DAY_PARTS + part, None),
        (weekend * DAY_PARTS + part, None),
        (weekend, daily),
        (part, weekly),
    ):
        chance = latest_share(groups)
        if np.count_nonzero(chance[is_latest] < 1) >= COMPARABLE * is_latest.sum():
            return chance, caution
    return latest_share(0 * part), daily


def _logged(starts: Array, first: int, stop: int) -> float:
    """The seconds from `first` to `stop`, with each gap in the log cut short."""
    return float(_logged_clock(starts, first, stop)[1][-1])


def _logged_clock(starts: Array, first: int, stop: int) -> tuple[Array, Array]:
    """Some times, and the logged seconds up to each."""
    times = np.concatenate([[first], np.sort(starts[within(starts, (first, stop))]), [stop]])
    pauses = np.diff(times)
    longest = max(GAP_SECONDS, GAP_PAUSES * float(np.median(pauses)))
    return times, np.append(0, np.cumsum(np.minimum(pauses, longest)))


def _label(first: int, stop: int, unit: Unit, zone: tzinfo) -> str:
    layout, last = (TIME, stop) if unit == "hour" else (DATE, stop - 1)
    ends = (datetime.fromtimestamp(second, zone).strftime(layout) for second in (first, last))
    return " to ".join(dict.fromkeys(ends))
