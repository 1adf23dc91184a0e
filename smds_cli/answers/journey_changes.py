"""Finds the journeys that are new, rising, falling or gone."""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import batched, repeat
from typing import NamedTuple

import numpy as np

from smds_cli.answers.evidence import Judge, kind_of_change
from smds_cli.answers.onsets import Course, Yardstick, find_step
from smds_cli.answers.periods import Periods
from smds_cli.answers.shifts import AT_ONCE, Shift, told_once
from smds_cli.answers.suspects import Level
from smds_cli.config.settings import Settings
from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.limits import stand_for_several
from smds_cli.mining.journeys.listing import journey_id
from smds_cli.mining.smds.batch import Alignments
from smds_cli.model import Array, Sessions, distinct
from smds_cli.results.changes import Change
from smds_cli.visits.calendar import Calendar

Clusters = tuple[Alignments, Alignments]  # by page and by type


class Moved(NamedTuple):
    change: Change
    direction: int
    holders: Array  # the numbers of its sessions


def changed_journeys(
    sessions: Sessions,
    periods: Periods,
    clusters: Clusters,
    calendar: Calendar,
    settings: Settings,
    threads: Executor,
) -> tuple[list[Moved], int]:
    """The changes, the clearest first, and the number of journeys that were tested."""
    # Only sessions of several pages can hold a journey. The baseline's come first.
    rows = np.flatnonzero(sessions.sequences.lengths[periods.sessions] > 1)
    rows = rows[np.argsort(periods.is_latest[rows], kind="stable")]
    if not len(rows) or not periods.latest.sessions:
        return [], 0
    numbers, is_latest = periods.sessions[rows], periods.is_latest[rows]
    split = np.split(numbers, [np.count_nonzero(~is_latest)])
    latest_share, several = float(periods.is_latest.mean()), stand_for_several(sessions)
    levels = [Level(sessions, split, None)]
    levels += [Level(sessions.by_type, split, several)] if several.any() else []
    tested = sum(
        threads.map(Level.propose, levels, clusters, repeat(latest_share), repeat(settings))
    )
    judge = Judge(
        is_latest=is_latest,
        chance=periods.chance[rows],
        visitors=sessions.visitors[numbers],
        latest_share=latest_share,
        time_share=periods.time_share,
        tested=2 * tested,  # the traffic has the other half of the bound
        settings=settings.changes,
    )
    shifts = told_once(judge, *threads.map(Level.shifts, levels, repeat(judge), repeat(settings)))
    described: list[tuple[Shift, Moved]] = []
    for level, some in zip(levels, shifts, strict=False):
        for part in batched(some, AT_ONCE, strict=False):
            told = _described(part, level.sessions, periods, calendar, judge)
            described += zip(part, told, strict=True)
    described.sort(key=lambda item: -round(item[0].statistic, 6))
    return [change for _, change in described], tested


def _described(
    shifts: Sequence[Shift], sessions: Sessions, periods: Periods, calendar: Calendar, judge: Judge
) -> list[Moved]:
    assert sessions.starts is not None
    side = np.full(len(sessions), -1, np.int8)
    side[periods.sessions] = periods.is_latest
    bitmaps = counting.matches(sessions.sequences, [shift.pattern for shift in shifts])
    described = []
    for shift, bitmap in zip(shifts, np.ascontiguousarray(bitmaps), strict=True):
        found, steps = counting.members(bitmap), shift.steps
        before, after = found[side[found] == 0], found[side[found] == 1]
        old, new = len(before) / periods.baseline.sessions, len(after) / periods.latest.sessions
        change = Change(
            id=journey_id(steps),
            change=kind_of_change(old, new),
            steps=steps,
            before=len(before),
            after=len(after),
            share_before=round(old, 6),
            share_after=round(new, 6),
            visitors_before=len(distinct(sessions.visitors[before])),
            visitors_after=len(distinct(sessions.visitors[after])),
            p_value=float(f"{judge.corrected(shift.statistic):.2g}"),
            timeline=calendar.count(sessions.starts[found]).tolist(),
            began=_began(sessions.starts[found], periods.course, shift.direction),
        )
        described.append(Moved(change, shift.direction, found))
    return described


def _began(starts: Array, course: Course | None, direction: int) -> str | None:
    if course is None:
        return None
    counts = course.count(course.buckets(starts), np.arange(len(starts)))
    step = find_step(course, counts, [Yardstick(course.logged, 0 * course.like_days)], 0)
    return course.labels[step.start] if step and step.direction == direction else None
