"""Sets a page's failures beside its successes: since when it fails, and whether it still does."""

from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import DAY, END_OF_TIME
from smds_cli.model import FAILED_ASSET, POSTED, Array, Columns, Sessions, run_starts, take
from smds_cli.visits.calendar import span
from smds_cli.visits.lookup import sent_with_success

RECENT = 7 * DAY
SUCCESS_WEIGHT, FEWEST_NET = 0.25, 3
"""A spell is the last stretch with most failures, less this weight for each success."""
UNLIKELY = 0.01
"""An error is over once more requests in a row have succeeded than luck would give,"""
MISSED_VISITORS = 8
"""or after a quiet day, in which it would have struck so many. To miss a live one is worse."""


class Spells(NamedTuple):
    inside: Array  # a mask of the failures that are in their group's spell
    # The rest is by group.
    exists: Array
    served: Array
    served_before: Array
    works_again: Array


def find_spells(sessions: Sessions, failures: Columns, groups: Array) -> Spells:
    """The failures stand by group, and then in order of time."""
    firsts = np.flatnonzero(run_starts(groups))
    lasts, rows = np.append(firsts[1:], len(groups)) - 1, np.arange(len(groups))
    before, ever = _successes(sessions, failures)
    nets = lasts[groups] + 1 - rows - SUCCESS_WEIGHT * (before[lasts][groups] - before)
    best = np.maximum.reduceat(nets, firsts)
    starts = np.minimum.reduceat(np.where(nets == best[groups], rows, len(rows)), firsts)
    # A page that never worked needs no spell to stand out from its successes.
    exists = (best >= FEWEST_NET) | (ever[firsts] == 0)
    exists &= failures["kind"][firsts] != FAILED_ASSET
    starts = np.where(exists, starts, firsts)
    failed, served = lasts + 1 - starts, before[lasts] - before[starts]
    luck = ((served + 1) / (failed + served + 1)) ** (ever[lasts] - before[lasts])
    return Spells(rows >= starts[groups], exists, served, before[starts], luck <= UNLIKELY)


def _successes(sessions: Sessions, failures: Columns) -> tuple[Array, Array]:
    """For each failure: its page's views, or successful POSTs, until then and in all."""
    actions, times, pages = sessions.actions, sessions.times, sessions.sequences.tokens >> 1
    assert actions is not None and times is not None

    def clock(pages: Array, posted: Array | bool, times: Array | int) -> Array:
        return (2 * pages.astype(np.int64) + posted) << 32 | times

    failed = np.bincount(failures["page"], minlength=len(sessions.pages))[pages] > 0
    posts = take(actions, sent_with_success(actions))
    viewed = clock(pages[failed], False, times[failed])
    successes = np.sort(np.append(viewed, clock(posts["page"], True, posts["time"])))
    start, now, end = (
        successes.searchsorted(clock(failures["page"], failures["kind"] == POSTED, time))
        for time in (0, failures["time"], END_OF_TIME - 1)
    )
    return (now - start) * ~failures["variant"], (end - start) * ~failures["variant"]


def has_died_down(arrivals: Array, firsts: Array, lasts: Array, visitors: Array) -> Array:
    """`arrivals` are sorted times. The rest is by group of failures."""
    start, end = span(arrivals)
    a_day = len(arrivals) * min(1, DAY / max(1, end - start))
    until_last = arrivals.searchsorted(lasts, "right")
    pace = visitors / np.maximum(until_last - arrivals.searchsorted(firsts), a_day)
    missed = pace * (arrivals.searchsorted(end, "right") - until_last)
    quiet = end - lasts.astype(np.int64)
    return (quiet >= RECENT) | (quiet >= min(DAY, (end - start) / 4)) & (missed >= MISSED_VISITORS)
