"""Finds the journeys that are new, rising, falling or gone. docs/answers.md has the method."""

from collections.abc import Callable

import numpy as np

from smds_cli.answers.evidence import Judge
from smds_cli.answers.periods import NoComparisonError, Periods, choose_periods
from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.answers.shifts import AT_ONCE, Shift, ShiftFinder
from smds_cli.answers.statistics import deviance
from smds_cli.config.clock import zone_named
from smds_cli.config.settings import Journeys, Settings
from smds_cli.mining.journeys import candidates, counting
from smds_cli.mining.journeys.listing import journey_id
from smds_cli.mining.smds.batch import Alignments
from smds_cli.model import Array, Pattern, Sequences, Sessions, distinct, run_starts, steps_of
from smds_cli.results.changes import Change, ChangesResult, Kind
from smds_cli.visits.calendar import Calendar

SAMPLE_PER_PERIOD = 4000
MOST_PAIRS, FEWEST_OF_A_PAIR = 500, 5
MOST_SUSPECTS = 3000
SESSIONS_AT_ONCE = 1 << 15
STRAYS = 0.02
"""A journey is new or gone if its smaller share is at most this much of the larger."""


def changes(scope: Scope, clusters: Callable[[], Alignments], settings: Settings) -> ChangesResult:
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
    sessions: Sessions,
    periods: Periods,
    alignments: Alignments,
    calendar: Calendar,
    settings: Settings,
) -> tuple[list[Change], int]:
    """The changes, the clearest first, and the number of journeys that were tested."""
    # Only sessions of several pages can hold a journey. The baseline's come first.
    rows = np.flatnonzero(sessions.sequences.lengths[periods.sessions] > 1)
    rows = rows[np.argsort(periods.is_latest[rows], kind="stable")]
    if not len(rows):
        return [], 0
    numbers, is_latest = periods.sessions[rows], periods.is_latest[rows]
    compared, middle = sessions.sequences.take(numbers), int(np.count_nonzero(~is_latest))
    sides = compared.between(0, middle), compared.between(middle, len(compared))
    latest_share = float(periods.is_latest.mean())
    pool: set[Pattern] = set()
    for side, some in zip(sides, np.split(numbers, [middle]), strict=True):
        pool.update(_proposals(side, some // settings.batch_size, alignments, settings))
    pairs, screened = _shifted_pairs(sides, latest_share)
    patterns, tested = sorted(pool.union(pairs)), len(pool) + screened
    judge = Judge(
        is_latest=is_latest,
        chance=periods.chance[rows],
        visitors=sessions.visitors[numbers],
        latest_share=latest_share,
        time_share=periods.time_share,
        tested=tested,
        settings=settings.changes,
    )
    statistics = judge.plain_statistics(*(_counts(side, patterns) for side in sides))
    clearest = np.argsort(-np.abs(statistics), kind="stable")[:MOST_SUSPECTS].tolist()
    suspects = [(patterns[at], int(np.sign(statistics[at]))) for at in clearest if statistics[at]]
    shifts = ShiftFinder(compared, judge, settings.journeys.max_length).shifts(
        suspects, settings.top
    )
    described = []
    for first in range(0, len(shifts), AT_ONCE):
        described += _described(shifts[first : first + AT_ONCE], sessions, periods, calendar, judge)
    return described, tested


def _proposals(
    side: Sequences, batches: Array, alignments: Alignments, settings: Settings
) -> candidates.Pool:
    """The candidates of one period. Its clusters find the rare ones, so a small sample will do."""
    if not len(side):
        return {}
    sampled = candidates.sample_of(side)
    sample = side.take(sampled[:: -(-len(sampled) // SAMPLE_PER_PERIOD)])
    limits = Journeys(max_length=settings.journeys.max_length)
    clusters = np.isin(alignments.batches, distinct(batches))
    return candidates.propose(alignments, sample, settings.smds.k, limits, clusters=clusters)


def _shifted_pairs(sides: tuple[Sequences, ...], latest_share: float) -> tuple[list[Pattern], int]:
    """The page-to-page moves that shifted most, however rare, and how many were looked at."""
    keys = []
    for is_latest, side in enumerate(sides):
        at = np.delete(np.arange(len(side.tokens)), side.offsets[:-1])
        keys.append(side.tokens[at - 1].astype(np.int64) << 32 | side.tokens[at] | is_latest)
    moves = np.sort(np.concatenate(keys))
    firsts = np.flatnonzero(run_starts(moves >> 1))
    totals, latest = np.diff(firsts, append=len(moves)), np.add.reduceat(moves & 1, firsts)
    enough = totals >= FEWEST_OF_A_PAIR
    shifts = np.abs(deviance(latest[enough], totals[enough], latest_share))
    best = moves[firsts[enough][np.argsort(-shifts, kind="stable")[:MOST_PAIRS]]] & ~1
    return [divmod(key, 1 << 32) for key in best.tolist()], len(shifts)


def _counts(sessions: Sequences, patterns: list[Pattern]) -> Array:
    total = np.zeros(len(patterns), np.int64)
    for first in range(0, len(sessions), SESSIONS_AT_ONCE):
        some = sessions.between(first, first + SESSIONS_AT_ONCE)
        total += counting.counts(counting.matches(some, patterns))
    return total


def _described(
    shifts: list[Shift], sessions: Sessions, periods: Periods, calendar: Calendar, judge: Judge
) -> list[Change]:
    assert sessions.starts is not None
    side = np.full(len(sessions), -1, np.int8)
    side[periods.sessions] = periods.is_latest
    bitmaps = counting.matches(sessions.sequences, [shift.pattern for shift in shifts])
    described = []
    for shift, bitmap in zip(shifts, np.ascontiguousarray(bitmaps), strict=True):
        found, steps = counting.members(bitmap), steps_of(shift.pattern, sessions.pages)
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
