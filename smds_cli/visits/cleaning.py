"""Turns the linked rows of finished visits into views and actions, or gives each a reason."""

from typing import NamedTuple

import numpy as np

from smds_cli.model import FAILED_ASSET, FAILED_PAGE, POSTED, Array, Columns, run_starts, take
from smds_cli.pages.rules import DOCUMENT, EXCLUDED
from smds_cli.schema import FIELDS, GET, NOT_SENT_ID, POST
from smds_cli.visits import pace
from smds_cli.visits import rows as marks
from smds_cli.visits.bots import BEHAVIOUR, FIRM
from smds_cli.visits.grouping import among, by_time, grouped, last_before
from smds_cli.visits.names import INFERRED
from smds_cli.visits.outcome import BOT, Outcome
from smds_cli.visits.proof import SIGNS
from smds_cli.visits.roles import REASONS
from smds_cli.visits.told import Context
from smds_cli.visits.urls import FINDER, NONE
from smds_cli.visits.whose import REDIRECT_SECONDS

BLIND_LOADS = 3
"""So many assets with no referrer, at once after a page, show a browser that withholds it."""
MOST_REDIRECTS = 3
VIEW_TYPES = {name: FIELDS[name].stored_as for name in ("time", "page", "referrer")}
VISIT_TYPES = {name: FIELDS[name].stored_as for name in ("agent", "campaign")} | SIGNS
ACTION_TYPES = VIEW_TYPES | {"status": "<u2", "kind": "u1", "came_from": "<i8", "visit": "<i8"}
_RULES = (*(rule.name for rule in BEHAVIOUR), "pace", "link_scan")


class Cleaned(NamedTuple):
    views: Columns  # visit after visit. `from_asset` marks a line that was counted as an asset.
    visits: Columns
    actions: Columns  # with the page seen last (`came_from`) and the `visit`, or -1


TYPES = (VIEW_TYPES | {"from_asset": "?"}, VISIT_TYPES, ACTION_TYPES)


def clean(rows: Columns, done: Array, context: Context, outcome: Outcome) -> Cleaned:
    """`done` is a mask of the rows whose visits are over."""
    states, owners = rows["state"], rows["visit"]
    shown = np.flatnonzero(done & ((states == marks.VIEW) | (states == marks.INFERRED)))
    shown = shown[by_time(rows["shown"][shown], None)]
    shown = shown[grouped(owners[shown])]
    opens = run_starts(owners[shown])
    # An invented view is worse than a missed one: a lone line is no visit, whatever it names. Nor
    # can lines that do not say their host make one of the `host` that is asked for.
    which = np.cumsum(opens) - 1
    enough = np.bincount(which, states[shown] == marks.VIEW) > 0
    enough |= (np.bincount(which) > 1) & (context.settings.pages.host is None)
    shown, opens = shown[enough[which]], opens[enough[which]]
    views = _views(rows, shown, opens)
    visits = _visits(rows, done, shown, views, context)
    numbers = np.full(len(done) + 1, -1, np.int64)  # one spare, for the rows of no visit
    numbers[owners[shown[opens]]] = np.arange(len(visits["length"]))
    lines = np.flatnonzero(done & is_accounted(rows))
    of_lines = numbers[owners[lines]]
    blame = _blame(rows, lines, of_lines, views, visits, context)
    blamed = np.where(of_lines >= 0, np.append(blame, 0)[of_lines], _lone_blame(rows, lines))
    is_view = np.zeros(len(done), np.bool_)
    is_view[shown] = True
    pages, reasons = rows["page"][lines], rows["reason"][lines]
    for bit, rule in enumerate(_RULES):
        if (by_rule := blamed & -blamed == 1 << bit).any():  # the lowest bit names the rule
            outcome.drop(BOT + rule, pages, by_rule & (reasons > 0))
            outcome.views_lost[rule] += int(np.count_nonzero(by_rule & is_view[lines]))
    left = (blamed == 0) & ~is_view[lines]
    for code, reason in list(enumerate(REASONS))[1:]:
        outcome.drop(reason, pages, left & (reasons == code))
    actions = _actions(rows, lines[blamed == 0], of_lines[blamed == 0], views, shown, context)
    tables = zip((views, visits, actions), TYPES, strict=True)
    stored = (
        {name: table[name].astype(kind, copy=False) for name, kind in types.items()}
        for table, types in tables
    )
    return kept(Cleaned(*stored), blame == 0)


def is_accounted(rows: Columns) -> Array:
    """The rows that need a reason or may be an action: all but the assets that simply loaded."""
    return (rows["reason"] > 0) | (rows["status"] != 200) | (rows["method"] != GET)


def kept(cleaned: Cleaned, chosen: Array) -> Cleaned:
    """The visits of this mask, with their views and actions. Failures outside any visit stay."""
    views, visits, actions = cleaned
    numbers = np.append(np.where(chosen, np.cumsum(chosen) - 1, -2), -1)[actions["visit"]]
    return Cleaned(
        take(views, np.repeat(chosen, visits["length"])),
        take(visits, chosen),
        take(actions | {"visit": numbers}, numbers >= -1),
    )


def _views(rows: Columns, shown: Array, opens: Array) -> Columns:
    inferred, referrers = rows["state"][shown] == marks.INFERRED, rows["referrer"][shown]
    return {
        "time": rows["shown"][shown],
        "page": np.where(inferred, referrers | INFERRED, rows["page"][shown]),
        "referrer": np.where(inferred, NOT_SENT_ID, referrers),
        "from_asset": rows["reason"][shown] == 0,
        "visit": np.cumsum(opens) - 1,
        "state": rows["state"][shown],
        "own": rows["flags"][shown] & marks.OWN > 0,
    }


def _visits(rows: Columns, done: Array, shown: Array, views: Columns, context: Context) -> Columns:
    starts = np.flatnonzero(run_starts(views["visit"]))
    firsts, urls = shown[starts], context.urls
    loaded = (rows["signs"] & marks.LOADED > 0) | (rows["loads"] >= BLIND_LOADS) & (
        rows["role"] < marks.CALL
    )
    any_loaded = np.zeros(len(done) + 1, np.bool_)
    any_loaded[rows["visit"][loaded]] = True
    signs = _signs_by_visit(rows)[rows["visit"][firsts]]

    def counted(mask: Array) -> Array:
        return np.bincount(views["visit"][mask], minlength=len(starts))

    moves = ~run_starts(views["visit"]) & run_starts(views["page"])
    gaps, flags, referrers = (
        np.diff(views["time"], prepend=0),
        rows["flags"][firsts],
        rows["referrer"][firsts],
    )
    own = flags & marks.OWN > 0
    asked = views["state"] == marks.VIEW
    documents = asked & (urls.page_kinds.values[rows["page"][shown]] & DOCUMENT > 0)
    return {name: rows[name][firsts] for name in ("visitor", "browser", "agent", "place")} | {
        "campaign": _campaigns(rows, firsts),
        "time": views["time"][starts],
        "length": np.diff(starts, append=len(shown)),
        "source": np.where(own, np.uint64(0), urls.of_referrers("host", referrers)),
        "way": np.where(own, NONE, urls.of_referrers("way", referrers)),
        "held": rows["judged"][firsts] & (flags & marks.BARE == 0),
        "shared": flags & marks.SHARED > 0,
        "blind": flags & marks.BLIND > 0,
        "resumed": own,
        "loaded": any_loaded[rows["visit"][firsts]],
        "revalidated": counted(asked & (rows["status"][shown] == 304)) > 0,
        "entry_loaded": loaded[firsts],
        "followed": signs & marks.FOLLOWED > 0,
        "rendered": signs & marks.LOADED > 0,
        "pages": counted(~documents & (moves | run_starts(views["visit"]))),
        "moves": counted(moves & asked),
        "linked": counted(moves & asked & views["own"]),
        "onward": counted(moves & (rows["named"][shown] == np.roll(rows["place"][shown], 1))),
        "pauses": counted(moves & (gaps > pace.HASTY_SECONDS)),
    }


def _campaigns(rows: Columns, firsts: Array) -> Array:
    """An advertisement's link often leads through a redirect that loses its tags."""
    campaigns = np.where(
        rows["state"][firsts] == marks.INFERRED, NOT_SENT_ID, rows["campaign"][firsts]
    )
    node, going = firsts, np.ones(len(firsts), np.bool_)
    for _ in range(MOST_REDIRECTS):
        earlier = rows["earlier"][node]
        going &= (earlier >= 0) & (rows["role"][earlier] == marks.REDIRECT)
        going &= rows["time"][node] - rows["time"][earlier] <= REDIRECT_SECONDS
        lost = going & (campaigns == NOT_SENT_ID) & (rows["campaign"][earlier] > NOT_SENT_ID)
        campaigns, node = np.where(lost, rows["campaign"][earlier], campaigns), earlier
    return campaigns


def _blame(
    rows: Columns, lines: Array, of_lines: Array, views: Columns, visits: Columns, context: Context
) -> Array:
    """For each visit, a bit for each of _RULES that it breaks and its proof does not outweigh."""
    blame = np.zeros(len(visits["length"]) + 1, np.int16)
    suspect = rows["suspicion"][lines] > 0
    np.bitwise_or.at(blame, of_lines[suspect], rows["suspicion"][lines[suspect]])
    blame, loaded = blame[:-1], visits["rendered"]
    # On a shared address the evidence may be a neighbour's.
    cleared = visits["shared"] & (loaded | visits["followed"]) | loaded & (visits["way"] == FINDER)
    blame &= np.where(cleared, 0, np.where(loaded, FIRM, -1))
    judged = np.zeros(len(blame) + 1, np.bool_)
    judged[of_lines] = rows["judged"][lines]
    for rule, applies_to in (("pace", pace.outpaces_people), ("link_scan", pace.scans_links)):
        if rule not in context.settings.bots.skip_rules:
            blame |= (applies_to(views, visits) & judged[:-1]) << np.int16(_RULES.index(rule))
    return blame


def _lone_blame(rows: Columns, lines: Array) -> Array:
    """The lines of visits with no view. A browser may have shown an error page."""
    loaded = _signs_by_visit(rows)[rows["visit"][lines]] & marks.LOADED
    return rows["suspicion"][lines].astype(np.int16) & np.where(loaded, FIRM, -1)


def _signs_by_visit(rows: Columns) -> Array:
    signs, nodes = np.zeros(len(rows["visit"]) + 1, np.uint8), np.flatnonzero(rows["signs"])
    np.bitwise_or.at(signs, rows["visit"][nodes], rows["signs"][nodes])
    return signs


def _actions(
    rows: Columns, lines: Array, visits: Array, views: Columns, shown: Array, context: Context
) -> Columns:
    """Failures and POSTs. Only a failed page needs no visit."""
    reasons, statuses, methods = (rows[name][lines] for name in ("reason", "status", "method"))
    failed_asset = (reasons == 0) & (methods == GET) & ((statuses >= 400) | (statuses < 200))
    failed_page = reasons == REASONS.index("failed")
    wanted = np.flatnonzero(failed_asset | failed_page | (methods == POST))
    lines, visits = lines[wanted], visits[wanted]
    kinds = np.select(
        [failed_page[wanted], failed_asset[wanted]], [FAILED_PAGE, FAILED_ASSET], POSTED
    )
    before = _view_before(rows, lines, visits, views, shown)
    in_visit = before >= 0
    actions = {name: rows[name][lines] for name in (*VIEW_TYPES, "status")} | {
        "kind": kinds,
        "visit": np.where(in_visit, visits, -1),
        "came_from": np.where(in_visit, np.append(views["page"], 0)[before], -1),
    }
    excluded = (context.urls.page_kinds.values[actions["page"]] & EXCLUDED > 0) & (
        reasons[wanted] > 0
    )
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
