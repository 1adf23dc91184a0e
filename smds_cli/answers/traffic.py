"""The `traffic` of `smds changes`: rows for totals, channels, entry pages, errors and goals."""

from typing import Any

import numpy as np

from smds_cli.answers.causes import error_behind, segment_behind
from smds_cli.answers.evidence import Judge, kind_of_change
from smds_cli.answers.onsets import Course
from smds_cli.answers.periods import Periods
from smds_cli.answers.subjects import Subject, Subjects
from smds_cli.answers.swings import Swing, Swings
from smds_cli.config.clock import END_OF_TIME
from smds_cli.config.settings import Settings
from smds_cli.model import Sessions, within
from smds_cli.results.changes import TrafficChange
from smds_cli.visits.calendar import Calendar


def over_time(
    found: list[Swing], swings: Swings, sessions: Sessions, course: Course, calendar: Calendar
) -> list[TrafficChange]:
    """The most pressing first."""
    found = sorted(found, key=lambda swing: (_urgency(swing, course), -round(swing.step.size, 6)))
    errors, rows = [swing for swing in found if swing.subject.what == "error"], []
    first, middle, end = course.edges[[0, course.middle, -1]].tolist()
    for swing in found:
        (subject, step, _), cause = swing, error_behind(swing, errors)
        times, (since, until) = subject.rows["time"], course.edges[[step.start, step.stop]]
        logged = max(1, int(np.count_nonzero(course.logged[step.start : step.stop])))
        observed = int(within(times, (since, until)).sum())
        # The test goes by visitors, of whom some come more than once a day.
        visits = (
            within(times, (first, end)).sum()
            / course.count(course.buckets(times), subject.rows["visitor"]).sum()
        )
        rows.append(
            TrafficChange(
                **_named(subject, calendar),
                change=kind_of_change(step.expected, step.observed),
                before=int(within(times, (first, middle)).sum()),
                after=int(within(times, (middle, end)).sum()),
                began=course.labels[step.start],
                ended=course.labels[step.stop - 1] if step.stop < len(course) else None,
                usual=round(float(step.expected * visits / logged), 1),
                since=round(observed / logged, 1),
                segment=segment_behind(swing, sessions, course),
                cause=found.index(cause) if cause else None,
                p_value=float(f"{swings.corrected(subject, step):.2g}"),
            )
        )
    return rows


def _urgency(swing: Swing, course: Course) -> int:
    subject, step, _ = swing
    is_bad = (step.direction > 0) == (subject.what == "error")
    if step.stop < len(course) or subject.is_asset:
        return 3
    if is_bad and (subject.what == "goal" or (subject.status or 0) >= 500):
        return 0
    return 1 if is_bad else 2


def between_segments(
    sessions: Sessions, periods: Periods, key: str, calendar: Calendar, settings: Settings
) -> list[TrafficChange]:
    """The clearest first. The segments differ in their own `key`, which is no news."""
    subjects = Subjects(sessions, (0, END_OF_TIME), (0, 0))
    watched = [
        *subjects.goals(settings),
        *subjects.errors(),
        *subjects.channels(),
        *subjects.entries(sessions.by_type, []),
    ]
    watched = [
        item for item in watched if item.what != key and (item.what, key) != ("channel", "source")
    ]
    is_latest, share = periods.is_latest, periods.time_share
    judge = Judge(
        is_latest,
        periods.chance,
        sessions.visitors,
        share,
        share,
        2 * len(watched),
        settings.changes,
    )
    rows = []
    for subject in watched:
        holders = subject.rows["session"][subject.rows["session"] >= 0]
        after, before = int(is_latest[holders].sum()), int((~is_latest[holders]).sum())
        old, new = before / periods.baseline.sessions, after / periods.latest.sessions
        if len(holders) and (statistic := judge.statistic(holders, 1 if new > old else -1)):
            row = TrafficChange(
                **_named(subject, calendar),
                change=kind_of_change(old, new),
                before=before,
                after=after,
                p_value=float(f"{judge.corrected(statistic):.2g}"),
            )
            rows.append((subject.what != "goal", -round(statistic, 6), row))
    return [row for *_, row in sorted(rows, key=lambda item: item[:2])]


def _named(subject: Subject, calendar: Calendar) -> dict[str, Any]:
    return {
        "what": subject.what,
        "name": subject.name,
        "pages": list(subject.pages),
        "status": subject.status,
        "is_asset": subject.is_asset,
        "timeline": calendar.count(subject.rows["time"]).tolist(),
    }
