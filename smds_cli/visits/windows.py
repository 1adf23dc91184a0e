"""Sums over the days around each day, so that a redesign is followed and old days settle."""

import numpy as np

from smds_cli.config.clock import DAY
from smds_cli.model import Array, Columns, offsets_of, run_starts
from smds_cli.visits.grouping import by_time, grouped

WINDOW_DAYS = 14
"""On either side."""
WORD = 0xFFFFFFFF
_APART = 1 << 20  # more days than any stamp has


def days_of(seconds: Array) -> Array:
    return (seconds // DAY).astype(np.int64)


def day_and_word(rows: Columns, field: str) -> Array:
    """One key for both: the day is `key >> 32`, and the word's id `key & WORD`."""
    return days_of(rows["time"]) << 32 | rows[field]


class Windows:
    """For each row, the rows with its key that lie within `reach` days."""

    def __init__(self, keys: Array, days: Array, reach: int = WINDOW_DAYS) -> None:
        by_day = by_time(days, None)
        self._order = by_day[grouped(keys[by_day])]
        clock = np.cumsum(run_starts(keys[self._order])) * _APART + days[self._order]
        opens = run_starts(clock)
        self._cells = np.empty(len(keys), np.int64)
        self._cells[self._order] = np.cumsum(opens) - 1
        self._starts = clock.searchsorted(clock[opens] - reach)
        self._stops = clock.searchsorted(clock[opens] + reach, "right")

    def sum(self, counts: Array) -> Array:
        totals = offsets_of(counts[self._order])
        return (totals[self._stops] - totals[self._starts])[self._cells]


def tallied(keys: Array, labels: Columns, counts: Columns) -> Columns:
    """One row for each key: its first row's labels, and the sums of its counts."""
    order = grouped(keys)
    firsts = np.flatnonzero(run_starts(keys[order]))
    sums = {
        name: np.diff(offsets_of(column[order])[np.append(firsts, len(keys))]).astype(np.uint32)
        for name, column in counts.items()
    }
    return {name: column[order[firsts]] for name, column in labels.items()} | sums
