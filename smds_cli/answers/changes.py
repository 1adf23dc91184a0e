"""Finds the journeys that are new, rising, falling or gone. docs/answers.md has the method."""

from collections.abc import Callable, Sequence
from itertools import batched

import numpy as np

from smds_cli.answers.evidence import Judge
from smds_cli.answers.periods import NoComparisonError, Periods, choose_periods
from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.answers.shifts import AT_ONCE, Shift, told_once
from smds_cli.answers.suspects import Level
from smds_cli.config.clock import zone_named
from smds_cli.config.settings import Settings
from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.limits import stand_for_several
from smds_cli.mining.journeys.listing import journey_id
from smds_cli.mining.smds.batch import Alignments
from smds_cli.model import Sessions, distinct
from smds_cli.results.changes import Change, ChangesResult, Kind
from smds_cli.visits.calendar import Calendar

STRAYS = 0.02
"""A journey is new or gone if its smaller share is at most this much of the larger."""
Clusters = tuple[Alignments, Alignments]  # by page and by type


def changes(scope: Scope, clusters: Callable[[], Clusters], settings: Settings) -> ChangesResult:
    """`clusters` is called only if there are two periods to compare."""
    sessions, calendar = scope.sessions, scope.calendar
    if calendar is None or sessions.starts is None or scope.frame is None:
        note = "Changes need times, and this input has none." if len(sessions) else NO_SESSIONS
        return ChangesResult(**scope.header, note=note)
    zone = zone_named(settings.timezone)
    try:
        periods = choose_periods(sessions.starts, scope.frame, zone, settings.changes)
    except NoComparisonError as obstacle:
        return ChangesResult(**scope.header, note=str(obstacle), timeline=scope.timeline)
    found, tested = _find_changes(sessions, periods, clusters(), calendar, settings)
    return ChangesResult(
        **scope.header,
        period=periods.length,
        latest=periods.latest,
        baseline=periods.baseline,
        tested=tested,
        changes=found,
        note=periods.caution,
        timeline=scope.timeline,
    )


def _find_changes(
    sessions: Sessions, periods: Periods, clusters: Clusters, calendar: Calendar, settings: Settings
) -> tuple[list[Change], int]:
    """The changes, the clearest first, and the number of journeys that were tested."""
    # Only sessions of several pages can hold a journey. The baseline's come first.
    rows = np.flatnonzero(sessions.sequences.lengths[periods.sessions] > 1)
    rows = rows[np.argsort(periods.is_latest[rows], kind="stable")]
    if not len(rows):
        return [], 0
    numbers, is_latest = periods.sessions[rows], periods.is_latest[rows]
    split = np.split(numbers, [np.count_nonzero(~is_latest)])
    latest_share, several = float(periods.is_latest.mean()), stand_for_several(sessions)
    levels = [Level(sessions, split, None)]
    levels += [Level(sessions.by_type, split, several)] if several.any() else []
    tested = sum(
        level.propose(alignments, latest_share, settings)
        for level, alignments in zip(levels, clusters, strict=False)
    )
    judge = Judge(
        is_latest=is_latest,
        chance=periods.chance[rows],
        visitors=sessions.visitors[numbers],
        latest_share=latest_share,
        time_share=periods.time_share,
        tested=tested,
        settings=settings.changes,
    )
    shifts = told_once(judge, *(level.shifts(judge, settings) for level in levels))
    described: list[tuple[Shift, Change]] = []
    for level, some in zip(levels, shifts, strict=False):
        for part in batched(some, AT_ONCE, strict=False):
            told = _described(part, level.sessions, periods, calendar, judge)
            described += zip(part, told, strict=True)
    described.sort(key=lambda item: -round(item[0].statistic, 6))
    return [change for _, change in described[: settings.top]], tested


def _described(
    shifts: Sequence[Shift], sessions: Sessions, periods: Periods, calendar: Calendar, judge: Judge
) -> list[Change]:
    assert sessions.starts is not None
    side = np.full(len(sessions), -1, np.int8)
    side[periods.sessions] = periods.is_latest
    bitmaps = counting.matches(sessions.sequences, [shift.pattern for shift in shifts])
    described = []
    for shift, bitmap in zip(shifts, np.ascontiguousarray(bitmaps), strict=True):
        found, steps = counting.members(bitmap), shift.steps
        before, after = found[side[found] == 0], found[side[found] == 1]
        old, new = len(before) / periods.baseline.sessions, len(after) / periods.latest.sessions
        described.append(
            Change(
                id=journey_id(steps),
                change=_kind(old, new),
                steps=steps,
                before=len(before),
                after=len(after),
                share_before=round(old, 6),
                share_after=round(new, 6),
                visitors_before=len(distinct(sessions.visitors[before])),
                visitors_after=len(distinct(sessions.visitors[after])),
                p_value=float(f"{judge.corrected(shift.statistic):.2g}"),
                timeline=calendar.count(sessions.starts[found]).tolist(),
            )
        )
    return described


def _kind(old_share: float, new_share: float) -> Kind:
    if new_share > old_share:
        return "new" if old_share <= STRAYS * new_share else "rising"
    return "gone" if new_share <= STRAYS * old_share else "falling"
