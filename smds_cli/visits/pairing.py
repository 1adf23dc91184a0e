"""Pairs off the lines of logs that repeat each other, and keeps the richer line of each pair."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.facts import joined
from smds_cli.model import Array, Columns, row_count, run_starts, take
from smds_cli.schema import CUT_SHORT, EVENT, NO_ADDRESS, NOT_LOGGED_ID, NOT_SENT_ID, OPAQUE, PUBLIC
from smds_cli.visits import agreement
from smds_cli.visits.agreement import Agreement
from smds_cli.visits.grouping import among, grouped, mixed, places_in
from smds_cli.visits.overlaps import Log
from smds_cli.visits.urls import Urls

OF_ASSETS = (*agreement.OF_REQUESTS, "referrer", "loads")
OF_REQUESTS = (
    *agreement.OF_REQUESTS,
    "referrer",
    "host",
    "address_kind",
    "address_form",
    "purpose",
)
SELDOM = 0.1
"""A few true addresses look masked, and some tools mask only one kind."""


class Duty(NamedTuple):
    """In a stretch, one log gives way to another."""

    stretch: int
    loser: int
    winner: int
    level: int
    gathered: int


def duties(requests: Columns, repeats: Iterable[Agreement], logs: Mapping[int, Log]) -> list[Duty]:
    """In order: those of the richer logs first."""
    parts = requests["log"] << 32 | requests["stretch"]
    known, which = np.unique(parts, return_inverse=True)

    def share_of(*forms: int) -> Array:
        counts = np.bincount(which, np.isin(requests["address_form"], forms))
        return (counts / np.bincount(which))[which]

    cut_short, opaque = share_of(CUT_SHORT, NO_ADDRESS), share_of(OPAQUE)
    signs = (
        requests["agent"] > NOT_SENT_ID,
        requests["referrer"] != NOT_LOGGED_ID,
        (requests["address_kind"] == PUBLIC) & (cut_short < 1 - SELDOM),
        opaque < 1 - SELDOM,
        cut_short <= SELDOM,
        requests["method"] != EVENT,
        requests["host"] != NOT_LOGGED_ID,
        requests["purpose"] != NOT_LOGGED_ID,
    )
    having = [set(known[np.bincount(which, sign) > 0].tolist()) for sign in signs]

    def rank(log: int, stretch: int) -> tuple[list[bool], tuple[int, int], int]:
        lacks = [log << 32 | stretch not in some for some in having]
        return lacks, logs[log].precedence, log

    ranked = []
    for stretch, both, level, _, gathered in repeats:
        winner, loser = sorted(rank(log, stretch) for log in both)
        if not gathered and winner[0] != loser[0]:
            level = agreement.ANYONE  # the few that showed the repeat may have kept their form
        duty = Duty(stretch, loser[-1], winner[-1], level, gathered)
        ranked.append((gathered > 0, loser, winner, duty))
    return [duty for *_, duty in sorted(ranked)]


def repeated_requests(requests: Columns, duties: list[Duty], urls: Urls) -> Array:
    """A mask. An export may lack the method or the status."""
    kinds = [agreement.what(requests, urls), urls.of_pages("place", requests["page"])]
    return _repeated(requests, kinds, duties, urls)


def asset_loads(files: Columns, marks: Columns) -> Columns:
    """One row for each asset's line. What is a mark in one form of log can be a row in another."""
    marks = take(marks, np.repeat(np.arange(row_count(marks)), marks["loads"]))
    return joined([files, marks | {"status": np.full(row_count(marks), 200, np.uint16)}])


def repeated_loads(loads: Columns, duties: list[Duty], urls: Urls) -> Array:
    """A mask."""
    failed = (loads["status"] >= 400).astype(np.int64)
    exact = mixed(mixed(agreement.what(loads, urls), loads["referrer"]), failed)
    return _repeated(loads, [exact, failed, 0 * failed], duties, urls)


def _repeated(rows: Columns, kinds: list[Array], duties: list[Duty], urls: Urls) -> Array:
    """Rows pair off by the closest likeness first: by who asked, and then by each of `kinds`."""
    loosest = max(duty.level for duty in duties)
    keys = [
        [mixed(mixed(kind, rows["time"]), agreement.who(rows, level, urls)) for kind in kinds]
        for level in range(loosest + 1)
    ]
    clock = rows["log"] << 32 | rows["time"]
    order = np.argsort(clock, kind="stable")
    clock, parts = clock[order], (rows["log"] << 32 | rows["stretch"])[order]
    originals = np.arange(len(order))  # for each row: the kept row that stands for it
    paired = np.zeros(len(order), np.bool_)

    def bounds(log: int, stretch: int) -> tuple[int, int]:
        first, stop = parts.searchsorted([log << 32 | stretch, (log << 32 | stretch) + 1])
        return first, stop

    def meeting(log: int, stretch: int, other: int) -> Array:
        """A log's rows in the time of the other's."""
        first, stop = bounds(other, stretch)
        if first == stop:
            return order[:0]
        ends = clock[[first, stop - 1]] + ((log - other) << 32) + (0, 1)
        return order[slice(*clock.searchsorted(ends))]

    for stretch, loser, winner, level, gathered in duties:
        ours, theirs = meeting(loser, stretch, winner), meeting(winner, stretch, loser)
        # A third log may have given both of them the same request already.
        theirs = theirs[~among(originals[theirs], originals[ours])]
        ours = ours[originals[ours] == ours]
        if gathered:  # what it shares with its true twin says nothing of a third log
            ours, theirs = (
                some[~paired[some]] if log == gathered else some
                for some, log in ((ours, loser), (theirs, winner))
            )
        for some in (some for of_level in keys[: level + 1] for some in of_level):
            if not len(ours) or not len(theirs):
                break
            found = places_in(_numbered(some[ours]), _numbered(some[theirs]))
            twins = ours[found >= 0], theirs[found[found >= 0]]
            originals[twins[0]] = originals[twins[1]]
            paired[twins[0]] = paired[twins[1]] = True
            ours, theirs = ours[found < 0], np.delete(theirs, found[found >= 0])
    return originals != np.arange(len(order))


def _numbered(keys: Array) -> Array:
    """Tells equal keys apart, by how many stand before."""
    order, places = grouped(keys), np.arange(len(keys))
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = places - np.maximum.accumulate(np.where(run_starts(keys[order]), places, 0))
    return mixed(keys, numbers)
