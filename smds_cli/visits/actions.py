"""The failures and POSTs of visits, each with the page that was seen last."""

import numpy as np

from smds_cli.model import FAILED_ASSET, FAILED_PAGE, POSTED, Array, Columns, take
from smds_cli.pages.rules import BACK_DOOR, BAIT, EXCLUDED, SECRET
from smds_cli.schema import OTHER_METHOD, POST
from smds_cli.visits.grouping import among, last_before
from smds_cli.visits.roles import REASONS
from smds_cli.visits.rows import CALL, FOLLOWED, LOADED
from smds_cli.visits.summaries import signs_by_visit
from smds_cli.visits.urls import Urls

BACKGROUND = REASONS.index("background")
GUESSED = BAIT | BACK_DOOR | SECRET
SIGNS_OF_A_PERSON = ("proven", "guessable", "names_itself", "lost_query")
"""For and against. details.py weighs them, once the whole history is known."""
_KEPT = ("time", "page", "referrer", "status", "visitor", "lost_query")


def actions_of(
    rows: Columns,
    lines: Array,
    visits: Array,
    views: Columns,
    shown: Array,
    loaded: Array,
    urls: Urls,
) -> Columns:
    """`lines` are rows, and `visits` theirs or -1. Only a failed page needs no visit.

    `loaded` is a mask of the visits that loaded assets.
    """
    reasons, statuses, methods = (rows[name][lines] for name in ("reason", "status", "method"))
    failed_asset = (
        (reasons == 0) & (methods != OTHER_METHOD) & ((statuses >= 400) | (statuses < 200))
    )
    failed_asset |= (rows["role"][lines] == CALL) & (reasons == BACKGROUND) & (statuses >= 500)
    failed_page = reasons == REASONS.index("failed")
    wanted = np.flatnonzero(failed_asset | failed_page | (methods == POST))
    lines, visits = lines[wanted], visits[wanted]
    kinds = np.select(
        [failed_page[wanted], failed_asset[wanted]], [FAILED_PAGE, FAILED_ASSET], POSTED
    )
    before = _view_before(rows, lines, visits, views, shown)
    in_visit = before >= 0
    signs, pages = signs_by_visit(rows)[rows["visit"][lines]], rows["page"][lines]
    # An error page is no view, but a browser loads its assets all the same.
    has_loaded = (signs & LOADED > 0) | np.append(loaded, False)[visits]
    actions = {name: rows[name][lines] for name in _KEPT} | {
        "proven": has_loaded | (in_visit & (signs & FOLLOWED > 0)),
        "guessable": urls.page_kinds.values[pages] & GUESSED > 0,
        "names_itself": rows["named"][lines] == urls.of_pages("place", pages),
        "goes_on": ~in_visit & (visits >= 0),  # it came before its visit's first view
        "kind": kinds,
        "visit": np.where(in_visit, visits, -1),
        "came_from": np.where(in_visit, np.append(views["page"], 0)[before], -1),
    }
    excluded = (urls.page_kinds.values[actions["page"]] & EXCLUDED > 0) & (reasons[wanted] > 0)
    return take(actions, in_visit & ~excluded | (kinds == FAILED_PAGE))


def _view_before(rows: Columns, lines: Array, visits: Array, views: Columns, shown: Array) -> Array:
    """For each line, the last view of its visit until then, or -1."""
    near = np.flatnonzero(among(views["visit"], visits))
    owners = np.append(views["visit"][near], visits)
    times, logged = (
        np.append(views["time"][near], rows["time"][lines]),
        np.append(shown[near], lines),
    )
    order = np.lexsort((logged, times, owners))
    before = last_before(owners[order], order < len(near))
    found = np.empty(len(order), np.int64)
    found[order] = np.where(before >= 0, np.append(near, lines)[order[before]], -1)
    return found[len(near) :]
