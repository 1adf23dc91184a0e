"""Turns the linked rows of finished visits into views and actions, or gives each a reason."""

from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, Columns, run_starts, take
from smds_cli.schema import FIELDS, GET, NO_NUMBER, NOT_SENT_ID
from smds_cli.visits import pace
from smds_cli.visits.actions import SIGNS_OF_A_PERSON, actions_of
from smds_cli.visits.bots import BEHAVIOUR, FIRM
from smds_cli.visits.grouping import by_time, grouped
from smds_cli.visits.names import OF_REFERRER
from smds_cli.visits.outcome import Outcome
from smds_cli.visits.proof import SIGNS
from smds_cli.visits.roles import REASONS
from smds_cli.visits.rows import INFERRED, LOADED, OWN, VIEW
from smds_cli.visits.summaries import signs_by_visit, summarise
from smds_cli.visits.told import Context
from smds_cli.visits.urls import FINDER

VIEW_TYPES = {name: FIELDS[name].stored_as for name in ("time", "page", "referrer")}
VISIT_TYPES = {name: FIELDS[name].stored_as for name in ("agent", "campaign")} | SIGNS
ACTION_TYPES = VIEW_TYPES | {"status": "<u2", "kind": "u1", "came_from": "<i8", "visit": "<i8"}
ACTION_TYPES |= {"visitor": "<u8"} | dict.fromkeys(("goes_on", *SIGNS_OF_A_PERSON), "?")
_RULES = (*(rule.name for rule in BEHAVIOUR), "pace", "link_scan")


class Cleaned(NamedTuple):
    views: Columns  # visit after visit. `from_asset` marks a line that was counted as an asset.
    visits: Columns
    actions: Columns  # with the page seen last (`came_from`) and the `visit`, or -1


TYPES = (VIEW_TYPES | {"from_asset": "?", "duration": "<i4"}, VISIT_TYPES, ACTION_TYPES)


def clean(rows: Columns, done: Array, context: Context, outcome: Outcome) -> Cleaned:
    """`done` is a mask of the rows whose visits are over."""
    states, owners = rows["state"], rows["visit"]
    shown = np.flatnonzero(done & ((states == VIEW) | (states == INFERRED)))
    shown = shown[by_time(rows["shown"][shown], None)]
    shown = shown[grouped(owners[shown])]
    opens = run_starts(owners[shown])
    # An invented view is worse than a missed one: a lone line is no visit, whatever it names. Nor
    # can lines that do not say their host make one of the `host` that is asked for.
    which = np.cumsum(opens) - 1
    enough = np.bincount(which, states[shown] == VIEW) > 0
    enough |= (np.bincount(which) > 1) & (context.settings.pages.host is None)
    shown, opens = shown[enough[which]], opens[enough[which]]
    views = _views(rows, shown, opens)
    visits = summarise(rows, shown, views, context.urls)
    numbers = np.full(len(done) + 1, -1, np.int64)  # one spare, for the rows of no visit
    numbers[owners[shown[opens]]] = np.arange(len(visits["length"]))
    lines = np.flatnonzero(done & is_accounted(rows))
    of_lines = numbers[owners[lines]]
    blame = _blame(rows, lines, of_lines, views, visits, context)
    blamed = np.where(of_lines >= 0, np.append(blame, 0)[of_lines], _lone_blame(rows, lines))
    is_view = np.zeros(len(done), np.bool_)
    is_view[shown] = True
    pages, reasons = rows["page"][lines], rows["reason"][lines]
    told = {"page": pages} | {name: rows[name][lines] for name in ("time", "visitor")}
    for bit, rule in enumerate(_RULES):
        if (by_rule := blamed & -blamed == 1 << bit).any():  # the lowest bit names the rule
            outcome.blame(rule, told, by_rule & (reasons > 0))
            outcome.views_lost[rule] += int(np.count_nonzero(by_rule & is_view[lines]))
    left = (blamed == 0) & ~is_view[lines]
    for code, reason in list(enumerate(REASONS))[1:]:
        outcome.drop(reason, pages, left & (reasons == code))
    lines, of_lines = lines[blamed == 0], of_lines[blamed == 0]
    actions = actions_of(rows, lines, of_lines, views, shown, visits["loaded"], context.urls)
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
    inferred, referrers = rows["state"][shown] == INFERRED, rows["referrer"][shown]
    return {
        "time": rows["shown"][shown],
        "page": np.where(inferred, referrers | OF_REFERRER, rows["page"][shown]),
        "referrer": np.where(inferred, NOT_SENT_ID, referrers),
        "duration": np.where(inferred, NO_NUMBER, rows["duration"][shown]),
        "from_asset": rows["reason"][shown] == 0,
        "visit": np.cumsum(opens) - 1,
        "state": rows["state"][shown],
        "own": rows["flags"][shown] & OWN > 0,
    }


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
    loaded = signs_by_visit(rows)[rows["visit"][lines]] & LOADED
    return rows["suspicion"][lines].astype(np.int16) & np.where(loaded, FIRM, -1)
