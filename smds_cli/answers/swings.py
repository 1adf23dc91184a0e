"""Finds the changes in totals, channels, entry pages, errors and goals, and tells each once."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smds_cli.answers.onsets import Course, Step, Yardstick, find_step, measure, with_first_day
from smds_cli.answers.statistics import moved, p_value
from smds_cli.answers.subjects import FEWEST, Subject, Subjects
from smds_cli.config.settings import Settings
from smds_cli.model import Array, Columns, Sessions, distinct, take, within

ERROR_CLASSES, MOST_PARTS = (4, 5), 3
WORTH_A_LOOK = 4  # a bare statistic
LEAST_REST = 0.05
"""A channel with nearly all sessions is no part of the traffic, but the whole."""
CHANNEL_EDGE, TYPE_HANDICAP = 1.2, 1.1
"""Of two rows for one event, a lost channel says more than its pages, and a new page more than
the channel that it came by."""


class Swing(NamedTuple):
    subject: Subject
    step: Step
    core: Swing | None = None  # the same, without the sessions of other changes


class Swings:
    def __init__(
        self, sessions: Sessions, course: Course, paired: bool, settings: Settings
    ) -> None:
        """Unless the periods are `paired`, the rhythm of the days could explain any total."""
        self.course, self._paired, self._min_ratio = course, paired, settings.changes.min_ratio
        first, middle, end = course.edges[[0, course.middle, -1]].tolist()
        self._subjects = subjects = Subjects(sessions, (first, middle), (middle, end))
        entries = list(subjects.entries(sessions, []))
        if sessions.by_type is not sessions:
            entries += subjects.entries(sessions.by_type, sessions.pages)
        self._parts = [*subjects.channels(), *entries]
        self._errors, self._goals = list(subjects.errors()), list(subjects.goals(settings))
        self._nobody = np.zeros(len(sessions) + 1, np.bool_)  # one spare, for no session
        self._totals = self._counts(subjects.total, self._nobody)
        self._of_a_kind = Counter(
            item.what for item in (subjects.total, *self._parts, *self._errors, *self._goals)
        )
        self._of_a_kind["error"] += len(ERROR_CLASSES)
        self._significance = settings.changes.significance
        self.parts, self.incidents = (
            self._changed_parts(),
            [*self._changed_errors(), *self._changed_goals()],
        )

    def corrected(self, subject: Subject, step: Step) -> float:
        """The journeys have half of the bound, and each kind of subject a like part of the rest."""
        tests = 2 * len(self._of_a_kind) * self._of_a_kind[subject.what]
        return min(
            1, tests * self.course.tries(step.stop == len(self.course)) * p_value(step.statistic)
        )

    def _changed_parts(self) -> list[Swing]:
        """From the smallest on, each must still show without the sessions of the others."""
        found = sorted(self._found(self._parts), key=_weight)
        for swing in list(found):
            others = [other for other in found if other is not swing]
            if others and not self.still_shows(
                swing, self._sessions_of(others, swing), self._sessions_of(others)
            ):
                found = others
        return found

    def total(self, explained: Array) -> list[Swing]:
        """`explained` is a mask of the sessions whose change is told already."""
        subject = self._subjects.total
        rest = self._step(subject, explained)
        if rest is None or not explained.any():
            return [Swing(subject, rest)] if rest else []
        whole = measure(
            self.course,
            self._totals,
            self._yardsticks(subject, self._totals, self._totals),
            rest.start,
            rest.stop,
        )
        whole = whole._replace(statistic=rest.statistic)
        large = moved(1, whole.ratio, math.sqrt(self._min_ratio)) == rest.direction
        core = Swing(replace(subject, rows=take(subject.rows, ~explained[:-1])), rest)
        return [Swing(subject, whole, core)] if large else []

    def _changed_goals(self) -> list[Swing]:
        """Of two likely goals with the same sessions, as a form and its answer, the first."""
        found: list[Swing] = []
        for swing in self._found(self._goals):
            is_told = self._sessions_of(found)[swing.subject.rows["session"]].mean() >= 0.5
            found += [] if is_told and swing.subject.only_falls else [swing]
        return found

    def _changed_errors(self) -> list[Swing]:
        """Where more than a few pages fail from one day on, that is one event."""
        found = sorted(self._found(self._errors), key=lambda swing: -swing.step.size)
        for status_class in ERROR_CLASSES:
            whole = self._subjects.pooled_errors(status_class, [])
            for pooled in self._found([whole] if whole else []):
                parts = [
                    swing
                    for swing in found
                    if (swing.subject.status or 0) // 100 == status_class
                    and swing.subject.request != "asset"
                    and swing.step.direction == pooled.step.direction
                ]
                rest = self._subjects.pooled_errors(
                    status_class, [swing.subject for swing in parts[:MOST_PARTS]]
                )
                if rest and self.still_shows(Swing(rest, pooled.step), self._nobody):
                    alike = [swing for swing in parts if together(swing.step, pooled.step)]
                    found = [pooled, *(swing for swing in found if swing not in alike)]
        return found

    def still_shows(self, swing: Swing, without: Array, rest_without: Array | None = None) -> bool:
        step = self._step(swing.subject, without, rest_without)
        return step is not None and step.direction == swing.step.direction

    def _sessions_of(self, swings: list[Swing], like: Swing | None = None) -> Array:
        wanted = (
            swing for swing in swings if not like or swing.step.direction == like.step.direction
        )
        return mask_of_sessions(wanted, len(self._nobody) - 1)

    def _found(self, subjects: list[Subject]) -> list[Swing]:
        steps = ((subject, self._step(subject, self._nobody)) for subject in subjects)
        return [Swing(subject, step) for subject, step in steps if step]

    def _counts(self, subject: Subject, without: Array) -> Array:
        rows = take(subject.rows, ~without[subject.rows["session"]])
        return self.course.count(self.course.buckets(rows["time"]), rows["visitor"])

    def _step(
        self, subject: Subject, without: Array, rest_without: Array | None = None
    ) -> Step | None:
        course, counts, others = self.course, self._counts(subject, without), self._totals
        if subject.among:
            others = self._counts(subject.among, without)
        elif subject.what in ("channel", "entry"):
            others = self._totals - counts
            if without is not self._nobody:
                apart = (without if rest_without is None else rest_without).copy()
                apart[subject.rows["session"]] = True
                others = self._counts(self._subjects.total, apart)
            if others.sum() < LEAST_REST * counts.sum():
                return None
        yardsticks = self._yardsticks(subject, counts, others)
        step = find_step(course, counts, yardsticks, WORTH_A_LOOK)
        if step is None or self.corrected(subject, step) > self._significance:
            return None
        rows = take(subject.rows, ~without[subject.rows["session"]])
        if not self._matters(subject, step, counts, rows):
            return None
        return with_first_day(step, course, counts, yardsticks[0], rows["time"])

    def _matters(self, subject: Subject, step: Step, counts: Array, rows: Columns) -> bool:
        course, buckets = self.course, self.course.buckets(rows["time"])
        least_ratio = math.sqrt(self._min_ratio) if subject.what == "sessions" else self._min_ratio
        on_top = (buckets >= 0) & (within(buckets, (step.start, step.stop)) == (step.direction > 0))
        before, after = (
            counts[part].sum() / max(1, course.logged[part].sum())
            for part in (slice(course.middle), slice(course.middle, None))
        )
        # What began long ago has become the baseline.
        is_news = (
            step.start >= course.middle or moved(before, after, self._min_ratio) == step.direction
        )
        return bool(
            is_news
            and moved(1, step.ratio, least_ratio) == step.direction
            and not (subject.only_falls and step.direction > 0)
            and len(distinct(rows["visitor"][on_top])) >= FEWEST
        )

    def _yardsticks(self, subject: Subject, counts: Array, others: Array) -> list[Yardstick]:
        """A part must change both by the clock and against the other sessions."""
        course = self.course
        if subject.what == "sessions":
            return [Yardstick(course.logged, course.like_times)]
        groups = course.like_times if subject.what in ("channel", "entry") else course.like_days
        groups = groups * self._paired
        noise = 1 + counts.sum() / max(1, others.sum())
        return [
            Yardstick(course.logged, groups),
            Yardstick(others + course.logged / 2, groups, noise),
        ]


def mask_of_sessions(swings: Iterable[Swing], count: int) -> Array:
    """It has a spare place, so that the -1 of no session finds False."""
    mask = np.zeros(count + 1, np.bool_)
    for swing in swings:
        mask[swing.subject.rows["session"]] = True
    mask[-1] = False
    return mask


def together(step: Step, other: Step) -> bool:
    return abs(step.start - other.start) <= 1


def _weight(swing: Swing) -> float:
    if swing.subject.what == "channel":
        return swing.step.size * CHANNEL_EDGE**-swing.step.direction
    # A page says more than its type, if the type's change is hardly more than that page's.
    return swing.step.size / (TYPE_HANDICAP if "{" in str(swing.subject.name) else 1)
