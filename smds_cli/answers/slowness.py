"""The pages that the server is slow to give, and whether people leave after them."""

import numpy as np

from smds_cli.answers.statistics import association, p_value
from smds_cli.model import Array, Sessions, commonest, distinct_counts, offsets_of
from smds_cli.pages.software import software
from smds_cli.results.errors import SlowPage

SLOW_MS, FEWEST_VISITORS, SLOW_SHARE = 1000, 3, 0.05
SIGNIFICANCE = 0.05


def slow_pages(sessions: Sessions) -> list[SlowPage] | None:
    """A type is listed where its slow views are spread too thinly for its pages to be."""
    if sessions.durations is None:
        return None
    # A download takes as long as it is large.
    downloads = tuple(f".{ending}" for ending in software().document_extensions)
    is_page = np.array([not name.lower().endswith(downloads) for name in sessions.pages], np.bool_)
    timed = np.flatnonzero((sessions.durations >= 0) & is_page[sessions.sequences.tokens >> 1])
    rows, told = _rows(sessions, sessions, timed, np.zeros(len(timed), np.bool_))
    if sessions.by_type is not sessions:
        rows += _rows(sessions, sessions.by_type, timed, told)[0]
    for row in rows:
        left = row.left_after_slow + row.left_after_fast
        lean = association(
            row.left_after_slow, row.slow, left, row.views, row.slow * left / row.views
        )
        row.drives_away = bool(lean > 0 and len(rows) * p_value(float(lean)) <= SIGNIFICANCE)
    return sorted(rows, key=lambda row: (-row.slow, row.page))


def _rows(
    sessions: Sessions, level: Sessions, timed: Array, told: Array
) -> tuple[list[SlowPage], Array]:
    """`timed` are tokens. Also gives a mask of those that the rows tell of."""
    assert sessions.durations is not None
    sequences, count = level.sequences, len(level.pages)
    pages, durations = sequences.tokens[timed] >> 1, sessions.durations[timed]
    owners = sessions.sequences.owners[timed]
    is_slow, is_last = durations > SLOW_MS, timed + 1 == sequences.offsets[owners + 1]
    views, slow, untold, left_slow, left_fast = (
        np.bincount(pages[rows], minlength=count)
        for rows in (slice(None), is_slow, is_slow & ~told, is_slow & is_last, ~is_slow & is_last)
    )
    visitors = distinct_counts(pages[is_slow], sessions.visitors[owners[is_slow]], count)
    listed = (visitors >= FEWEST_VISITORS) & (slow >= SLOW_SHARE * views) & (2 * untold > slow)
    ordered = np.sort((pages.astype(np.int64) << 32 | durations)[listed[pages]]) & 0xFFFFFFFF
    starts = offsets_of(views * listed)
    rows = [
        SlowPage(
            page=level.pages[page],
            views=int(views[page]),
            median_ms=float(np.median(ordered[starts[page] : starts[page + 1]])),
            slow=int(slow[page]),
            left_after_slow=int(left_slow[page]),
            left_after_fast=int(left_fast[page]),
            drives_away=False,
        )
        for page in commonest(slow * listed, count).tolist()
    ]
    return rows, listed[pages]
