"""What the requests just before and after one show, which a walk forward in time could not know."""

import numpy as np

from smds_cli.model import Array, run_starts
from smds_cli.visits.bots import steady
from smds_cli.visits.call_evidence import LONGEST_PAUSE
from smds_cli.visits.grouping import grouped, mixed, previous
from smds_cli.visits.linking import AT_ONCE
from smds_cli.visits.told import Told


def fetched_ahead(told: Told, pages: Array, routes: Array) -> Array:
    """Three pages at once that one page links to; or a route, while the visitor stayed put."""
    lines, rows = told.lines, np.flatnonzero(pages & (told.own | routes & ~told.plain))
    sibling = previous(mixed(lines["visitor"][rows], told.named[rows]))
    later = np.flatnonzero(sibling >= 0)
    earlier, later_rows = sibling[later], rows[later]
    gaps = lines["time"][later_rows] - lines["time"][rows[earlier]]
    close, stayed = np.zeros((2, len(rows)), np.bool_)
    close[later] = (gaps <= AT_ONCE) & (lines["page"][later_rows] != lines["page"][rows[earlier]])
    stayed[earlier] = gaps <= np.where((told.own & ~told.vague)[later_rows], LONGEST_PAUSE, AT_ONCE)
    thirds = later[close[later] & close[earlier]]
    ahead = np.zeros(len(pages), np.bool_)
    ahead[rows[np.concatenate([thirds, sibling[thirds], sibling[sibling[thirds]]])]] = True
    ahead[rows[routes[rows] & (close | stayed)]] = True
    return ahead


def at_a_beat(told: Told, calls: Array) -> Array:
    """Those of the calls that one page repeats steadily, as a tab that polls does."""
    lines, rows = told.lines, np.flatnonzero(calls)
    keys = mixed(mixed(lines["visitor"][rows], lines["page"][rows]), told.named[rows])
    order = grouped(keys)
    gaps = np.diff(lines["time"][rows[order]].astype(np.int64), prepend=0)
    gaps[run_starts(keys[order])] = 0
    beats = steady(gaps)
    beats[1:] &= beats[:-1]  # two like gaps are chance
    for _ in range(3):  # back to the request that began the beat
        beats[:-1] |= beats[1:]
    polled = np.zeros(len(calls), np.bool_)
    polled[rows[order[beats]]] = True
    return polled
