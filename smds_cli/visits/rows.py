"""The table on which lines are linked into visits: one row for each line, in order of time.

A visit goes by its first row. A *node* is a row that puts its visit on a place, or could.
"""

from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, Columns, take

# A row's role. The last three are fetches: no pages themselves, but they may tell of one.
PAGE = 0
MAYBE = 1  # a view only if something follows from it
BARRED = 2  # shown perhaps, but never a view: an error page, a back office
REDIRECT = 3
SENT = 4  # a form, or whatever else is no sign of a browser
CALL = 5
ASSET = 6

# Flags about the referrer:
OWN = 1
VAGUE = 2  # it is a root that stands for any page
TELLS = 4  # of a page that can be inferred
HANDED_BACK = 8  # by a payment or sign-in page
BLIND = 16  # the site's browsers send no own referrers
# about the sender:
SHARED = 32
EDGE = 64  # of a CDN
ALONE = 128  # nobody else's line may join this visitor's
KNOWN = 256  # it asked for a page in the hours before
GOES_ON = 512  # it asks for another within the timeout
FETCHES_LATE = 1024
# and about the line:
OPENS = 2048  # a call that comes with each showing of its page
PRERENDERED = 4096  # as its header says
FORWARDED = 8192  # it comes at once, but only because the page before sends everyone on
BARE = 16384  # it came without assets, so no proof can be asked of it
ROOTED = 32768  # it names the root, as all that a page fetches from another origin does

# A row's state.
NO_NODE, VIEW, INFERRED, WAITING, NO_VIEW = range(5)

# The signs on a node.
NAMED = 1  # as a line's referrer
LOADED = 2  # assets or calls
FOLLOWED = 4  # it was reached by a link, after a pause
SENT_OFF = 8  # a form
CACHED = 16  # it was fetched ahead, and shown later


class Rows(NamedTuple):
    time: Array
    visitor: Array
    browser: Array  # the agent's digest
    network: Array
    place: Array
    named: Array  # the referrer's place
    role: Array
    flags: Array
    patience: Array  # on a shared address: how long an arrival is likelier the last one, back
    loads: Array  # assets with no referrer. Linking adds them to their node.
    # Linking fills in the rest.
    state: Array
    signs: Array
    shown: Array  # when a view was
    visit: Array
    earlier: Array  # the visit's node before this one
    newest: Array  # of a visit: its last node,
    current: Array  # the node that it is on,
    last: Array  # the time of its last view,
    busy: Array  # and that of its last asset or call


_ROW_NUMBERS = ("visit", "earlier", "newest", "current")
GIVEN = dict.fromkeys(("visitor", "browser", "network", "place", "named"), "<u8")
GIVEN |= {"time": "<i8", "role": "u1", "flags": "<u2", "patience": "<u2", "loads": "<u4"}
FOUND = dict.fromkeys(_ROW_NUMBERS, "<i4") | dict.fromkeys(("shown", "last", "busy"), "<u4")
FOUND |= {"state": "u1", "signs": "u1"}


def split(rows: Columns, next_second: int, timeout: int) -> tuple[Array, Array]:
    """Masks of the rows that no later line can change, and of those that linking still needs."""
    visits, recent = rows["visit"], rows["time"] + timeout >= next_second
    over = rows["last"].astype(np.int64) + 2 * timeout < next_second
    done = np.where(visits >= 0, over[visits], ~recent)
    return done, ~done & (recent | (rows["state"] != NO_NODE))


def part(rows: Columns, chosen: Array) -> Columns:
    """The rows of a mask that holds all the nodes of their visits."""
    numbers = np.full(len(chosen) + 1, -1, np.int32)  # one spare, so that -1 maps to -1
    numbers[:-1][chosen] = np.arange(np.count_nonzero(chosen))
    rows = take(rows, chosen)
    return rows | {name: numbers[rows[name]] for name in _ROW_NUMBERS}
