"""Whose line is it? Finds the open visit that a row most likely belongs to.

A candidate's cost is about the bits of surprise at its being the one: its silence so far, how far
its address is, and whether it is on the page that the row names.
"""

from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import DAY
from smds_cli.jit import helper
from smds_cli.model import ODD, Array
from smds_cli.visits.rows import (
    ALONE,
    EDGE,
    GOES_ON,
    HANDED_BACK,
    KNOWN,
    NO_NODE,
    OWN,
    PAGE,
    REDIRECT,
    ROOTED,
    SENT,
    SENT_OFF,
    SHARED,
    TELLS,
    VAGUE,
    Rows,
)

SETTLING, REDIRECT_SECONDS = 5, 10
"""A page's own requests follow it within the first, and a redirect's target within the second."""
LONGEST_VISIT = DAY
MOST_NODES = 200
"""No search goes further back, which keeps a flood's cost linear."""
_BY_PLACE, _BY_PARTY, _BY_MENTION = range(3)
_SAME, _NEAR, _FAR = range(3)
_NEVER = 1e9


class Chains(NamedTuple):
    """Three hash tables. Each chains its rows from the newest back, so none need be removed."""

    heads: Array
    older: Array
    timeout: int


def chains_for(count: int, timeout: int) -> Chains:
    heads = np.full((3, 1 << min(max(count // 8, 2).bit_length(), 20)), -1, np.int32)
    return Chains(heads, np.empty((3, count), np.int32), timeout)


@helper
def enter(rows: Rows, row: int, chains: Chains) -> None:
    """Makes a linked row known to the searches."""
    if rows.state[row] != NO_NODE:
        _add(chains, _BY_PARTY, _party(rows, row), row)
        _add(chains, _BY_PLACE, rows.browser[row] ^ rows.place[row], row)
    if rows.role[row] >= SENT and rows.flags[row] & TELLS:
        _add(chains, _BY_MENTION, rows.visitor[row] ^ rows.named[row], row)


@helper
def whose(rows: Rows, row: int, chains: Chains) -> tuple[int, int]:
    """The row's visit, and the node that its referrer names. Either may be -1."""
    flags, visit, node = rows.flags[row], -1, -1
    if not flags & SHARED:
        visit = _by_party(rows, row, chains)
    # A home page that names itself, as from the site's other host, is on nobody else's visit.
    arrives = flags & (ROOTED | SHARED) == ROOTED and rows.named[row] == rows.place[row]
    if visit < 0 and flags & OWN and not flags & (ALONE | VAGUE) and not arrives:
        node = _by_place(rows, row, chains)
        visit = rows.visit[node] if node >= 0 else -1
    if visit < 0 and flags & SHARED:
        visit = _by_party(rows, row, chains)
    if visit >= 0 and node < 0 and flags & (OWN | VAGUE) == OWN:
        node = node_on(rows, visit, rows.named[row])
    return visit, node


@helper
def node_on(rows: Rows, visit: int, place: int) -> int:
    found, node = -1, rows.newest[visit]
    for _ in range(MOST_NODES):
        if node < 0 or rows.place[node] == place:
            found = node
            break
        node = rows.earlier[node]
    return found


@helper
def was_mentioned(rows: Rows, row: int, chains: Chains) -> bool:
    """Whether the visitor's fetches have named this page lately, as an old tab's do."""
    other = chains.heads[_BY_MENTION, _slot(chains, rows.visitor[row] ^ rows.named[row])]
    while other >= 0 and rows.time[row] - rows.time[other] <= chains.timeout:
        if rows.visitor[other] == rows.visitor[row] and rows.named[other] == rows.named[row]:
            return True
        other = chains.older[_BY_MENTION, other]
    return False


@helper
def _slot(chains: Chains, key: int) -> int:
    return int(np.int64((key * ODD) >> np.uint64(40)) & (chains.heads.shape[1] - 1))


@helper
def _add(chains: Chains, table: int, key: int, row: int) -> None:
    slot = _slot(chains, key)
    chains.older[table, row], chains.heads[table, slot] = chains.heads[table, slot], row


@helper
def _party(rows: Rows, row: int) -> int:
    party: int = rows.browser[row] if rows.flags[row] & SHARED else rows.visitor[row]
    return party


@helper
def _is_open(rows: Rows, visit: int, now: int, timeout: int) -> bool:
    return bool(now - rows.last[visit] <= timeout and now - rows.time[visit] < LONGEST_VISIT)


@helper
def _distance(rows: Rows, row: int, node: int) -> int:
    """A CDN picks by chance among the edges near a visitor."""
    if rows.visitor[node] == rows.visitor[row]:
        return _SAME
    if rows.network[node] == rows.network[row]:
        return _SAME if rows.flags[row] & EDGE else _NEAR
    return _NEAR if rows.flags[row] & rows.flags[node] & EDGE else _FAR


@helper
def _was_sent_on(rows: Rows, row: int, node: int) -> bool:
    """A redirect's target comes with the redirect's own referrer."""
    soon = rows.time[row] - rows.time[node] <= REDIRECT_SECONDS
    return bool(rows.role[node] == REDIRECT and soon and rows.named[node] == rows.named[row])


@helper
def _by_place(rows: Rows, row: int, chains: Chains) -> int:
    """The likeliest node, of any open visit by the same agent, on the page that the row names."""
    node = chains.heads[_BY_PLACE, _slot(chains, rows.browser[row] ^ rows.named[row])]
    now, best, lowest, tried = rows.time[row], -1, _NEVER, 0
    while node >= 0 and now - rows.time[node] <= chains.timeout and tried < MOST_NODES:
        if rows.place[node] == rows.named[row] and rows.browser[node] == rows.browser[row]:
            tried += 1
            if not rows.flags[node] & ALONE and _is_open(
                rows, rows.visit[node], now, chains.timeout
            ):
                cost = _cost_by_place(rows, row, node)
                if cost < lowest:
                    best, lowest = node, cost
        node = chains.older[_BY_PLACE, node]
    return best


@helper
def _cost_by_place(rows: Rows, row: int, node: int) -> float:
    visit, distance = rows.visit[node], _distance(rows, row, node)
    waited = rows.time[row] - rows.last[visit]
    # A stranger's visit is no home for a tab that was left open. One who moves to another network
    # is new there, and gone from the old one.
    stayed = rows.flags[row] & KNOWN or rows.flags[rows.newest[visit]] & GOES_ON
    if distance == _FAR and waited > SETTLING and stayed:
        return _NEVER
    if rows.role[row] < SENT and _was_sent_on(rows, row, rows.newest[visit]):
        return float(6 * distance - 6)
    too_soon = rows.role[row] == PAGE and waited <= 1
    # Links are followed from other tabs too, and after Back. Forms and redirects seldom are.
    elsewhere = (rows.current[visit] != node) * (6 if REDIRECT <= rows.role[row] <= SENT else 3)
    return float(np.log2(2.0 + waited) + 6 * distance + elsewhere + 2 * too_soon)


@helper
def _by_party(rows: Rows, row: int, chains: Chains) -> int:
    """The visitor's open visit. On a shared address, the likeliest that the row could go on."""
    now, party = rows.time[row], _party(rows, row)
    node = chains.heads[_BY_PARTY, _slot(chains, party)]
    best, lowest, tried, arrivals, nearest = -1, _NEVER, 0, 0, -1
    while node >= 0 and now - rows.time[node] <= chains.timeout and tried < MOST_NODES:
        if _party(rows, node) == party:
            visit, tried = rows.visit[node], tried + 1
            is_open = _is_open(rows, visit, now, chains.timeout)
            if is_open and not rows.flags[row] & SHARED:
                best = visit
                break
            if is_open and node == rows.newest[visit]:
                cost = _cost_on_shared(rows, row, node)
                if cost < lowest:
                    best, lowest = visit, cost
            if is_open and _distance(rows, row, node) == _SAME:
                nearest = node if nearest < 0 else nearest
                again = node != visit and rows.place[node] == rows.place[visit]
                arrivals += rows.role[node] == PAGE and not rows.flags[node] & OWN and not again
        node = chains.older[_BY_PARTY, node]
    if best < 0 and nearest >= 0 and _is_back(rows, row, nearest, arrivals):
        best = rows.visit[nearest]
    return best


@helper
def _cost_on_shared(rows: Rows, row: int, node: int) -> float:
    """For the rows that surely go on some visit."""
    flags, distance = rows.flags[row], _distance(rows, row, node)
    waited = rows.time[row] - rows.time[node]
    cost = float(np.log2(2.0 + waited) + 6 * distance)
    if distance == _FAR:
        return _NEVER
    if flags & HANDED_BACK:
        # Paying takes a while, and starts with a form or a redirect.
        left = rows.role[node] == REDIRECT or rows.signs[node] & SENT_OFF != 0
        return cost + 6 * (not left) + 8 * (waited < REDIRECT_SECONDS and not left)
    if _was_sent_on(rows, row, node):
        return cost - 6
    return cost if flags & VAGUE or rows.role[row] >= SENT else _NEVER


@helper
def _is_back(rows: Rows, row: int, node: int, arrivals: int) -> bool:
    """Whether an arrival is the visitor last seen. Among many, someone was always just seen."""
    # Few who arrive name a page of the site, so such a row is given longer.
    patience = int(rows.patience[row]) * (6 if rows.flags[row] & OWN else 1)
    waited = rows.time[row] - rows.time[node]
    return bool(rows.role[node] != REDIRECT and (waited + 1) * max(arrivals, 1) <= patience)
