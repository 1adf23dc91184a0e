"""The `traffic` of `smds changes`: rows for totals, channels, entry pages, errors and goals."""

from datetime import datetime
from typing import Any

import numpy as np

from smds_cli.answers.causes import error_behind, has_recovered, segment_behind
from smds_cli.answers.errors import failure_rows
from smds_cli.answers.evidence import Judge, kind_of_change
from smds_cli.answers.onsets import Course
from smds_cli.answers.periods import Periods
from smds_cli.answers.stakes import rank_of_change
from smds_cli.answers.subjects import Subject, Subjects
from smds_cli.answers.swings import Swing, Swings
from smds_cli.config.clock import END_OF_TIME
from smds_cli.config.settings import Settings
from smds_cli.model import Sessions, within
from smds_cli.results.changes import TrafficChange
from smds_cli.visits.calendar import Calendar


def over_time(
    found: list[Swing], swings: Swings, sessions: Sessions, calendar: Calendar, ignore_case: bool
) -> list[TrafficChange]:
    """The most pressing first."""
    course, found = swings.course, sorted(found, key=lambda swing: -round(swing.step.size, 6))
    rows = [_row(swing, swings, sessions, calendar) for swing in found]
    errors = [swing for swing in found if swing.subject.what == "error"]
    if errors and not course.onset_given:
        _end_the_mended(rows, sessions, course)
    causes: dict[int, int] = {}
    for number, (swing, row) in enumerate(zip(found, rows, strict=True)):
        if error := error_behind(swing, errors, sessions, ignore_case):
            cause = rows[found.index(error)]
            if cause.ended and not row.ended and has_recovered(swing, error, sessions, course):
                row.ended = cause.ended
            # A fall that outlasts its error is a matter of its own.
            if row.ended or not cause.ended:
                causes[number] = found.index(error)
    order = sorted(range(len(rows)), key=lambda number: rank_of_change(rows[number]))
    for number, cause_number in causes.items():
        rows[number].cause = order.index(cause_number)
    return [rows[number] for number in order]


def _row(swing: Swing, swings: Swings, sessions: Sessions, calendar: Calendar) -> TrafficChange:
    (subject, step, _), course = swing, swings.course
    first, middle, end = course.edges[[0, course.middle, -1]].tolist()
    times, logged = subject.rows["time"], course.logged[step.start : step.stop]
    buckets = course.buckets(times)
    counted = np.bincount(buckets[buckets >= 0], minlength=len(course)) * (course.logged > 0)
    # The test goes by visitors, of whom some come more than once a day.
    visits_each = counted.sum() / course.count(buckets, subject.rows["visitor"]).sum()
    return TrafficChange(
        **_named(subject, calendar),
        change=kind_of_change(step.expected, step.observed),
        before=int(within(times, (first, middle)).sum()),
        after=int(within(times, (middle, end)).sum()),
        began=course.labels[step.start],
        ended=course.labels[step.stop - 1] if step.stop < len(course) else None,
        usual=round(float(step.expected * visits_each / logged.sum()), 1),
        since=round(float(counted[step.start : step.stop][logged > 0].mean()), 1),
        segment=segment_behind(swing, sessions, course),
        p_value=float(f"{swings.corrected(subject, step):.2g}"),
    )


def _end_the_mended(rows: list[TrafficChange], sessions: Sessions, course: Course) -> None:
    """The periods stop at the last complete day, but the log may show a fix made since."""
    failures = failure_rows(sessions)
    for row in rows:
        told = [item for item in failures if row.covers(item) and item.page in row.pages]
        if row.rose and not row.ended and told and not any(item.current for item in told):
            last = datetime.fromisoformat(max(item.last for item in told))
            row.ended = course.label_of(int(last.timestamp()))


def between_segments(
    sessions: Sessions, periods: Periods, key: str, calendar: Calendar, settings: Settings
) -> list[TrafficChange]:
    """The clearest first. The segments differ in their own `key`, which is no news."""
    subjects = Subjects(sessions, (0, END_OF_TIME), (0, 0))
    watched = [*subjects.goals(settings), *subjects.errors()]
    watched += subjects.channels() if key not in ("channel", "source") else ()
    watched += subjects.entries(sessions.by_type, []) if key != "entry" else ()
    is_latest, share = periods.is_latest, periods.time_share
    judge = Judge(
        is_latest=is_latest,
        chance=periods.chance,
        visitors=sessions.visitors,
        latest_share=share,
        time_share=share,
        tested=2 * len(watched),
        settings=settings.changes,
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
        "request": subject.request,
        "timeline": calendar.count(subject.rows["time"]).tolist(),
    }
