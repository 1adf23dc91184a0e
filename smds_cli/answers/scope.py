"""What every answer is about: the selected sessions, and the account of all lines."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from smds_cli.config.clock import iso, zone_named
from smds_cli.model import Array, Sessions
from smds_cli.results.common import LineCounts, Timeline
from smds_cli.visits.calendar import Calendar, span

NO_SESSIONS = "There are no sessions. `smds sessions --explain` shows where the lines went."


def timeline_of(calendar: Calendar, starts: Array) -> Timeline:
    counts, complete = calendar.count(starts).tolist(), calendar.complete.tolist()
    return Timeline(calendar.unit, calendar.labels, counts, complete)


@dataclass(frozen=True)
class Scope:
    sessions: Sessions
    lines_read: int
    dropped: Counter[str]
    timezone: str
    frame: Array | None
    """The starts of all sessions in the period. A segment that died out must not end it early."""

    @cached_property
    def calendar(self) -> Calendar | None:
        if self.frame is None or not len(self.sessions):
            return None
        return Calendar.of(self.frame, zone_named(self.timezone))

    @cached_property
    def timeline(self) -> Timeline | None:
        calendar, starts = self.calendar, self.sessions.starts
        if calendar is None or starts is None:
            return None
        return timeline_of(calendar, starts)

    @cached_property
    def header(self) -> dict[str, Any]:
        """The fields of `Result`."""
        dropped, bots = Counter[str](), dict[str, int]()
        for reason, count in sorted(self.dropped.items()):
            kind, _, rule = reason.partition(".")
            dropped[kind] += count
            bots |= {rule: count} if rule else {}
        views, times = len(self.sessions.sequences.tokens), self._span
        return {
            "lines": LineCounts(self.lines_read, views, dict(dropped), bots),
            "sessions": len(self.sessions),
            "start": iso(times[0]) if times else None,
            "end": iso(times[1]) if times else None,
            "timezone": self.timezone,
        }

    def notes(self) -> list[str]:
        starts = self.sessions.starts
        if starts is None or self._span is None:
            return []
        strays = starts[(starts < self._span[0]) | (starts > self._span[1])]
        return [
            f"Stray stamps far from all others, such as {iso(stray)}, are counted but left out of "
            f"timelines ({len(strays):,} of the sessions)."
            for stray in strays[:1].tolist()
        ]

    @cached_property
    def _span(self) -> tuple[int, int] | None:
        """The first and the last start, strays aside."""
        starts = self.sessions.starts
        if starts is None or self.frame is None or not len(starts):
            return None
        first, last = span(self.frame)
        inside = starts[(starts >= first) & (starts <= last)]
        return (int(inside.min()), int(inside.max())) if len(inside) else span(starts)
