"""The rules that judge a visit by the timing of its views. Calls and prefetches play no part."""

import numpy as np

from smds_cli.model import Array, Columns, run_starts
from smds_cli.visits.bots import FAR, MINUTE, bursts, soon_after
from smds_cli.visits.grouping import mixed, previous
from smds_cli.visits.rows import VIEW

FEWEST_VIEWS = 3


def _new_pages(views: Columns, visits: Columns) -> tuple[Columns, Array]:
    """The views that were asked for, each with a `clock`; and a mask of the fresh pages."""
    rows = np.flatnonzero(
        (views["state"] == VIEW) & (visits["length"] >= FEWEST_VIEWS)[views["visit"]]
    )
    some = {name: views[name][rows] for name in ("visit", "page", "own")}
    clock, keys = some["visit"] * FAR + views["time"][rows], mixed(some["visit"], some["page"])
    before = previous(keys)
    return some | {"clock": clock}, (before < 0) | (clock - clock[before] > 10 * MINUTE)


def _any(visits: Columns, *evidence: Array) -> Array:
    return np.bincount(np.concatenate(evidence) // FAR, minlength=len(visits["length"])) > 0


def outpaces_people(views: Columns, visits: Columns) -> Array:
    """People flip quickly between a few pages. With a browser they also open rows of tabs."""
    views, fresh = _new_pages(views, visits)
    clock = views["clock"]
    apart, new = run_starts(clock), clock[fresh]
    racing = soon_after(
        bursts(clock[run_starts(views["page"]) & apart], 12, 35), bursts(new, 6, 35), 35
    )
    hasty = _any(
        visits,
        racing,
        bursts(clock[fresh & apart], 15, 100),
        bursts(new, 25, 100),
        bursts(new, 60, 8 * MINUTE),
    )
    beyond_hands = _any(
        visits,
        bursts(clock[fresh & views["own"]], 8, 1),
        bursts(new, 30, 30),
        bursts(new, 150, 8 * MINUTE),
    )
    return hasty & ~visits["rendered"] | beyond_hands


def scans_links(views: Columns, visits: Columns) -> Array:
    """A mail scanner opens every link of a message at once, often in a real browser."""
    views, fresh = _new_pages(views, visits)
    at_once = _any(visits, bursts(views["clock"][fresh & ~views["own"]], FEWEST_VIEWS, 2))
    return at_once & ~visits["blind"] & ~visits["followed"] & ~visits["shared"]
