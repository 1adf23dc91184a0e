"""Chooses the latest period and its baseline, and pairs their sessions like with like."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np

from smds_cli.config.clock import DAY, HOUR, iso
from smds_cli.config.settings import Changes
from smds_cli.model import Array, within
from smds_cli.results.changes import Period
from smds_cli.visits.calendar import Calendar, Unit

WEEK_DAYS, DAY_HOURS, SATURDAY = 7, 24, 5
DAY_PARTS = 4
COMPARABLE = 0.9
"""The share of the latest sessions that must have a counterpart for a pairing to be used."""
GAP_SECONDS, GAP_PAUSES = 6 * HOUR, 20
"""A silence is a gap in the log if it exceeds both: this time, and so many median pauses."""

UNLIKE = "The baseline lacks the latest period's {0}, so the {1} rhythm may explain a change."


class NoComparisonError(Exception):
    """Why the log has no two periods to compare."""


@dataclass(frozen=True)
class Periods:
    length: str
    baseline: Period
    latest: Period
    sessions: Array  # the numbers of the sessions in either period
    is_latest: Array  # for each of those
    chance: Array  # for each: the share of the sessions at like times that are in the latest period
    time_share: float  # the latest period's share of the time that was logged
    caution: str | None


def choose_periods(starts: Array, frame: Array, zone: tzinfo, settings: Changes) -> Periods:
    """`frame` has the starts of all sessions, selected or not, which show what was logged."""
    days = Calendar.of(frame, zone, "day")
    unit, length, edges = _latest_length(frame, zone, days, settings.period)
    if len(edges) - 1 < _needed(length):
        raise NoComparisonError(
            f"Too little history to compare: that takes {_needed(length):,} complete {unit}s, and "
            f"the log has {max(0, len(edges) - 1):,}."
        )
    middle, end = int(edges[-1 - length]), int(edges[-1])
    # A short baseline reaches further back where it would miss the same hours or kind of day.
    day = DAY_HOURS if unit == "hour" else 1
    for least in (0, day, WEEK_DAYS * day):
        reach = max(least, length * settings.baseline_periods)
        start = int(edges[max(0, len(edges) - 1 - length - reach)])
        chosen = np.flatnonzero(within(starts, (start, end)))
        is_latest = starts[chosen] >= middle
        chance, caution = _chances(starts[chosen], is_latest, days)
        if caution is None:
            break
    if not is_latest.any() or is_latest.all():
        empty = "baseline" if is_latest.any() else "latest period"
        raise NoComparisonError(f"Nothing to compare: there is no session in the {empty}.")
    before, after = starts[chosen[~is_latest]], starts[chosen[is_latest]]
    logged_before, logged_after = _logged(frame, start, middle), _logged(frame, middle, end)
    return Periods(
        f"{length}{unit[0]}",
        Period(iso(start), iso(middle), _label(start, middle, unit, zone), len(before)),
        Period(iso(middle), iso(end), _label(middle, end, unit, zone), len(after)),
        *(chosen, is_latest, chance, logged_after / (logged_before + logged_after)),
        caution,
    )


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
        return "day", int(period[:-1]) * (WEEK_DAYS if period.endswith("w") else 1), edges
    if not period and count >= 2:
        return "day", WEEK_DAYS if count >= _needed(WEEK_DAYS) else count // 2, edges
    edges = Calendar.of(starts, zone, "hour").complete_edges()
    half = max(1, (len(edges) - 1) // 2)
    return "hour", int(period[:-1]) if period else min(DAY_HOURS, half), edges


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
    pauses = np.diff(np.sort(starts[within(starts, (first, stop))]), prepend=first, append=stop)
    longest = max(GAP_SECONDS, GAP_PAUSES * float(np.median(pauses)))
    return float(np.minimum(pauses, longest).sum())


def _label(first: int, stop: int, unit: Unit, zone: tzinfo) -> str:
    layout, last = ("%Y-%m-%d %H:%M", stop) if unit == "hour" else ("%Y-%m-%d", stop - 1)
    ends = (datetime.fromtimestamp(second, zone).strftime(layout) for second in (first, last))
    return " to ".join(dict.fromkeys(ends))
