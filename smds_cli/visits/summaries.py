"""One row for each finished visit: how it began, and what proof it showed."""

import numpy as np

from smds_cli.model import Array, Columns, row_count, run_starts
from smds_cli.pages.rules import DOCUMENT
from smds_cli.schema import NOT_SENT_ID
from smds_cli.visits.rows import (
    BARE,
    BLIND,
    CALL,
    FOLLOWED,
    INFERRED,
    LOADED,
    OWN,
    REDIRECT,
    SHARED,
    VIEW,
)
from smds_cli.visits.urls import NONE, Urls
from smds_cli.visits.whose import REDIRECT_SECONDS

BLIND_LOADS = 3
"""So many assets with no referrer, at once after a page, show a browser that withholds it."""
MOST_REDIRECTS = 3
HASTY_SECONDS = 3


def summarise(rows: Columns, shown: Array, views: Columns, urls: Urls) -> Columns:
    """`shown` are the rows of the `views`, visit after visit."""
    starts = np.flatnonzero(run_starts(views["visit"]))
    firsts = shown[starts]
    loaded = (rows["loads"] >= BLIND_LOADS) & (rows["role"] < CALL)
    loaded |= rows["signs"] & LOADED > 0
    any_loaded = np.zeros(row_count(rows) + 1, np.bool_)
    any_loaded[rows["visit"][loaded]] = True
    signs = signs_by_visit(rows)[rows["visit"][firsts]]

    def counted(mask: Array) -> Array:
        return np.bincount(views["visit"][mask], minlength=len(starts))

    moves = ~run_starts(views["visit"]) & run_starts(views["page"])
    gaps = np.diff(views["time"], prepend=0)
    flags, referrers = rows["flags"][firsts], rows["referrer"][firsts]
    own = flags & OWN > 0
    asked = views["state"] == VIEW
    documents = asked & (urls.page_kinds.values[rows["page"][shown]] & DOCUMENT > 0)
    return {name: rows[name][firsts] for name in ("visitor", "browser", "agent", "place")} | {
        "campaign": _campaigns(rows, firsts),
        "time": views["time"][starts],
        "length": np.diff(starts, append=len(shown)),
        "source": np.where(own, np.uint64(0), urls.of_referrers("host", referrers)),
        "way": np.where(own, NONE, urls.of_referrers("way", referrers)),
        "held": rows["judged"][firsts] & (flags & BARE == 0),
        "shared": flags & SHARED > 0,
        "blind": flags & BLIND > 0,
        "resumed": own,
        "loaded": any_loaded[rows["visit"][firsts]],
        "revalidated": counted(asked & (rows["status"][shown] == 304)) > 0,
        "entry_loaded": loaded[firsts],
        "followed": signs & FOLLOWED > 0,
        "rendered": signs & LOADED > 0,  # loaded, and said for which page
        "pages": counted(~documents & (moves | run_starts(views["visit"]))),
        "moves": counted(moves & asked),
        "linked": counted(moves & asked & views["own"]),
        "onward": counted(moves & (rows["named"][shown] == np.roll(rows["place"][shown], 1))),
        "pauses": counted(moves & (gaps > HASTY_SECONDS)),
    }


def _campaigns(rows: Columns, firsts: Array) -> Array:
    """An advertisement's link often leads through a redirect that loses its tags."""
    campaigns = np.where(rows["state"][firsts] == INFERRED, NOT_SENT_ID, rows["campaign"][firsts])
    node, going = firsts, np.ones(len(firsts), np.bool_)
    for _ in range(MOST_REDIRECTS):
        earlier = rows["earlier"][node]
        going &= (earlier >= 0) & (rows["role"][earlier] == REDIRECT)
        going &= rows["time"][node] - rows["time"][earlier] <= REDIRECT_SECONDS
        lost = going & (campaigns == NOT_SENT_ID) & (rows["campaign"][earlier] > NOT_SENT_ID)
        campaigns, node = np.where(lost, rows["campaign"][earlier], campaigns), earlier
    return campaigns


def signs_by_visit(rows: Columns) -> Array:
    signs, nodes = np.zeros(len(rows["visit"]) + 1, np.uint8), np.flatnonzero(rows["signs"])
    np.bitwise_or.at(signs, rows["visit"][nodes], rows["signs"][nodes])
    return signs
