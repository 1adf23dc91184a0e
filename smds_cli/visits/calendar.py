"""Calendar time for timelines and trends: hours, days or weeks in the site's zone."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal

import numpy as np

from smds_cli.config.clock import DAY, HOUR
from smds_cli.model import Array

Unit = Literal["hour", "day", "week"]

STRAY_GAP, SHORT_STRAY_GAP, STRAY_PAUSES = 180 * DAY, 2 * DAY, 20
STRAY_SHARE, FEWEST_TO_JUDGE = 0.01, 20


def span(starts: Array) -> tuple[int, int]:
    """The first and last time, leaving out a few stray stamps far from all the rest."""
    ordered = np.sort(starts)
    ordered = _without_islands(ordered, STRAY_GAP, STRAY_SHARE * len(ordered))
    if len(ordered) >= FEWEST_TO_JUDGE:
        # Nearer ones must be far for this site, and too few to be the first day after an outage.
        edge = len(ordered) // FEWEST_TO_JUDGE
        pause = max(1, ordered[-1 - edge] - ordered[edge]) / (len(ordered) - 2 * edge)
        few = min(STRAY_SHARE * len(ordered), DAY / pause / 2)
        ordered = _without_islands(ordered, max(SHORT_STRAY_GAP, STRAY_PAUSES * pause), few)
    return int(ordered[0]), int(ordered[-1])


def _without_islands(ordered: Array, gap: float, few: float) -> Array:
    """Less the small groups at either end that such a gap parts from the rest."""
    bounds = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf) > gap)
    sizes = np.diff(bounds)
    main = np.flatnonzero(sizes > max(1, few)) if sizes.max() > max(1, few) else [sizes.argmax()]
    return ordered[bounds[main[0]] : bounds[main[-1] + 1]]


def buckets_of(edges: Array, times: Array) -> Array:
    """The last edge at or before each time, or -1 outside them all."""
    found = edges.searchsorted(times, "right") - 1
    return np.where(found < len(edges) - 1, found, -1)


@dataclass(frozen=True)
class Calendar:
    """Bucket `i` runs from `edges[i]` up to `edges[i + 1]`, in UTC seconds."""

    unit: Unit | Literal["batch"]
    edges: Array
    labels: list[str]  # each bucket's local start
    complete: Array  # False where the log starts or ends well inside the bucket

    @classmethod
    def of(cls, starts: Array, zone: tzinfo, unit: Unit | None = None) -> Calendar:
        """Weeks end with the last complete day, whatever its weekday. `starts` is not empty."""
        first, last = span(starts)
        unit = unit or (
            "hour" if last - first <= 3 * DAY else "day" if last - first <= 120 * DAY else "week"
        )
        moments = _hours(first, last, zone) if unit == "hour" else _days(first, last, zone)
        edges = np.array([int(moment.timestamp()) for moment in moments], np.int64)
        # A quiet site's last visit comes well before midnight even when its log is whole.
        usual_gap = max(
            (last - first) / len(starts),
            min(DAY, last - first) / np.count_nonzero(starts > last - DAY),
        )
        slack = min(max((edges[1] - edges[0]) / 24, 4 * usual_gap), (edges[1] - edges[0]) / 4)
        if unit == "week":
            end = len(edges) - (1 if edges[-1] - last <= slack else 2)
            keep = np.union1d(np.arange(end, -1, -7), [0, len(edges) - 1])
            moments, edges, days = [moments[i] for i in keep], edges[keep], np.diff(keep)
        complete = (edges[:-1] >= first - slack) & (edges[1:] <= last + slack)
        if unit == "week":
            complete &= days == 7
        layout = "%Y-%m-%d %H:%M" if unit == "hour" else "%Y-%m-%d"
        return cls(unit, edges, [moment.strftime(layout) for moment in moments[:-1]], complete)

    @classmethod
    def of_batches(cls, sessions: int, size: int) -> Calendar:
        """For input with no times. A session's number stands for its start."""
        edges = np.arange(0, sessions + size, size)
        return cls("batch", edges, list(map(str, range(1, len(edges)))), edges[1:] <= sessions)

    def __len__(self) -> int:
        return len(self.labels)

    def complete_edges(self) -> Array:
        """The bounds of the buckets from the first complete one to the last."""
        complete = np.flatnonzero(self.complete)
        return self.edges[complete[0] : complete[-1] + 2] if len(complete) else self.edges[:1]

    def buckets(self, starts: Array) -> Array:
        """Each time's bucket, or -1 outside the calendar."""
        return buckets_of(self.edges, starts)

    def count(self, starts: Array, weights: Array | None = None) -> Array:
        return np.bincount(self.buckets(starts) + 1, weights, len(self) + 1)[1:].astype(np.int64)


def _hours(first: int, last: int, zone: tzinfo) -> list[datetime]:
    start = int(datetime.fromtimestamp(first, zone).replace(minute=0, second=0).timestamp())
    return [datetime.fromtimestamp(at, zone) for at in range(start, last + HOUR + 1, HOUR)]


def _days(first: int, last: int, zone: tzinfo) -> list[datetime]:
    start = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0)
    days = (datetime.fromtimestamp(last, zone).date() - start.date()).days
    return [start + timedelta(days=day) for day in range(days + 2)]
