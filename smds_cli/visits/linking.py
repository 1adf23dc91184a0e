"""Whose line is it? Walks the lines in order of time, and gives each to a visit.

A visit goes by its first row. A *node* is a row that puts its visit on a place, or could.
"""

from typing import NamedTuple

import numpy as np

from smds_cli.facts import joined
from smds_cli.jit import helper, kernel
from smds_cli.model import Array, Columns, offsets_of, row_count, take

PAGE, MAYBE, BARRED, REDIRECT, POSTING, CALL, ASSET = range(7)
"""Roles. A MAYBE is a view only if something follows from it. What is BARRED is never one."""
(
    OWN,
    HANDED_BACK,
    SHARED,
    EDGE,
    ALONE,
    TELLS,
    OPENS,
    VAGUE,
    GOES_ON,
    KNOWN,
    BLIND,
    DECLARED,
    BARE,
    FETCHES_LATE,
) = (1 << bit for bit in range(14))
"""Flags. The referrer is OWN, or a payment or sign-in page has HANDED_BACK the visitor. The address
is SHARED, perhaps as a CDN's EDGE, or its visitor stands ALONE. The referrer TELLS of a page that
can be inferred, or is VAGUE: a root that stands for any page. A call OPENS with each page. The
visitor GOES_ON to another page, or is KNOWN from earlier. The site is BLIND: its browsers send no
own referrers. The browser has DECLARED that it fetches ahead."""
NO_NODE, VIEW, INFERRED, WAITING, NO_VIEW = range(5)
"""States."""
NAMED, LOADED, FOLLOWED, SENT_OFF = (1 << bit for bit in range(4))
"""Signs on a node: a line NAMED it, it LOADED assets or calls, a link was FOLLOWED to it."""

AT_ONCE, SETTLING, REDIRECT_SECONDS, SLOW_LOAD = 2, 5, 10, 60
MOST_CANDIDATES, MOST_NODES = 48, 200
LONGEST_VISIT = 86400
_ODD = np.uint64(0x9E3779B97F4A7C15)
_BY_PLACE, _BY_PARTY, _BY_MENTION = range(3)
_NEVER = 1e9


class Rows(NamedTuple):
    time: Array
    visitor: Array
    browser: Array  # the agent's digest
    network: Array
    place: Array
    named: Array  # the referrer's place
    role: Array
    flags: Array
    patience: Array  # on a shared address: for how long a new arrival is likelier the last one back
    loads: Array  # the walk adds to a node those of its assets that name no referrer
    # The walk fills in the rest.
    state: Array
    signs: Array
    shown: Array  # when a view was shown
    visit: Array
    earlier: Array  # the visit's node before this one
    newest: Array  # of a visit: its last node,
    current: Array  # the node that it is on,
    last: Array  # the time of its last view,
    busy: Array  # and that of its last asset or call


GIVEN = dict.fromkeys(("visitor", "browser", "network", "place", "named"), "<u8") | {
    "time": "<i8",
    "role": "u1",
    "flags": "<u2",
    "patience": "<u2",
    "loads": "<u4",
}
ROW_NUMBERS = ("visit", "earlier", "newest", "current")
FOUND = {"state": "u1", "signs": "u1", "shown": "<i8", "last": "<i8", "busy": "<i8"}
FOUND |= dict.fromkeys(ROW_NUMBERS, "<i4")


class _Chains(NamedTuple):
    """Three hash tables. Each chains its rows from the newest back, so none need be removed."""

    heads: Array
    older: Array
    timeout: int


def linked(carried: Columns, new: Columns, timeout: int) -> Columns:
    """Rows that were linked before, then the new ones with their FOUND columns filled in."""
    count = row_count(new)
    rows = new | {name: np.empty(count, kind) for name, kind in FOUND.items()}
    if row_count(carried):
        rows = {name: np.append(column, rows[name]) for name, column in carried.items()}
    heads = np.full((3, 1 << min(max(count // 8, 2).bit_length(), 20)), -1, np.int32)
    chains = _Chains(heads, np.empty((3, row_count(rows)), np.int32), timeout)
    _walk(Rows(*(rows[name] for name in Rows._fields)), row_count(carried), chains)
    return rows


def split(rows: Columns, next_second: int, timeout: int) -> tuple[Array, Array]:
    """Masks of the rows that no later line can change, and of those that the walk still needs."""
    visits, recent = rows["visit"], rows["time"] + timeout >= next_second
    done = np.where(visits >= 0, (rows["last"] + 2 * timeout < next_second)[visits], ~recent)
    return done, ~done & (recent | (rows["state"] != NO_NODE))


def part(rows: Columns, chosen: Array) -> Columns:
    """The rows of a mask that holds all the nodes of their visits."""
    numbers = np.full(len(chosen) + 1, -1, np.int32)
    numbers[:-1][chosen] = np.arange(np.count_nonzero(chosen))
    rows = take(rows, chosen)
    return rows | {name: numbers[rows[name]] for name in ROW_NUMBERS}


def together(parts: list[Columns]) -> Columns:
    """The rows of separate walks, in order of time."""
    firsts = offsets_of([row_count(rows) for rows in parts]).tolist()
    rows = joined(
        [
            rows | {name: np.where(rows[name] < 0, -1, rows[name] + first) for name in ROW_NUMBERS}
            for rows, first in zip(parts, firsts, strict=False)
        ]
    )
    order = np.argsort(rows["time"], kind="stable")
    numbers, rows = np.append(np.argsort(order), -1).astype(np.int32), take(rows, order)
    return rows | {name: numbers[rows[name]] for name in ROW_NUMBERS}


@kernel
def _walk(rows: Rows, carried: int, chains: _Chains) -> None:
    for row in range(len(rows.time)):
        if row >= carried:
            rows.state[row] = rows.signs[row] = rows.busy[row] = 0
            rows.shown[row] = rows.last[row] = rows.time[row]
            rows.visit[row] = rows.earlier[row] = rows.newest[row] = rows.current[row] = -1
            visit, node = _whose(rows, row, chains)
            if rows.role[row] >= POSTING:
                _add_fetch(rows, row, visit, node, chains)
            else:
                _add_page(rows, row, visit, node)
        if rows.state[row] != NO_NODE:
            _enter(chains, _BY_PARTY, _party(rows, row), row)
            _enter(chains, _BY_PLACE, rows.browser[row] ^ rows.place[row], row)
        if rows.role[row] >= POSTING and rows.flags[row] & TELLS:
            _enter(chains, _BY_MENTION, rows.visitor[row] ^ rows.named[row], row)


@helper
def _slot(chains: _Chains, key: int) -> int:
    return int(np.int64((key * _ODD) >> np.uint64(40)) & (chains.heads.shape[1] - 1))


@helper
def _enter(chains: _Chains, table: int, key: int, row: int) -> None:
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
def _whose(rows: Rows, row: int, chains: _Chains) -> tuple[int, int]:
    """The row's visit, and the node that its referrer names. Either may be -1."""
    flags, visit, node = rows.flags[row], -1, -1
    if not flags & SHARED:
        visit = _by_party(rows, row, chains)
    if visit < 0 and flags & OWN and not flags & (ALONE | VAGUE):
        node = _by_place(rows, row, chains)
        visit = rows.visit[node] if node >= 0 else -1
    if visit < 0 and flags & SHARED:
        visit = _by_party(rows, row, chains)
    if visit >= 0 and node < 0 and flags & OWN:
        node = _node_on(rows, visit, rows.named[row])
    return visit, node


@helper
def _node_on(rows: Rows, visit: int, place: int) -> int:
    node, steps = rows.newest[visit], 0
    while node >= 0 and rows.place[node] != place:
        node, steps = rows.earlier[node] if steps < MOST_NODES else -1, steps + 1
    return np.int64(node)


@helper
def _distance(rows: Rows, row: int, node: int) -> int:
    """0 for the same address, 1 for the same network. A CDN picks among its edges by chance."""
    if rows.visitor[node] == rows.visitor[row]:
        return 0
    if rows.network[node] == rows.network[row]:
        return 0 if rows.flags[row] & EDGE else 1
    return 1 if rows.flags[row] & rows.flags[node] & EDGE else 2


@helper
def _by_place(rows: Rows, row: int, chains: _Chains) -> int:
    """The likeliest node, of any open visit by the same agent, on the page that the row names."""
    now, flags = rows.time[row], rows.flags[row]
    node = chains.heads[_BY_PLACE, _slot(chains, rows.browser[row] ^ rows.named[row])]
    best, lowest, tried = -1, _NEVER, 0
    while node >= 0 and now - rows.time[node] <= 2 * chains.timeout and tried < MOST_CANDIDATES:
        visit = rows.visit[node]
        matches = rows.place[node] == rows.named[row] and rows.browser[node] == rows.browser[row]
        if matches and not rows.flags[node] & ALONE and _is_open(rows, visit, now, chains.timeout):
            tried += 1
            distance, waited = _distance(rows, row, node), now - rows.last[visit]
            is_on = rows.current[visit] == node
            cost = np.log2(2.0 + waited) + (0 if is_on else 3) + (0, 6, 12)[distance]
            if rows.role[row] == PAGE and waited <= 1:
                cost += 2
            # A stranger's visit is no home for a tab that was left open, or a page from the cache.
            stranger = distance == 2 and waited > SETTLING
            moved = not flags & KNOWN and not rows.flags[rows.newest[visit]] & GOES_ON
            if cost < lowest and (moved or not stranger):
                best, lowest = node, cost
        node = chains.older[_BY_PLACE, node]
    return best


@helper
def _by_party(rows: Rows, row: int, chains: _Chains) -> int:
    """The visitor's open visit. On a shared address, the likeliest that the row could go on."""
    now, party = rows.time[row], _party(rows, row)
    node = chains.heads[_BY_PARTY, _slot(chains, party)]
    best, lowest, tried = -1, _NEVER, 0
    while node >= 0 and now - rows.time[node] <= 2 * chains.timeout and tried < MOST_CANDIDATES:
        visit = rows.visit[node]
        if _party(rows, node) == party and _is_open(rows, visit, now, chains.timeout):
            if not rows.flags[row] & SHARED:
                best = visit
                break
            if node == rows.newest[visit]:
                tried += 1
                cost = _cost_on_shared(rows, row, node)
                if cost < lowest:
                    best, lowest = visit, cost
        node = chains.older[_BY_PARTY, node]
    return best


@helper
def _cost_on_shared(rows: Rows, row: int, node: int) -> float:
    flags, waited, distance = (
        rows.flags[row],
        rows.time[row] - rows.time[node],
        _distance(rows, row, node),
    )
    cost = float(np.log2(2.0 + waited) + 6 * distance)
    if distance == 2:
        return _NEVER
    if rows.role[node] == REDIRECT and waited <= REDIRECT_SECONDS:
        return cost - 6 if rows.named[node] == rows.named[row] else cost
    if flags & HANDED_BACK:
        return (
            cost
            + (0 if rows.signs[node] & SENT_OFF else 4)
            + (8 if waited < REDIRECT_SECONDS else 0)
        )
    if flags & (BLIND | VAGUE) or rows.role[row] >= POSTING:
        return cost
    return (
        cost
        if distance == 0 and waited <= rows.patience[row] * (6 if flags & OWN else 1)
        else _NEVER
    )


@helper
def _add_node(rows: Rows, row: int, visit: int, state: int) -> None:
    visit = row if visit < 0 else visit
    rows.visit[row], rows.state[row] = visit, state
    rows.earlier[row], rows.newest[visit] = rows.newest[visit], row
    if state != WAITING and rows.role[row] != REDIRECT:
        rows.current[visit] = row
    if state in (VIEW, INFERRED):
        rows.last[visit] = rows.time[row]


@helper
def _name(rows: Rows, row: int, node: int) -> None:
    """A page that was fetched ahead is shown once something follows from it."""
    visit, now = rows.visit[node], rows.time[row]
    late = now - rows.time[node] > SETTLING
    if rows.state[node] == WAITING:
        # A page that is rendered ahead loads its assets unseen.
        if rows.flags[row] & DECLARED or (rows.flags[node] & DECLARED and not late):
            return
        if late and (rows.role[row] >= POSTING or rows.last[visit] > rows.time[node]):
            rows.shown[node] = now
        rows.state[node], rows.current[visit] = VIEW, node
        rows.last[visit] = max(rows.last[visit], rows.shown[node])
    rows.signs[node] |= NAMED


@helper
def _is_ahead(rows: Rows, row: int, node: int) -> bool:
    """Whether a page came too soon after the one that links to it for a hand to have asked."""
    visit, now = rows.visit[node], rows.time[row]
    if not rows.flags[row] & FETCHES_LATE:
        return now - rows.time[node] <= 1
    # Firefox waits until the page has loaded, and fetches again each time that it comes back.
    on_load = now - rows.busy[visit] <= SETTLING and now - rows.time[node] <= SLOW_LOAD
    before = _node_on(rows, visit, rows.place[row])
    return now - rows.time[node] <= 1 or on_load or (before >= 0 and rows.state[before] == WAITING)


@helper
def _add_page(rows: Rows, row: int, visit: int, node: int) -> None:
    role, flags, now = rows.role[row], rows.flags[row], rows.time[row]
    state = VIEW if role == PAGE else WAITING if role == MAYBE else NO_VIEW
    if node >= 0 and rows.place[node] != rows.place[row]:
        _name(rows, row, node)
        newest = rows.newest[visit]
        redirected = rows.role[newest] == REDIRECT and now - rows.time[newest] <= REDIRECT_SECONDS
        if not _is_ahead(rows, row, node):
            rows.signs[row] |= FOLLOWED if now - rows.time[newest] > AT_ONCE else 0
        elif state == VIEW and not redirected and not flags & VAGUE:
            state = WAITING
    elif visit >= 0 and flags & VAGUE and now - rows.last[visit] > AT_ONCE:
        rows.signs[row] |= FOLLOWED
    current = rows.current[visit] if visit >= 0 else -1
    if state == VIEW and current >= 0 and rows.state[current] == INFERRED:
        if rows.place[current] == rows.place[row] and now - rows.time[current] <= SLOW_LOAD:
            rows.state[current] = NO_VIEW  # the page's own line is the better witness
    _add_node(rows, row, visit, state)


@helper
def _add_fetch(rows: Rows, row: int, visit: int, node: int, chains: _Chains) -> None:
    flags, now = rows.flags[row], rows.time[row]
    current = rows.current[visit] if visit >= 0 else -1
    rows.visit[row] = visit
    if node >= 0:
        _name(rows, row, node)
        came_back = flags & OPENS and flags & TELLS and not flags & SHARED
        if came_back and rows.current[visit] != node and now - rows.last[visit] >= AT_ONCE:
            if rows.state[node] in (VIEW, INFERRED):
                rows.place[row], node = rows.named[row], row
                _add_node(rows, row, visit, INFERRED)
    elif flags & TELLS and not _was_mentioned(rows, row, chains):
        # A page's first assets tell the address that the browser shows for it.
        alias = (
            current >= 0 and now - rows.time[current] < AT_ONCE and not rows.signs[current] & NAMED
        )
        alias = alias and rows.role[current] <= BARRED
        rows.place[row] = rows.named[row]
        _add_node(rows, row, visit, NO_VIEW if alias else INFERRED)
        node = current if alias else row
        rows.signs[node] |= NAMED
    node = current if node < 0 else node
    if node < 0:
        return
    if rows.role[row] == POSTING:
        rows.signs[node] |= SENT_OFF
        return
    rows.busy[rows.visit[node]] = now
    if flags & (OWN | BLIND):
        rows.signs[node] |= LOADED
    elif now - rows.time[node] <= SETTLING:
        rows.loads[node] += rows.loads[row]


@helper
def _was_mentioned(rows: Rows, row: int, chains: _Chains) -> bool:
    """Then it is an old tab that polls, or goes on loading."""
    other = chains.heads[_BY_MENTION, _slot(chains, rows.visitor[row] ^ rows.named[row])]
    while other >= 0 and rows.time[row] - rows.time[other] <= chains.timeout:
        if rows.visitor[other] == rows.visitor[row] and rows.named[other] == rows.named[row]:
            return True
        other = chains.older[_BY_MENTION, other]
    return False
