"""What changed, when, and for whom. docs/changes.md has the method."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from smds_cli.answers import traffic
from smds_cli.answers.echoes import Echoes
from smds_cli.answers.journey_changes import Clusters, changed_journeys
from smds_cli.answers.periods import NoComparisonError, Periods, as_periods, choose_periods
from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.answers.swings import Swings
from smds_cli.config.clock import HOUR, second_of, zone_named
from smds_cli.config.settings import Settings
from smds_cli.results.changes import ChangesQuestion, ChangesResult
from smds_cli.visits.calendar import span
from smds_cli.visits.selection import conditions, segment_of
from smds_cli.wording import counted


def changes(
    scope: Scope,
    clusters: Callable[[], Clusters],
    question: ChangesQuestion,
    settings: Settings,
    threads: Executor,
) -> ChangesResult:
    """`clusters` is called only if there are two periods to compare."""
    scope = _with_outages(scope)
    sessions, calendar = scope.sessions, scope.calendar
    result = ChangesResult(**scope.header, at=question.at, vs=question.vs, timeline=scope.timeline)
    if calendar is None:
        result.note = (
            "Changes need times, and this input has none." if len(sessions) else NO_SESSIONS
        )
        return result
    try:
        periods = _periods(scope, question, settings)
    except NoComparisonError as obstacle:
        result.note = str(obstacle)
        return result
    course, paired = periods.course, periods.caution is None
    watching = threads.submit(Swings, sessions, course, paired, settings) if course else None
    journeys, result.tested = changed_journeys(
        sessions, periods, clusters(), calendar, settings, threads
    )
    if watching:
        swings, ignore_case = watching.result(), settings.pages.ignore_case
        found, journeys = Echoes(sessions, periods, ignore_case).told_once(swings, journeys)
        result.traffic = traffic.over_time(found, swings, sessions, calendar, ignore_case)
    else:
        [condition] = conditions([str(question.vs)], settings)
        result.traffic = traffic.between_segments(
            sessions, periods, condition.key, calendar, settings
        )
    result.changes = [item.change for item in journeys[: settings.top]]
    result.period, result.note = periods.length, _note(periods)
    result.latest, result.baseline = periods.latest, periods.baseline
    return result


def _with_outages(scope: Scope) -> Scope:
    """A site that is down has no sessions, but its log goes on."""
    actions = scope.sessions.actions
    if actions is None or scope.frame is None:
        return scope
    turned_away = (actions["session"] < 0) & (actions["status"] >= 500) & actions["by_person"]
    return replace(scope, frame=np.append(scope.frame, actions["time"][turned_away]))


def _note(periods: Periods) -> str | None:
    course, notes = periods.course, [periods.caution] if periods.caution else []
    # A night with no visit is nothing unusual, so only whole days are told.
    if (
        course
        and str(periods.length).endswith("d")
        and (gaps := np.flatnonzero(course.logged == 0)).size
    ):
        more = f" and {counted(len(gaps) - 1, 'earlier day')}" if len(gaps) > 1 else ""
        notes.append(
            f"Hardly any visit was logged on {course.labels[gaps[-1]]}{more}. That is taken "
            "for a gap in the log, not for a fall."
        )
    return " ".join(notes) or None


def _periods(scope: Scope, question: ChangesQuestion, settings: Settings) -> Periods:
    sessions, frame, zone = scope.sessions, scope.frame, zone_named(settings.timezone)
    assert sessions.starts is not None and frame is not None
    if question.vs:
        return as_periods(sessions.starts, segment_of(sessions, question.vs, settings), question.vs)
    at = second_of("at", question.at, zone, span(frame)[1] // HOUR * HOUR) if question.at else None
    return choose_periods(sessions.starts, frame, zone, settings.changes, at)
