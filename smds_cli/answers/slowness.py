"""The pages that the server is slow to give, and whether people leave after them."""

import numpy as np

from smds_cli.answers.spells import RECENT
from smds_cli.answers.statistics import association, p_value
from smds_cli.config.clock import iso
from smds_cli.model import Array, Columns, Sessions, distinct_counts, offsets_of, take
from smds_cli.pages.software import software
from smds_cli.results.errors import FEWEST_VISITORS, SlowPage
from smds_cli.visits.calendar import span

SLOW_MS, SLOW_SHARE = 1000, 0.05
SIGNIFICANCE = 0.05


def slow_pages(sessions: Sessions) -> list[SlowPage] | None:
    """A type is listed where its slow views are spread too thinly for its pages to be."""
    sequences, durations, times = sessions.sequences, sessions.durations, sessions.times
    if durations is None or times is None or not len(sessions):
        return None
    # A download takes as long as it is large.
    downloads = tuple(f".{ending}" for ending in software().document_extensions)
    is_page = np.array([not name.lower().endswith(downloads) for name in sessions.pages], np.bool_)
    timed = np.flatnonzero((durations >= 0) & is_page[sequences.tokens >> 1])
    views = {
        "ms": durations[timed],
        "time": times[timed],
        "visitor": sessions.visitors[sequences.owners[timed]],
        "is_last": timed + 1 == sequences.offsets[sequences.owners[timed] + 1],
    }
    rows, told = [], np.zeros(len(timed), np.bool_)
    for level in (sessions, sessions.by_type):
        pages = level.sequences.tokens[timed] >> 1
        listed = _often_slow(views, pages, told, len(level.pages))
        chosen, told = np.flatnonzero(listed[pages]), told | listed[pages]
        chosen = chosen[np.argsort(pages[chosen], kind="stable")]
        bounds = offsets_of(np.bincount(pages[chosen], minlength=len(listed)))
        rows += [
            (level.pages[page], take(views, chosen[bounds[page] : bounds[page + 1]]))
            for page in np.flatnonzero(listed).tolist()
        ]
    lately = span(times)[1] - RECENT if rows else 0
    found = [_row(name, some, lately, len(rows)) for name, some in rows]
    return sorted(found, key=lambda row: (not row.current, -row.slow, row.page))


def _often_slow(views: Columns, pages: Array, told: Array, count: int) -> Array:
    is_slow = views["ms"] > SLOW_MS
    seen, slow, untold = (
        np.bincount(pages[rows], minlength=count)
        for rows in (slice(None), is_slow, is_slow & ~told)
    )
    visitors = distinct_counts(pages[is_slow], views["visitor"][is_slow], count)
    return (visitors >= FEWEST_VISITORS) & (slow >= SLOW_SHARE * seen) & (2 * untold > slow)


def _row(page: str, views: Columns, lately: int, tested: int) -> SlowPage:
    is_slow, is_last, recent = views["ms"] > SLOW_MS, views["is_last"], views["time"] > lately
    count, slow, left = len(is_slow), int(is_slow.sum()), int(is_last.sum())
    left_after_slow = int((is_slow & is_last).sum())
    lean = float(association(left_after_slow, slow, left, count, slow * left / count))
    return SlowPage(
        page=page,
        views=count,
        median_ms=float(np.median(views["ms"])),
        slow=slow,
        left_after_slow=left_after_slow,
        left_after_fast=left - left_after_slow,
        first=iso(int(views["time"][is_slow].min())),
        last=iso(int(views["time"][is_slow].max())),
        current=bool((is_slow & recent).sum() >= max(1, SLOW_SHARE * recent.sum())),
        drives_away=lean > 0 and tested * p_value(lean) <= SIGNIFICANCE,
    )
