"""Walks the rows in order of time, gives each to a visit, and marks the pages that were shown."""

from smds_cli.jit import helper, kernel
from smds_cli.model import Columns, row_count
from smds_cli.visits.rows import (
    BARRED,
    BLIND,
    CACHED,
    FETCHES_LATE,
    FOLLOWED,
    FORWARDED,
    INFERRED,
    LOADED,
    MAYBE,
    NAMED,
    NO_VIEW,
    OPENS,
    OWN,
    PAGE,
    PRERENDERED,
    REDIRECT,
    ROOTED,
    SENT,
    SENT_OFF,
    SHARED,
    TELLS,
    VAGUE,
    VIEW,
    WAITING,
    Rows,
)
from smds_cli.visits.whose import (
    REDIRECT_SECONDS,
    SETTLING,
    Chains,
    chains_for,
    enter,
    node_on,
    was_mentioned,
    whose,
)

AT_ONCE = 1
"""Seconds. Stamps are whole, so this may be no time at all."""
SLOW_LOAD = 60


def link(rows: Columns, carried: int, timeout: int) -> None:
    """Fills in the rows after the first `carried`, which were linked before."""
    table = Rows(*(rows[name] for name in Rows._fields))
    _walk(table, carried, chains_for(row_count(rows), timeout))


@kernel
def _walk(rows: Rows, carried: int, chains: Chains) -> None:
    for row in range(len(rows.time)):
        if row >= carried:
            rows.state[row] = rows.signs[row] = rows.busy[row] = 0
            rows.shown[row] = rows.last[row] = rows.time[row]
            rows.visit[row] = rows.earlier[row] = rows.newest[row] = rows.current[row] = -1
            visit, node = whose(rows, row, chains)
            if rows.role[row] >= SENT:
                _add_fetch(rows, row, visit, node, chains)
            else:
                _add_page(rows, row, visit, node)
        enter(rows, row, chains)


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
    """A page that was fetched ahead counts as shown once something follows from it."""
    visit, now = rows.visit[node], rows.time[row]
    late = now - rows.time[node] > (SETTLING if rows.flags[node] & PRERENDERED else AT_ONCE + 1)
    if rows.state[node] == WAITING:
        # A page that is rendered ahead loads its assets unseen.
        if rows.flags[row] & PRERENDERED or (rows.flags[node] & PRERENDERED and not late):
            return
        if late and (rows.role[row] >= SENT or rows.last[visit] > rows.time[node]):
            rows.shown[node] = now
        rows.state[node], rows.current[visit] = VIEW, node
        rows.signs[node] |= CACHED if late else 0
        rows.last[visit] = max(rows.last[visit], rows.shown[node])
    rows.signs[node] |= NAMED


@helper
def _is_ahead(rows: Rows, row: int, node: int) -> bool:
    """Whether a page came too soon after the one that links to it for a hand to have asked."""
    visit, now = rows.visit[node], rows.time[row]
    waited = now - rows.shown[node]
    if waited <= AT_ONCE or not rows.flags[row] & FETCHES_LATE:
        return bool(waited <= AT_ONCE)
    # Firefox waits until the page has loaded, and fetches again each time that it comes back.
    on_load = now - rows.busy[visit] <= SETTLING and waited <= SLOW_LOAD
    before = node_on(rows, visit, rows.place[row])
    return bool(on_load or (before >= 0 and rows.state[before] == WAITING))


@helper
def _add_page(rows: Rows, row: int, visit: int, node: int) -> None:
    role, flags, now = rows.role[row], rows.flags[row], rows.time[row]
    state = VIEW if role == PAGE else WAITING if role == MAYBE else NO_VIEW
    if visit >= 0:
        newest, linked, ahead = rows.newest[visit], False, False
        if flags & VAGUE:
            linked, ahead = True, now - rows.last[visit] <= AT_ONCE and rows.current[visit] >= 0
        elif node >= 0 and rows.place[node] != rows.place[row]:
            # A page that only its form told of has been open for a while.
            ahead = rows.role[node] != SENT and _is_ahead(rows, row, node)
            linked = not ahead
            _name(rows, row, node)
        led_here = rows.role[newest] == REDIRECT and now - rows.time[newest] <= REDIRECT_SECONDS
        if state == VIEW and ahead and not (led_here or flags & FORWARDED):
            state = WAITING
        if linked and now - rows.time[newest] > AT_ONCE + 1:
            rows.signs[row] |= FOLLOWED
        # A page's own line is the better witness, though a slow answer is logged after its assets.
        on = rows.current[visit]
        twice = on >= 0 and rows.state[on] == INFERRED and rows.place[on] == rows.place[row]
        if twice and state != WAITING and now - rows.time[on] <= SLOW_LOAD:
            rows.state[on] = NO_VIEW
            rows.signs[row] |= rows.signs[on]
    _add_node(rows, row, visit, state)


@helper
def _add_fetch(rows: Rows, row: int, visit: int, node: int, chains: Chains) -> None:
    flags, now = rows.flags[row], rows.time[row]
    rows.visit[row] = visit
    with_page = flags & ROOTED and visit >= 0 and now - rows.last[visit] <= SETTLING
    if visit >= 0 and rows.role[row] != SENT and node != rows.newest[visit]:
        _take_back(rows, row, visit, node)
    if node >= 0:
        _name(rows, row, node)
        if _came_back(rows, row, node):
            rows.place[row], node = rows.named[row], row
            _add_node(rows, row, visit, INFERRED)
    elif flags & TELLS and not (with_page or was_mentioned(rows, row, chains)):
        node = _add_unseen(rows, row, visit)
    elif visit >= 0:
        node = rows.current[visit]
    if node >= 0 and rows.role[row] == SENT:
        rows.signs[node] |= SENT_OFF
    elif node >= 0:
        rows.busy[rows.visit[node]] = now
        if flags & (OWN | BLIND):
            rows.signs[node] |= LOADED
        elif now - rows.time[node] <= SETTLING:
            rows.loads[node] += rows.loads[row]


@helper
def _take_back(rows: Rows, row: int, visit: int, node: int) -> None:
    """Undoes a view of a moment ago, if this fetch shows that its referrer was still loading."""
    newest, now = rows.newest[visit], rows.time[row]
    just_now = rows.state[newest] == VIEW and now - rows.time[newest] <= AT_ONCE
    if not just_now or rows.signs[newest] & NAMED or not rows.flags[newest] & OWN:
        return
    source = node_on(rows, visit, rows.named[newest])
    if source < 0 or source == newest:
        return
    from_cache = node == source and rows.signs[source] & (CACHED | LOADED) == CACHED
    # Firefox asks for the icon, with no referrer, just when it starts to fetch ahead.
    with_icon = rows.flags[newest] & FETCHES_LATE and not rows.flags[row] & OWN
    if from_cache or (with_icon and now - rows.shown[source] <= SLOW_LOAD):
        rows.state[newest], rows.current[visit] = WAITING, source
        rows.shown[source] = rows.time[newest] if from_cache else rows.shown[source]


@helper
def _came_back(rows: Rows, row: int, node: int) -> bool:
    """Only a call that opens with a page shows a return. A late asset or a beacon does not."""
    visit, flags = rows.visit[node], rows.flags[row]
    return bool(
        flags & (OPENS | TELLS | SHARED) == OPENS | TELLS
        and rows.current[visit] != node
        and (rows.state[node] == VIEW or rows.state[node] == INFERRED)
        and rows.time[row] - rows.last[visit] > AT_ONCE
    )


@helper
def _add_unseen(rows: Rows, row: int, visit: int) -> int:
    """The node for a fetch that names a page which the server never gave to this visit."""
    on = rows.current[visit] if visit >= 0 else -1
    # A server may log a page under another path than the browser shows, as its first assets tell.
    is_alias = (
        on >= 0
        and rows.role[on] <= BARRED
        and not rows.signs[on] & NAMED
        and rows.time[row] - rows.time[on] <= AT_ONCE
    )
    rows.place[row], node = rows.named[row], on if is_alias else row
    _add_node(rows, row, visit, NO_VIEW if is_alias else INFERRED)
    rows.signs[node] |= NAMED
    return node
